// Where one run of a study stands, and whose move it is.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

struct RunStatus {
  enum class State : std::uint8_t {
    interrupted,  ///< Or never begun.
    working,
    waits_for_reply,
    waits_for_gpu,
    outage,
    ended,
  };

  State state = State::interrupted;
  std::string reason{};
  int jobs = 0;                  ///< That wait in the spool.
  std::vector<Path> requests{};  ///< That wait in the relay.

  bool has_ended() const { return state == State::ended; }
};

constexpr auto names(RunStatus::State /*tag*/) {
  return std::array{"interrupted",   "working", "waits_for_reply",
                    "waits_for_gpu", "outage",  "ended"};
}

Path relay_folder(const Path& run);

/// As it is now, also while a process runs it.
RunStatus read_run_status(const Path& run);
void write_run_status(const Path& run, const RunStatus& status);

/// "waits for the GPU: 2 jobs".
std::string describe(const RunStatus& status);

}  // namespace tuner::harness
