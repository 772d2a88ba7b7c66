#pragma once

#include <memory>
#include <thread>

#include "platform/process/process.hpp"
#include "tracer/runtime/protocol/protocol.hpp"
#include "tracer/runtime/protocol/serving.hpp"

namespace tuner::tracer {

/// A `tuner-relaunch --serve` process. It is killed when this is destroyed.
class RelaunchProcess {
 public:
  /// `folder` holds the socket while the process connects.
  RelaunchProcess(const protocol::GpuIdentity& gpu, const Path& folder);

  const std::string& card() const { return card_; }

  /// Kills the process if it takes far longer than the kernels' `timeout` allows. Any failure of
  /// the process itself is answered as Failed.
  serving::Message ask(const serving::Message& request, PrivateLaunch::Timeout timeout);

 private:
  std::string card_;
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<Channel> channel_;  ///< Null if the process never connected.
  std::string ending_;                ///< Set once `runner_` has been joined.
  std::jthread runner_;
};

}  // namespace tuner::tracer
