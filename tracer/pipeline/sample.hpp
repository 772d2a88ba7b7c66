// Statistics from the kept warps' steps: which phases overlapped, and which warp waited for which.
#pragma once

#include <map>
#include <vector>

#include "tracer/causes/cause.hpp"
#include "tracer/pipeline/exposure.hpp"
#include "tracer/pipeline/stages.hpp"

namespace tuner::tracer {

/// The blocked passes through one wait that were ended by the same phase.
struct MatchedWaits {
  bool with_copy = false;
  std::uint32_t buffers = 0;
  double blocked_cycles = 0;
  std::vector<Cycle> latencies;  ///< From the arrival, or the load's issue, to the wait's end.
  std::vector<Cycle> holds;
  std::map<const PhaseTimes*, std::size_t> releases;
};

struct PhaseSample {
  std::uint64_t passes = 0;
  std::uint64_t blocked = 0;
  double cycles = 0;
  Exposure::Share share;  ///< The phase's share of its SM's cycles.
  std::map<Cause, double> exposed_by_cause;
  std::map<const PhaseTimes*, MatchedWaits> edges;
};

struct Sample {
  std::size_t sms = 0;
  std::size_t blocks = 0;
  std::map<const PhaseTimes*, PhaseSample> phases;
  /// The critical path's cycles in the main loops: by role, and waiting for TMA loads in flight.
  std::map<Role, double> path_by_role;
  double path_in_tma_loads = 0;
  bool path_has_cp_async = false;         ///< Those loads are `cp.async` groups, not TMA loads.
  std::vector<std::uint32_t> tile_turns;  ///< Loop iterations of each tile on the first SM.
};

/// Reads at most 8 SMs, and about a million steps.
Sample sample_warps(const Trace& trace);

/// Returns the cause that follows from a phase's kind and stage alone, without any wait edge.
Cause default_cause(PhaseKind kind, Stage stage);

}  // namespace tuner::tracer
