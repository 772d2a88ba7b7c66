#pragma once

#include <unistd.h>

#include <string>
#include <utility>

#include "harness/landlock/require.hpp"

namespace tuner::landlock {

/// Owns the file descriptor that a system call returned. Throws if that call failed.
class Descriptor {
 public:
  Descriptor(long result, const std::string& what)
      : number_(static_cast<int>(require(result, what))) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  /// Returns a path that leads to this file even if it is renamed or replaced.
  std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_;
};

}  // namespace tuner::landlock
