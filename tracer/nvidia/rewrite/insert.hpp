// Inserts instructions into a kernel, and updates every reference to the code that moved.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tracer/nvidia/analysis/sites.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

using Insertions = std::map<Site, std::vector<Word>>;

struct Spliced {
  Bytes cubin;
  std::vector<std::uint32_t> inserted;  ///< Byte offsets in the new code, end padding included.
  /// Original instructions that kept every bit, other than a code offset.
  double preserved_percent = 0;
};

/// Why the kernel's code cannot be moved, if it cannot.
std::optional<std::string> find_obstacle(const Cubin& cubin, const Kernel& kernel,
                                         const Code& code);

/// `find_obstacle` must accept the kernel. With no insertions, the result equals the original. Code
/// inserted before a call that is tied to a LEPC goes before the LEPC.
Spliced insert_code(const Cubin& cubin, const Kernel& kernel, const Code& code,
                    const Insertions& insertions);

}  // namespace tuner::tracer::nvidia
