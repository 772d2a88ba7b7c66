#pragma once

#include <cstddef>

#include "platform/files.hpp"

namespace tuner {

/// Reserves disk space in a file, which can be deleted to make room when the disk is full.
class ReservedSpace {
 public:
  ReservedSpace(Path file, std::size_t bytes) : file_(std::move(file)), bytes_(bytes) {}
  ReservedSpace(const ReservedSpace&) = delete;
  ReservedSpace& operator=(const ReservedSpace&) = delete;
  ~ReservedSpace() { drop(); }

  /// Returns whether the space could be reserved.
  bool acquire();

  /// Frees the space. Returns whether any was reserved.
  bool drop() noexcept;

 private:
  Path file_;
  std::size_t bytes_;
  bool held_ = false;
};

}  // namespace tuner
