#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "platform/process/channel.hpp"

namespace tuner {

/// A socket for the injected library. Each process that calls is served on a thread of its own.
class SocketServer {
 public:
  /// `serve` must not throw.
  explicit SocketServer(std::function<void(const Channel&)> serve);
  SocketServer(const SocketServer&) = delete;
  SocketServer& operator=(const SocketServer&) = delete;
  ~SocketServer();

  Path socket() const { return folder_.path() / "socket"; }

  /// Returns once all that was sent before has been dealt with.
  void stop();

 private:
  std::function<void(const Channel&)> serve_;
  TemporaryFolder folder_;
  Listener listener_{socket()};
  std::vector<std::pair<std::unique_ptr<Channel>, std::jthread>> clients_;
  std::jthread acceptor_;
};

}  // namespace tuner
