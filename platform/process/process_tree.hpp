#pragma once

#include <sys/types.h>

#include <cstdint>

namespace tuner {

struct TreeSize {
  std::uint64_t processes = 0;
  std::uint64_t resident_bytes = 0;  ///< A shared page counts once for each process.
};

/// Measures the current size of a process and all its descendants.
TreeSize measure_tree(pid_t root);

}  // namespace tuner
