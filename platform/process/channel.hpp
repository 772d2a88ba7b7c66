// Whole messages between two processes of this machine, over a Unix socket.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "platform/files.hpp"

namespace tuner {

/// It starts no thread and handles no signal, so it is safe inside someone else's program.
class Channel {
 public:
  /// Throws std::system_error, as does `send`.
  static std::unique_ptr<Channel> connect(const Path& socket);

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void send(std::string_view message) const;

  /// Nothing once the other side is gone.
  std::optional<Bytes> receive() const;

  /// What was sent before can still be received. After that, both sides see the other as gone.
  void hang_up() const;

 private:
  int descriptor_;
};

class Listener {
 public:
  explicit Listener(const Path& socket);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Null after `hang_up`.
  std::unique_ptr<Channel> accept() const;
  void hang_up() const;

 private:
  int descriptor_;
};

}  // namespace tuner
