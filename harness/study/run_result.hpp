// What one run of a study has reached so far, and at what cost.
#pragma once

#include <set>

#include "harness/store/record.hpp"
#include "harness/study/ranks.hpp"
#include "harness/study/run_status.hpp"

namespace tuner::harness {

/// Counted from the start of the run.
struct Effort {
  std::int64_t iterations = 0;
  std::int64_t sweep_points = 0;
  std::int64_t tokens = 0;
  double gpu_seconds = 0;
};

enum class Measure : std::uint8_t { iterations, sweep_points, tokens, gpu_seconds };

constexpr auto names(Measure /*tag*/) {
  return std::array{"iterations", "sweep_points", "tokens", "gpu_seconds"};
}

inline constexpr std::array all_measures{Measure::iterations, Measure::sweep_points,
                                         Measure::tokens, Measure::gpu_seconds};

double amount_of(const Effort& effort, Measure measure);

struct RunResult {
  struct Step {
    std::optional<double> score;  ///< Speed-up over the reference, if it passed every check.
    Effort effort;
    std::optional<double> measured{};  ///< The speed-up, ignoring the sanitizer's result.
  };

  std::string name;
  RunStatus status;
  std::optional<Header> header;  ///< Unset until the seed is judged.
  std::vector<Step> steps;       ///< The seed, and each iteration.
  Effort spent;
  bool has_estimated_tokens = false;
  bool has_shared_gpu = false;        ///< Some score was timed beside another process.
  std::optional<double> remeasured;   ///< The winner's speed-up, once the run has ended.
  std::vector<int> refuted;           ///< Leaders that failed confirmation; they count as failures.
  std::vector<int> unsanitized;       ///< Correct iterations that have not passed the sanitizer.
  bool has_unchecked_leader = false;  ///< One of those would have led, and was never sanitized.
  std::string path_sha256;            ///< A hash of all submitted candidates, in order.
  /// For each shape, every version and plan of the reference that the run's jobs timed.
  std::map<std::string, std::set<std::string>> reference_plans;

  /// Unset if the seed failed, or has not been judged.
  std::optional<double> seed_score() const {
    return steps.empty() ? std::nullopt : steps.front().score;
  }

  /// Returns the effort up to the first step that reached `target`.
  std::optional<Effort> arrival(double target) const;
  Bounds cost_to(double target, Measure measure) const;

  /// Returns the best score at each iteration, from the seed on. A run that ended early keeps its
  /// best up to `iterations`.
  std::vector<double> best_so_far(int iterations) const;

  /// Returns the area under `best_so_far` divided by its length, which is the mean best score.
  Bounds area(int iterations) const;
};

/// A run that has not begun has no steps.
RunResult load_run(const Path& folder);

}  // namespace tuner::harness
