#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "platform/process/process.hpp"
#include "tracer/runtime/protocol/protocol.hpp"
#include "tracer/runtime/protocol/serving.hpp"

namespace tuner::tracer {

/// Runs the command in a sandbox that can read one folder and write another.
using ConfinedRun =
    std::function<Completion(const Command&, const Path& readable, const Path& writable)>;

/// A `tuner-relaunch --serve` process. It is killed when this is destroyed.
class RelaunchProcess {
 public:
  /// `folder` holds the socket and the chunks. A confined process can read nothing else
  /// of ours, and gets none of `gpu.variables`, since the traced program chose those.
  RelaunchProcess(const protocol::GpuIdentity& gpu, const Path& folder,
                  const ConfinedRun& run_confined);

  const std::string& card() const { return card_; }

  /// Kills the process if it takes far longer than the kernels' `timeout` allows. Any failure of
  /// the process itself is answered as Failed.
  serving::Message ask(const serving::Message& request, PrivateLaunch::Timeout timeout);

 private:
  std::string card_;
  TemporaryFolder socket_folder_;
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<Channel> channel_;  ///< Null if the process never connected.
  std::string ending_;                ///< Set once `runner_` has been joined.
  std::jthread runner_;
};

}  // namespace tuner::tracer
