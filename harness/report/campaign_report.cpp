#include "harness/report/campaign_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "agent/interface/lineages.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/report/limits.hpp"
#include "harness/report/outcome.hpp"
#include "harness/report/summary.hpp"
#include "harness/store/campaign_file.hpp"
#include "harness/task/kernel_file.hpp"
#include "platform/process/process.hpp"
#include "platform/process/shell.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using agent::Trial;

constexpr std::size_t trials_listed = 15;
constexpr std::size_t longest_diff_bytes = 30'000;
constexpr std::size_t chart_columns = 72;
constexpr int chart_rows = 8;

struct Section {
  std::string title;
  std::string text;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Section, title, text)

std::string list_trials(const agent::History& history, std::span<const Trial* const> trials) {
  std::string text = trials.size() > trials_listed
                         ? fmt::format("  {} earlier ones, and:\n", trials.size() - trials_listed)
                         : "";
  for (const Trial* trial : trials.last(std::min(trials.size(), trials_listed))) {
    text += fmt::format("  {}\n", describe(history, *trial));
  }
  return text.empty() ? "  None.\n" : text;
}

bool was_rejected(const Trial* trial) {
  using enum Verdict;
  return std::ranges::any_of(std::array{wrong_answer, stray_write, too_fast, unsafe, off_limits},
                             [&](Verdict verdict) { return trial->verdict == verdict; });
}

std::string list_rejected(const CampaignRecord& record, const Outcome& outcome) {
  std::vector<const Trial*> rejected;
  for (const Trial& trial : record.history) {
    if (was_rejected(&trial)) rejected.push_back(&trial);
  }
  if (outcome.best->number == record.leader.number) return list_trials(record.history, rejected);
  return (rejected.empty() ? "" : list_trials(record.history, rejected)) +
         fmt::format("  {} led, but its second measurement did not bear that out. {}\n",
                     record.leader.number, record.confirmation.value_or(Answer()).reason);
}

std::string difference_from_seed(const CampaignRecord& record, const Iteration& winner) {
  if (is_python(winner.candidate.source) != is_python(record.seed.candidate.source)) {
    return "  It was written anew, in another language.\n";
  }
  const auto diff = find_on_path("diff");
  if (!diff) return "The program diff is not installed.\n";
  const TemporaryFolder folder;
  write_file(folder.path() / "seed", kernel_file_text(record.seed.candidate));
  write_file(folder.path() / "winner", kernel_file_text(winner.candidate));
  const Completion result =
      run({.program = *diff,
           .arguments = {"-au", "--label=seed", "--label=winner", "seed", "winner"},
           .folder = folder.path()});
  return result.out.empty() ? "  None.\n" : clip(result.out, longest_diff_bytes);
}

std::string how_to_reproduce(const CampaignRecord& record, const Path& folder) {
  const auto outcome = find_outcome(record);
  const std::string winner =
      winner_file_name(record.header.is_command_task || record.seed.answer.less_trusted,
                       (outcome ? *outcome->best : record.seed).candidate.source);
  return fmt::format("  the winner's figures:  tuner judge {} {}\n  the campaign:          {}\n",
                     shell_word(record.setup.task_file),
                     shell_word(OutputFolder(folder).find(winner).string()), record.header.command);
}

/// Returns the sections that follow the result in both the text report and the HTML page.
std::vector<Section> shared_sections(const CampaignRecord& record, const Path& folder) {
  std::vector<Section> sections;
  if (const auto outcome = find_outcome(record)) {
    std::vector<const Trial*> ends = dead_ends(record.history, record.history.size());
    std::erase_if(ends, was_rejected);
    sections = {
        {"What led to the winner",
         list_trials(record.history, ancestry(record.history, outcome->best->number))},
        {"Dead ends", list_trials(record.history, ends)},
        {"Rejected: wrong results, cheats and lucky times", list_rejected(record, *outcome)},
        {"The winner's changes", difference_from_seed(record, *outcome->best)}};
  }
  sections.push_back({"Spent", describe_spending(record)});
  if (record.spending.failed_requests > 0) {
    sections.push_back({"Failed requests", describe_failures(record.spending)});
  }
  if (!record.hints.empty()) {
    sections.push_back({"Hints", fmt::format("  {}\n", fmt::join(record.hints, "\n  "))});
  }
  sections.push_back({"To reproduce it", how_to_reproduce(record, folder)});
  return sections;
}

