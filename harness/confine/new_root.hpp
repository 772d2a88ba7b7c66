#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace tuner::confine {

struct Mount {
  enum class Kind : std::uint8_t { readable, writable, link, memory, processes, devices };

  Kind kind;
  std::string source;  ///< For `memory`, its size in bytes, if it has one.
  std::string target;
};

/// For the result of a system call.
inline void require(long result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
}

/// Leaves this process a file system that holds these and nothing else. It needs a mount namespace
/// of its own.
void move_into_new_root(const std::vector<Mount>& mounts);

}  // namespace tuner::confine
