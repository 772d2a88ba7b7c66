// Statistics for small samples of runs, some of which never reach the target. They use only the
// order of the values, so they assume no distribution.
#pragma once

#include <limits>
#include <vector>

namespace tuner::harness {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// Bounds on a possibly censored value. If a run ended short of the target, both bounds are
/// `unbounded`. If it may still reach the target, only the upper bound is.
struct Bounds {
  double least = 0;
  double most = 0;

  bool is_exact() const { return least == most; }
};

struct MedianEstimate {
  Bounds median;
  Bounds interval;
  /// The interval holds the true median at least this often. It is the narrowest one that reaches
  /// 95%, or else the whole range: three runs give 75%.
  double confidence = 0;
};

/// Needs one value or more.
MedianEstimate estimate_median(const std::vector<Bounds>& sample);

/// The counts are over pairs with one value from each sample. Other pairs are tied or undecided.
struct RankTest {
  int pairs = 0;
  int first_higher = 0;
  int first_lower = 0;
  double p_value = 1;
};

/// Runs Gehan's form of the rank-sum test, two-sided, with an exact permutation p-value.
RankTest compare_ranks(const std::vector<Bounds>& first, const std::vector<Bounds>& second);

/// Returns the smallest size of two equal samples at which `compare_ranks` can reach this p-value.
int fewest_repeats_for(double p_value);

}  // namespace tuner::harness
