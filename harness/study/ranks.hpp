// Statistics for a few runs, some of which never arrive. They use only the order of the values, so
// they assume no distribution.
#pragma once

#include <limits>
#include <vector>

namespace tuner::harness {

constexpr double endless = std::numeric_limits<double>::infinity();

/// What is known of a value. A run that never arrived has both ends `endless`; one that still may,
/// only the upper.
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

/// Counts are of the pairs with one value from each sample. The rest tie, or are not yet known.
struct RankTest {
  int pairs = 0;
  int first_higher = 0;
  int first_lower = 0;
  double p_value = 1;
};

/// Gehan's form of the rank-sum test: two-sided, and exact over all ways to deal the values out.
RankTest compare_ranks(const std::vector<Bounds>& first, const std::vector<Bounds>& second);

/// The smallest size of two samples at which `compare_ranks` can reach this p-value.
int fewest_repeats_for(double p_value);

}  // namespace tuner::harness
