#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tuner::harness {

struct ExecutorSettings {
  enum class Kind : std::uint8_t {
    automatic,  ///< Local, or replay on a machine with no NVIDIA driver.
    local,
    replay,
    spool,
    ssh,
    slurm,
    command,
  };

  Kind kind = Kind::automatic;
  std::vector<std::string> hosts{};
  int gpus = 0;            ///< On each host, or in all. 0 means one, and for `local`, all.
  int first_gpu = 0;       ///< For `local`.
  bool is_pinned = false;  ///< To `first_gpu`, even if another process uses it. It is not stored.
  std::vector<std::string> options{};  ///< For ssh or srun.
  std::vector<std::string> command{};  ///< What runs there, up to and including `worker -`.
  int attempts = 3;
  double pause_seconds = 10;
  double timeout_seconds = 6 * 3600;
};

constexpr auto names(ExecutorSettings::Kind /*tag*/) {
  return std::array{"automatic", "local", "replay", "spool", "ssh", "slurm", "command"};
}

/// From a kind's name, `ssh:HOST,HOST`, or a file. Throws InputError.
ExecutorSettings choose_executor(const std::string& choice);

}  // namespace tuner::harness
