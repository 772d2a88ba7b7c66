#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// The part of a trace to look into.
struct Filter {
  std::optional<Role> role;
  std::string phase;  ///< A part of its name, or the offset at which it starts.
  std::optional<std::uint32_t> block;
  std::optional<double> from_microseconds;
  std::optional<double> to_microseconds;

  /// True if the filter selects individual steps, which only kept warps have.
  bool picks_steps() const { return block || from_microseconds || to_microseconds; }
  bool picks_anything() const { return role || !phase.empty() || picks_steps(); }

  bool admits(Role its_role, const PhaseTimes& times) const;
};

/// One pass of one kept warp through a phase.
struct Step {
  const WarpTimes* warp = nullptr;
  const PhaseTimes* phase = nullptr;
  double start_microseconds = 0;
  std::uint32_t cycles = 0;
};

struct PhaseSteps {
  Role role = Role::worker;
  const PhaseTimes* phase = nullptr;
  std::uint64_t count = 0;
  Cycle median_cycles = 0;
  Cycle max_cycles = 0;
  Cycle total_cycles = 0;
};

/// The kept steps that a filter admits. A step that overlaps the time range counts in full.
struct Selection {
  static constexpr std::size_t steps_listed = 200;

  std::uint64_t count = 0;
  std::vector<PhaseSteps> phases;  ///< By role, in the order of the code.
  std::vector<Step> earliest;
};

/// Throws InputError, listing the choices, if the trace has no such role, phase or kept block.
void check_filter(const Trace& trace, const Filter& filter);

Selection select_steps(const Trace& trace, const Filter& filter);

}  // namespace tuner::tracer
