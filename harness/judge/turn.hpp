// The worker's side of taking turns on a GPU. See worker_protocol.hpp.
#pragma once

namespace tuner::harness {

/// Call this before anything is timed or profiled. Other jobs then wait until this process exits.
void await_turn();

}  // namespace tuner::harness
