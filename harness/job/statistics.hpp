// Turns timing samples into scores.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// Returns the weighted geometric mean of the candidate's per-shape speed-ups over the reference.
double speedup_vs_reference(const std::vector<ShapeTimes>& times, std::size_t candidate);

/// Returns the index of the shape on which the first candidate has its lowest speed-up.
std::size_t weakest_of(const std::vector<ShapeTimes>& times);

enum class Comparison : std::uint8_t { worse, undecided, better };

constexpr auto names(Comparison /*tag*/) { return std::array{"worse", "undecided", "better"}; }

/// A 99% confidence interval of a speed-up.
struct Interval {
  double low = 0;
  double estimate = 0;
  double high = 0;

  /// Two copies of one kernel can differ slightly but consistently because of their placement in
  /// memory. So `better` and `worse` require the whole interval to be more than 0.2% from 1.
  Comparison comparison() const;
};

/// Returns the speed-up of `candidate` over `other`. Each round gives one weighted geometric mean
/// over the shapes. Needs at least two rounds.
Interval speedup_over(const std::vector<ShapeTimes>& times, std::size_t candidate,
                      std::size_t other);

Interval speedup_over_reference(std::vector<ShapeTimes> times, std::size_t candidate);

/// Returns whether a new source is close enough to the campaign's leader to get a winner's checks
/// immediately. A fault found only at the end would waste all the work built on that source.
bool may_take_lead(const Job& job, const std::vector<ShapeTimes>& times);

/// Returns whether some candidate's interval against the next is too wide to show a 1% gain, and
/// time remains to narrow it. Only the width counts: stopping when a gain appears would produce
/// false gains.
bool wants_more_rounds(const std::vector<ShapeTimes>& times, std::chrono::duration<double> spent);

/// Formats the interval as "1.012x (99% interval 1.008 to 1.016)".
std::string describe(const Interval& interval);

}  // namespace tuner::harness
