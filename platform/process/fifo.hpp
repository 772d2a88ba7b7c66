#pragma once

#include <functional>
#include <optional>

#include "platform/files.hpp"

namespace tuner {

/// A named pipe. It is accessed through a descriptor, so another program cannot redirect our reads
/// by replacing the file.
class Fifo {
 public:
  explicit Fifo(const Path& path);
  Fifo(const Fifo&) = delete;
  Fifo& operator=(const Fifo&) = delete;
  ~Fifo();

  /// After this call, readers never see end of file, and writers never wait for a reader.
  void hold_open();

  // `write` and `take_waiting` require `hold_open`, and never block.
  void write(std::string_view text) const;
  Bytes take_waiting() const;

  /// Returns what the next writer sends before it closes, stopping a little past `limit_bytes`.
  /// Returns nothing if `give_up` returns true first.
  std::optional<Bytes> receive(std::size_t limit_bytes, const std::function<bool()>& give_up) const;

 private:
  int reopen(int mode) const;

  int place_;
  int held_ = -1;
};

}  // namespace tuner
