#include "harness/campaign/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/campaign/feedback.hpp"
#include "harness/campaign/outcome.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// Of a compiler's log, the first error; of other text, the first line.
std::string headline(const std::string& text) {
  const std::vector<std::string_view> lines = split_lines(text);
  const auto error = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
  return lines.empty() ? "" : clip(error != lines.end() ? *error : lines.front(), 240);
}

std::string time_and_rate(double microseconds, double operations) {
  const double teraflops = operations / microseconds / 1e6;
  return fmt::format("{:>9.1f} {:>7.{}f}", microseconds, teraflops, teraflops < 10 ? 2 : 0);
}

std::string describe_gain(const CampaignRecord& record, const Outcome& outcome) {
  const Iteration& leader = record.leader();
  if (leader.number == 0) return "No candidate beat the seed.\n";
  const std::string name =
      fmt::format("Iteration {} ({})", leader.number, agent::describe(leader.candidate.knobs));
  if (const auto& gain = outcome.leader_gain) {
    return fmt::format(
        "{}\nis {:.3f}x the seed on a second measurement (99% interval {:.3f} to {:.3f}): {}.\n",
        name, gain->estimate, gain->low, gain->high,
        outcome.confirmed ? "confirmed" : "not confirmed, so the seed stands");
  }
  if (record.confirmation && outcome.best != &leader) {
    return fmt::format("{}\nled, but failed its second check, so the seed stands: {}\n", name,
                       headline(record.confirmation->reason));
  }
  return fmt::format("{}\nis {:.3f}x the seed, but no second measurement confirms that.\n", name,
                     outcome.speedup_vs_seed);
}

}  // namespace

std::string describe(const Gpu& gpu) { return fmt::format("{} (driver {})", gpu.name, gpu.driver); }

std::string recording_notice(const Header& header) {
  if (!header.recording) return {};
  return fmt::format("Replay, with no GPU in use: every time and trace was recorded on {}, {}.\n",
                     describe(header.gpu), *header.recording);
}

std::string progress_line(const Iteration& iteration) {
  const Answer& answer = iteration.answer;
  const std::string number = iteration.number == 0 ? "seed" : std::to_string(iteration.number);
  const std::string idea = iteration.number == 0 ? agent::describe(iteration.candidate.knobs)
                                                 : headline(iteration.hypothesis);
  const auto score = iteration.score();
  if (!score) {
    return fmt::format("{:>5}  {:<26} {}\n{:7}{}\n", number, name_of(answer.verdict), idea, "",
                       headline(answer.reason));
  }
  std::string line = fmt::format("{:>5}  {:.3f}x {:>4} sites {:>5.1f} s  {}\n", number, *score,
                                 answer.sites_spliced, answer.seconds, idea);
  if (!answer.tracing_problems.empty()) {
    line += fmt::format("{:7}{}\n", "", headline(answer.tracing_problems.front()));
  }
  return line;
}

std::string closing_table(const CampaignRecord& record) {
  std::string text = fmt::format("Stopped: {}.\n",
                                 record.stopped.value_or("it is still running, or was cut short"));
  const auto outcome = find_outcome(record);
  if (!outcome) return record.iterations.empty() ? text : text + record.iterations.front().report;

  const Answer& seed = record.iterations.front().answer;
  const WeakestShape weakest = weakest_shape(outcome->best->answer, seed, "best");
  if (!weakest.traces.empty()) {
    text += fmt::format("\nOn the weakest shape, {}:\n{}", weakest.shape,
                        compare_stalls(weakest.traces));
  }
  text += fmt::format("\n  {:<28}{:>17}{:>17}{:>17}\n", "", "seed", "best", seed.reference);
  text += fmt::format("  {0:<28}{1}{1}{1} {2:>9}\n", "shape", "       us TFLOP/s", "speed-up");
  for (const ShapeOutcome& row : outcome->shapes) {
    text += fmt::format("  {:<28}{}{}{} {:>8.3f}x\n", row.shape,
                        time_and_rate(row.seed_microseconds, row.operations),
                        time_and_rate(row.best_microseconds, row.operations),
                        time_and_rate(row.reference_microseconds, row.operations),
                        row.speedup_vs_reference);
  }
  text += fmt::format("  {:<28}{:>16.3f}x{:>16.3f}x\n\n", "geometric mean",
                      outcome->seed_speedup_vs_reference, outcome->speedup_vs_reference);
  return text + describe_gain(record, *outcome);
}

std::string full_report(const CampaignRecord& record) {
  const Header& header = record.header;
  std::string text = recording_notice(header);
  text += fmt::format("{}, tuned by {}\nTimes recorded on {}; nvcc {}; started {}\n$ {}\n\n",
                      header.task, header.agent, describe(header.gpu), header.toolkit,
                      header.started, header.command);
  for (const Iteration& iteration : record.iterations) text += progress_line(iteration);
  if (const auto outcome = find_outcome(record)) {
    text += fmt::format("\n== The seed ==\n\n{}", record.iterations.front().report);
    if (outcome->best->number != 0) {
      text += fmt::format("\n== The winner, iteration {} ==\n\n{}", outcome->best->number,
                          outcome->best->report);
    }
  }
  return text + "\n== Result ==\n\n" + closing_table(record);
}

}  // namespace tuner::harness
