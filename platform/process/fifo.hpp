#pragma once

#include <functional>
#include <optional>

#include "platform/files.hpp"

namespace tuner {

/// A named pipe. It is held by a descriptor, so a program that puts something else under its name
/// cannot make us read that.
class Fifo {
 public:
  explicit Fifo(const Path& path);
  Fifo(const Fifo&) = delete;
  Fifo& operator=(const Fifo&) = delete;
  ~Fifo();

  /// From now on, its readers see no end, and its writers never wait for a reader.
  void hold_open();

  // These two need `hold_open`, and never wait.
  void write(std::string_view text) const;
  Bytes take_waiting() const;

  /// All that the next writer sends before it closes, up to a little more than `limit_bytes`.
  /// Nothing if `give_up` says so first.
  std::optional<Bytes> receive(std::size_t limit_bytes, const std::function<bool()>& give_up) const;

 private:
  int reopen(int mode) const;

  int place_;
  int held_ = -1;
};

}  // namespace tuner
