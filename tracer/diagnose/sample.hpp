// What only the kept warps can tell: what ran beside what, and who waited for whom.
#pragma once

#include <map>
#include <vector>

#include "tracer/diagnose/cause.hpp"
#include "tracer/diagnose/exposure.hpp"
#include "tracer/diagnose/stages.hpp"

namespace tuner::tracer {

/// The passes through one wait that blocked, and were ended from one phase.
struct MatchedWaits {
  bool with_copy = false;
  std::uint32_t buffers = 0;
  double blocked_cycles = 0;
  std::vector<Cycle> latencies;  ///< From the arrival, or the copy's issue, to the wait's end.
  std::vector<Cycle> holds;
  std::map<const PhaseTimes*, std::size_t> releases;
};

struct PhaseSample {
  std::uint64_t passes = 0;
  std::uint64_t blocked = 0;
  double cycles = 0;
  Exposure::Share share;  ///< Of its SM's time.
  std::map<Cause, double> exposed_by_cause;
  std::map<const PhaseTimes*, MatchedWaits> edges;
};

struct Sample {
  std::size_t sms = 0;
  std::size_t blocks = 0;
  std::map<const PhaseTimes*, PhaseSample> phases;
  /// The critical path's cycles in the main loops: in each role, and with copies in flight.
  std::map<Role, double> path_by_role;
  double path_in_copies = 0;
  std::vector<std::uint32_t> tile_turns;  ///< Of the tiles on the first SM, in order.
};

/// It reads up to about a million steps, of up to 8 SMs.
Sample sample_warps(const Trace& trace);

/// For a phase as such, with nothing known of a single pass.
Cause plain_cause(PhaseKind kind, Stage stage);

}  // namespace tuner::tracer
