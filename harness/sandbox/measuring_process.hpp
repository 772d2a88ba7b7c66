// The executor's side of taking turns on a GPU. See worker_protocol.hpp.
#pragma once

#include "harness/gpus/local_gpus.hpp"
#include "harness/machine/confined_process.hpp"

namespace tuner::harness {

/// Tells the next process in `folder` whether it must ask for a turn before it measures.
void announce_other_jobs(const Path& folder, const GpuAccess& access);

struct Measurement {
  Completion ending;
  Sharing sharing = Sharing::unknown;  ///< During the turn, if there was one.
};

/// Waits for that process to end, and gives it a turn if it asks. The deadline applies before the
/// turn, and again during it.
Measurement finish_in_turn(ConfinedProcess& process, const Path& folder, const Gpu& gpu,
                           GpuAccess& access, std::chrono::milliseconds deadline);

}  // namespace tuner::harness
