#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "platform/process/channel.hpp"

namespace tuner {

/// Listens for the injected library. Each process that connects is served on its own thread.
class SocketServer {
 public:
  /// `serve` must not throw.
  explicit SocketServer(std::function<void(const Channel&)> serve);
  SocketServer(const SocketServer&) = delete;
  SocketServer& operator=(const SocketServer&) = delete;
  ~SocketServer();

  Path socket() const { return folder_.path() / "socket"; }

  /// Returns once every message that was already sent has been handled.
  void stop();

 private:
  std::function<void(const Channel&)> serve_;
  TemporaryFolder folder_;
  Listener listener_{socket()};
  std::vector<std::pair<std::unique_ptr<Channel>, std::jthread>> clients_;
  std::jthread acceptor_;
};

}  // namespace tuner
