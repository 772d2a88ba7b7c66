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
  /// GPUs per host for ssh, otherwise in total. 0 means all GPUs for `local`, and one for the rest.
  int gpus = 0;
  int first_gpu = 0;             ///< Only `local` uses this.
  std::size_t jobs_per_gpu = 1;  ///< Only `local` uses this.
  /// Forces `first_gpu`, even if another process is using that GPU. This field is not stored.
  bool is_pinned = false;
  std::vector<std::string> options{};  ///< Extra arguments for ssh or srun.
  std::vector<std::string> command{};  ///< The remote command, up to and including `worker -`.
  int attempts = 3;
  double pause_seconds = 10;
  double timeout_seconds = 6 * 3600;
};

constexpr auto names(ExecutorSettings::Kind /*tag*/) {
  return std::array{"automatic", "local", "replay", "spool", "ssh", "slurm", "command"};
}

/// `choice` is a kind's name, `ssh:HOST,HOST`, or a file. Throws InputError.
ExecutorSettings choose_executor(const std::string& choice);

}  // namespace tuner::harness
