#pragma once

#include <cstddef>

#include "platform/files.hpp"

namespace tuner {

/// Disk space that is kept in a file, to be given up when the disk is full.
class ReservedSpace {
 public:
  ReservedSpace(Path file, std::size_t bytes) : file_(std::move(file)), bytes_(bytes) {}
  ReservedSpace(const ReservedSpace&) = delete;
  ReservedSpace& operator=(const ReservedSpace&) = delete;
  ~ReservedSpace() { drop(); }

  /// Returns whether there is room for it.
  bool acquire();

  /// Returns whether there was any.
  bool drop() noexcept;

 private:
  Path file_;
  std::size_t bytes_;
  bool held_ = false;
};

}  // namespace tuner
