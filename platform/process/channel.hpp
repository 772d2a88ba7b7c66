// Sends whole messages between two local processes, over a Unix socket.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "platform/files.hpp"

namespace tuner {

/// A channel starts no thread and handles no signal, so it is safe inside the traced program.
class Channel {
 public:
  /// Throws std::system_error, as does `send`.
  static std::unique_ptr<Channel> connect(const Path& socket);

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void send(std::string_view message) const;

  /// Returns nothing once the other side has disconnected.
  std::optional<Bytes> receive() const;

  /// Messages already sent can still be received. After those, both sides see a disconnect.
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

  /// Returns null after `hang_up`.
  std::unique_ptr<Channel> accept() const;
  void hang_up() const;

 private:
  int descriptor_;
};

}  // namespace tuner