/// Each column shows the best score of its iterations. Slow outliers are clamped to the bottom row.
std::string draw_scores(const agent::History& history) {
  const std::size_t each = (history.size() + chart_columns - 1) / chart_columns;
  std::vector<std::optional<double>> columns((history.size() + each - 1) / each);
  for (std::size_t number = 0; number < history.size(); ++number) {
    columns[number / each] = std::max(columns[number / each], history[number].score);
  }
  const double seed = history.front().score.value_or(0);
  const double high = std::max(best_of(history).score.value_or(0), 1.0);
  const double start = std::min(seed, 1.0);
  const double low = std::max(start - std::max(high - start, 0.04) / (chart_rows - 2), 0.0);
  const auto row_of = [&](double score) {
    return std::lround(std::max(score - low, 0.0) / (high - low) * (chart_rows - 1));
  };
  std::string text;
  for (int row = chart_rows - 1; row >= 0; --row) {
    text += fmt::format("  {:6.3f}x |", low + (high - low) * row / (chart_rows - 1));
    for (const std::optional<double> score : columns) {
      const bool is_here = score ? row_of(*score) == row : row == 0;
      const char mark = score ? 'o' : 'x';
      const char ground = row == row_of(1) ? '-' : ' ';
      text += is_here ? mark : ground;
    }
    text += row == row_of(1) ? " the reference\n" : "\n";
  }
  return text + fmt::format("{:11}the seed to iteration {}, {} to a column; x failed\n", "",
                            history.size() - 1, each);
}

std::string list_iterations(const CampaignRecord& record, const Store& store, int first) {
  std::string text;
  for (int number = std::max(first, 0); number < std::ssize(record.history); ++number) {
    text += progress_line(store.iteration(number, Store::Traces::without));
  }
  return text;
}

std::string describe_origin(const Header& header) {
  return recording_notice(header) +
         fmt::format("{}, tuned by {}\nTimes recorded on {}; {}; started {}\n", header.task,
                     header.agent, describe(header.gpu), name_compiler(header.toolkit),
                     header.started);
}

}  // namespace

std::string describe_failures(const Spending& spending) {
  if (spending.failed_requests == 0) return "";
  std::string text = fmt::format(
      "  {} to the model failed{}:\n", describe_count(spending.failed_requests, "request"),
      spending.failed_requests > std::ssize(spending.last_failures) ? "; the last ones" : "");
  for (const FailedRequest& failure : spending.last_failures) {
    text += fmt::format("    {}: {}\n", utc_minute(failure.time), failure.reason);
  }
  return text;
}

std::string campaign_report_text(const CampaignRecord& record, const Store& store) {
  const auto outcome = find_outcome(record);
  std::vector<Section> sections{{"Result", closing_table(record)}};
  if (outcome) sections.push_back({"Speed by iteration", draw_scores(record.history)});
  std::ranges::move(shared_sections(record, store.file().folder()), std::back_inserter(sections));
  if (outcome && outcome->best->number != 0) {
    sections.push_back(
        {fmt::format("The winner, iteration {}", outcome->best->number), outcome->best->report});
  }
  if (outcome) sections.push_back({"The seed", record.seed.report});
  sections.push_back({"All iterations", list_iterations(record, store, 0)});
  std::string text = describe_origin(record.header);
  for (const auto& [title, body] : sections) text += fmt::format("\n== {} ==\n\n{}", title, body);
  return text;
}

Json campaign_report_document(const CampaignRecord& record, const Path& folder) {
  Json document{{"title", record.header.task},     {"origin", describe_origin(record.header)},
                {"result", closing_table(record)}, {"sections", shared_sections(record, folder)},
                {"chip", record.seed.answer.chip}, {"iterations", Json::array()}};
  for (const Trial& trial : record.history) {
    document["iterations"].push_back({trial.score, describe(record.history, trial)});
  }
  return document;
}

std::string status_text(const CampaignRecord& record, const Store& store) {
  std::string text = describe_origin(record.header) + describe_state(record);
  for (const std::string& work : record.spending.under_way) {
    text += fmt::format("  under way: {}\n", work);
  }
  text += describe_failures(record.spending);
  if (const auto outcome = find_outcome(record)) {
    text +=
        fmt::format("The best is iteration {}: {:.3f}x the seed, {:.3f}x {}{}.\n",
                    outcome->best->number, outcome->speedup_vs_seed, outcome->speedup_vs_reference,
                    record.seed.answer.reference, describe_worst(outcome->other_distributions));
    if (outcome->unconfirmed && outcome->best->number != 0) {
      text += fmt::format("It is unconfirmed, as {}.\n", *outcome->unconfirmed);
    }
    text += describe_limits(outcome->best->answer);
  }
  text += '\n' + list_iterations(record, store,
                                 static_cast<int>(record.history.size()) - iterations_in_status);
  return text + '\n' + describe_spending(record);
}

}  // namespace tuner::harness
