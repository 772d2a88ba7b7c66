// Explains why one kernel takes longer than another, even if they share no code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// One kernel's side of a gap.
struct GapSide {
  double microseconds = 0;
  /// The role's cycles in these phases, exposed or not, per million flops of a warp.
  std::optional<double> cycles_per_megaflop;
  std::vector<const PhaseTimes*> phases;  ///< The most exposed first.
};

struct Gap {
  std::string name;
  std::optional<Role> role;  ///< As named in the first kernel. Empty for a chip-wide gap.
  std::optional<Stage> stage;
  GapSide first;
  GapSide second;  ///< Scaled to the first kernel's flops.

  double microseconds() const { return first.microseconds - second.microseconds; }
};

/// The gaps and the remainder add up to the difference of the two times.
struct Difference {
  const Explanation* first = nullptr;
  const Explanation* second = nullptr;
  double work_ratio = 1;  ///< The first one's flops over the second's; 1 if either has none.
  std::vector<Gap> gaps;  ///< Sorted from the first kernel's largest loss to its largest gain.
  double remainder_microseconds = 0;  ///< Gaps too small to list, and time that no phase explains.

  double microseconds() const { return first->microseconds - second->microseconds; }
};

/// Phases are aligned by role, stage and kind; and by name, where both kernels have the same ones.
Difference find_difference(const Explanation& first, const Explanation& second);

}  // namespace tuner::tracer
