#include "harness/suite/suite_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// A seed that is the reference's own code differs from it by up to this much.
constexpr double least_suite_speedup = 1.01;

struct SuiteScore {
  std::size_t tasks = 0;
  std::size_t timed = 0;
  std::size_t correct = 0;
  std::size_t faster = 0;
  std::optional<double> geometric_mean{};

  double share(std::size_t count) const {
    return static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(tasks, 1));
  }
};

/// An unconfirmed winner counts for no more than its seed.
double confirmed_speedup(const BestKernel& best) {
  return best.speedup_vs_reference / (best.unconfirmed ? best.speedup_vs_seed : 1);
}

bool is_faster(const TaskResult& result) {
  return result.best && result.best->iteration > 0 && !result.best->unconfirmed &&
         result.best->speedup_vs_reference > least_suite_speedup;
}

SuiteScore score_of(const std::vector<TaskResult>& results) {
  SuiteScore score{results.size()};
  double logarithms = 0;
  for (const TaskResult& each : results) {
    if (each.has_correct_candidate) ++score.correct;
    if (is_faster(each)) ++score.faster;
    if (!each.best) continue;
    ++score.timed;
    logarithms += std::log(confirmed_speedup(*each.best));
  }
  if (score.timed > 0) {
    score.geometric_mean = std::exp(logarithms / static_cast<double>(score.timed));
  }
  return score;
}

struct TotalCost {
  std::int64_t tokens = 0;
  bool is_estimate = false;
  double dollars = 0;
  double gpu_seconds = 0;
};

TotalCost total_cost(const std::vector<TaskResult>& results) {
  TotalCost total;
  for (const TaskResult& each : results) {
    total.tokens += each.spending.total.usage.tokens();
    total.is_estimate |= each.spending.estimated_tokens > 0;
    total.dollars += each.spending.total.usage.dollars;
    total.gpu_seconds += each.spending.total.gpu_seconds;
  }
  return total;
}

std::set<std::string> gpus_of(const std::vector<TaskResult>& results) {
  std::set<std::string> gpus;
  for (const TaskResult& each : results) {
    if (!each.gpu.empty()) gpus.insert(each.gpu);
  }
  return gpus;
}

}  // namespace

std::string describe_standing(const TaskResult& result) {
  if (const std::string_view problem = trim(result.task.problem); !problem.empty()) {
    // A traceback ends with its exception.
    return "cannot run: " + clip(split_lines(problem).back(), 160);
  }
  if (!result.best) return "has no time yet";
  if (result.best->unconfirmed) return "unconfirmed, as " + clip(*result.best->unconfirmed, 160);
  return result.best->iteration == 0 ? "nothing beat the seed" : "confirmed";
}

std::string describe_total_spending(const SuiteFile& suite,
                                    const std::vector<TaskResult>& results) {
  const TotalCost total = total_cost(results);
  std::string text = fmt::format("The campaigns took {:.2f} hours and {:.1f} GPU minutes",
                                 suite.seconds / 3600, total.gpu_seconds / 60);
  if (total.tokens > 0) {
    text +=
        fmt::format(", and {}{} tokens", total.is_estimate ? "an estimated " : "", total.tokens);
  }
  if (total.dollars > 0) text += fmt::format(" for ${:.2f}", total.dollars);
  return text + (suite.stopped.empty()
                     ? ".\n"
                     : fmt::format(". They stopped: {}.\n", headline(suite.stopped)));
}

std::string suite_text(const SuiteFile& suite, const std::vector<TaskResult>& results) {
  std::string text = clip(suite.command, 300) + '\n';
  if (const auto gpus = gpus_of(results); !gpus.empty()) {
    text += fmt::format("Recorded on {}, in a run begun {}.\n", fmt::join(gpus, " and "),
                        suite.started);
  }
  text += fmt::format("\n{:<40} {:>10} {:>8} {:>9}\n", "task", "iterations", "correct", "speed-up");
  for (const TaskResult& each : results) {
    text += fmt::format("{:<40.40} {:>10} {:>8} {:>9}  {}\n", each.task.name, each.iterations,
                        each.has_correct_candidate ? "yes" : "no",
                        each.best ? fmt::format("{:.3f}x", confirmed_speedup(*each.best)) : "",
                        describe_standing(each));
  }
  const SuiteScore score = score_of(results);
  text += fmt::format(
      "\nOf {} tasks, {} ({:.0f}%) have a correct new kernel, and {} ({:.0f}%) a "
      "confirmed one that beats the reference.\n",
      score.tasks, score.correct, 100 * score.share(score.correct), score.faster,
      100 * score.share(score.faster));
  if (score.geometric_mean) {
    text += fmt::format("The geometric mean of the {} that have a time is {:.3f}x.\n", score.timed,
                        *score.geometric_mean);
  }
  return text + describe_total_spending(suite, results);
}

Json task_result_document(const TaskResult& result) {
  const std::optional<BestKernel>& best = result.best;
  return {{"name", result.task.name},
          {"campaign", (Path(campaigns_folder) / result.task.name).string()},
          {"iterations", result.iterations},
          {"correct", result.has_correct_candidate},
          {"faster", is_faster(result)},
          {"confirmed", best && best->iteration > 0 && !best->unconfirmed},
          {"speedup", best ? Json(confirmed_speedup(*best)) : Json()},
          {"microseconds", best ? Json(best->microseconds) : Json()},
          {"reference_microseconds", best ? Json(best->reference_microseconds) : Json()},
          {"standing", describe_standing(result)},
          {"problem", result.task.problem.empty() ? Json() : Json(result.task.problem)}};
}

Json suite_document(const SuiteFile& suite, const std::vector<TaskResult>& results) {
  const SuiteScore score = score_of(results);
  const TotalCost total = total_cost(results);
  Json document{{"command", suite.command},
                {"started", suite.started},
                {"stopped", suite.stopped},
                {"gpus", gpus_of(results)},
                {"correct_share", score.share(score.correct)},
                {"faster_share", score.share(score.faster)},
                {"geometric_mean", score.geometric_mean},
                {"hours", suite.seconds / 3600},
                {"gpu_minutes", total.gpu_seconds / 60},
                {"tokens", total.tokens},
                {"dollars", total.dollars},
                {"tasks", Json::array()}};
  for (const TaskResult& each : results) document["tasks"].push_back(task_result_document(each));
  return document;
}

}  // namespace tuner::harness
