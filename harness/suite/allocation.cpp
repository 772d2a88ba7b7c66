#include "harness/suite/allocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tuner::harness {
namespace {

/// Each round ends with a confirming job for each new leader, so rounds must not be too short.
constexpr int round_iterations_per_task = 4;
/// A task's claim halves with each this many iterations that bring no gain.
constexpr double half_life_iterations = 6;

double tokens_of(const TaskResult& result) {
  return static_cast<double>(result.spending.total.usage.tokens());
}
double dollars_of(const TaskResult& result) { return result.spending.total.usage.dollars; }
double gpu_minutes_of(const TaskResult& result) { return result.spending.total.gpu_seconds / 60; }
double iterations_of(const TaskResult& result) { return result.iterations; }

double sum_of(const std::vector<TaskResult>& results, double (*amount)(const TaskResult&)) {
  return std::transform_reduce(results.begin(), results.end(), 0.0, std::plus(), amount);
}

std::vector<int> allocate_by_weight(const SuiteFile& suite, const std::vector<TaskResult>& results,
                                    std::size_t most_tasks) {
  std::vector<double> claims;
  claims.reserve(results.size());
  for (const TaskResult& each : results) {
    claims.push_back(each.task.can_go_on()
                         ? each.recoverable_microseconds() *
                               std::exp2(-each.iterations_without_gain / half_life_iterations)
                         : 0);
  }
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t task) { return claims[task] <= 0; });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t task) { return claims[task]; });
  order.resize(std::min(order.size(), most_tasks));

  int left = round_iterations_per_task * static_cast<int>(order.size());
  if (suite.budget.iterations) {
    left =
        std::min(left, *suite.budget.iterations - static_cast<int>(sum_of(results, iterations_of)));
  }
  // This is Sainte-Laguë's method, which gives whole numbers in proportion to the claims.
  std::vector<int> given(results.size());
  for (; left > 0; --left) {
    ++given[std::ranges::max(
        order, {}, [&](std::size_t task) { return claims[task] / (2 * given[task] + 1); })];
  }
  return given;
}

}  // namespace

std::optional<std::string> find_used_limit(const SuiteFile& suite,
                                           const std::vector<TaskResult>& results) {
  std::optional<std::string> used;
  const auto check = [&](const auto& limit, double spent, const char* unit) {
    if (limit && spent >= static_cast<double>(*limit)) {
      used = fmt::format("the budget of {} {} is used", *limit, unit);
    }
  };
  const Budget& budget = suite.budget;
  check(budget.hours, suite.seconds / 3600, "hours");
  check(budget.tokens, sum_of(results, tokens_of), "tokens");
  check(budget.dollars, sum_of(results, dollars_of), "dollars");
  check(budget.gpu_minutes, sum_of(results, gpu_minutes_of), "GPU minutes");
  if (suite.has_weights() && budget.iterations &&
      sum_of(results, iterations_of) >= *budget.iterations) {
    used = "all iterations are used";
  }
  return used;
}

std::vector<int> allocate_iterations(const SuiteFile& suite, const std::vector<TaskResult>& results,
                                     std::size_t most_tasks) {
  if (suite.has_weights()) return allocate_by_weight(suite, results, most_tasks);
  std::vector<int> given;
  given.reserve(results.size());
  for (const TaskResult& each : results) {
    const int left = suite.budget.iterations.value_or(0) - each.iterations;
    const bool gets_any = each.task.can_go_on() && left > 0 && most_tasks > 0;
    given.push_back(gets_any ? left : 0);
    if (gets_any) --most_tasks;
  }
  return given;
}

void fit_round_to_limit(SuiteFile& suite, const std::vector<TaskResult>& results) {
  if (!suite.budget.iterations || results.empty()) return;
  const int limit = *suite.budget.iterations;
  std::vector<int> unused;
  unused.reserve(results.size());
  for (const TaskResult& each : results) {
    unused.push_back(std::max(std::min(each.task.iterations, limit) - each.iterations, 0));
  }
  const int left = std::max(limit - static_cast<int>(sum_of(results, iterations_of)), 0);
  while (suite.has_weights() && std::reduce(unused.begin(), unused.end()) > left) {
    --*std::ranges::max_element(unused);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    suite.tasks[index].iterations = results[index].iterations + unused[index];
  }
}

Budget budget_for_round(const SuiteFile& suite, const std::vector<TaskResult>& results,
                        std::size_t task) {
  const auto claim_of = [](const TaskResult& each) -> double {
    return each.task.is_in_round ? std::max(each.task.iterations - each.iterations, 1) : 0;
  };
  const TaskResult& own = results.at(task);
  const double part = claim_of(own) / sum_of(results, claim_of);
  const auto share = [&](double limit, double (*amount)(const TaskResult&)) {
    return amount(own) + part * std::max(limit - sum_of(results, amount), 0.0);
  };
  const Budget& whole = suite.budget;
  Budget budget = Budget::usual(own.task.iterations);
  if (whole.hours) {
    budget.hours = std::max(*whole.hours + (own.spending.seconds - suite.seconds) / 3600, 0.0);
  }
  if (whole.tokens) {
    budget.tokens = static_cast<std::int64_t>(share(static_cast<double>(*whole.tokens), tokens_of));
  }
  if (whole.dollars) budget.dollars = share(*whole.dollars, dollars_of);
  if (whole.gpu_minutes) budget.gpu_minutes = share(*whole.gpu_minutes, gpu_minutes_of);
  if (whole.sweep_points) budget.sweep_points = whole.sweep_points;
  budget.target = whole.target;
  budget.plateau = whole.plateau;
  return budget;
}

}  // namespace tuner::harness
