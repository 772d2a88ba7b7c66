#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/confine/require.hpp"

namespace tuner::confine {

struct Mount {
  enum class Kind : std::uint8_t { readable, writable, link, memory, processes, devices };

  Kind kind;
  std::string source;  ///< For `memory`, its size in bytes, if it has one.
  std::string target;
};

/// Leaves this process a file system that holds these and nothing else. It needs a mount namespace
/// of its own.
void move_into_new_root(const std::vector<Mount>& mounts);

}  // namespace tuner::confine
