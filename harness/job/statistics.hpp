// From timing samples to scores.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// The weighted geometric mean, over the shapes, of the entrant's speed-up over the reference.
double speedup_vs_reference(const std::vector<ShapeTimes>& times, std::size_t candidate);

/// The index of the shape on which the first entrant is furthest behind.
std::size_t weakest_of(const std::vector<ShapeTimes>& times);

enum class Comparison : std::uint8_t { worse, undecided, better };

constexpr auto names(Comparison /*tag*/) { return std::array{"worse", "undecided", "better"}; }

/// Of a speed-up, at 99%.
struct Interval {
  double low = 0;
  double estimate = 0;
  double high = 0;

  /// Two copies of one kernel can differ by a little for good, through where they lie in memory. So
  /// the whole interval must be more than 0.2% from 1.
  Comparison comparison() const;
};

/// One entrant's speed-up over another. Each round gives one weighted geometric mean over the
/// shapes. Needs two rounds or more.
Interval speedup_over(const std::vector<ShapeTimes>& times, std::size_t candidate,
                      std::size_t other);

Interval speedup_over_reference(std::vector<ShapeTimes> times, std::size_t candidate);

/// Whether a campaign's new source comes near enough to its leader to get a winner's checks at
/// once. Found only at the campaign's end, a fault would cost all the work that was built on it.
bool may_take_lead(const Job& job, const std::vector<ShapeTimes>& times);

/// Whether the interval of some entrant against the next is still too wide to show a gain of 1%,
/// and there is time to narrow it. It goes by the width alone: to stop when a gain shows would make
/// gains.
bool wants_more_rounds(const std::vector<ShapeTimes>& times, std::chrono::duration<double> spent);

/// "1.012x (99% interval 1.008 to 1.016)".
std::string describe(const Interval& interval);

}  // namespace tuner::harness
