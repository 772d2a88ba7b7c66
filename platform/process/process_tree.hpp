#pragma once

#include <sys/types.h>

#include <cstdint>

namespace tuner {

struct TreeSize {
  std::uint64_t processes = 0;
  std::uint64_t resident_bytes = 0;  ///< A page that several of them share counts for each.
};

/// Of a process and all its descendants, just now.
TreeSize measure_tree(pid_t root);

}  // namespace tuner
