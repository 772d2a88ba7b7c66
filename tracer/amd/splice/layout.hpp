// Puts instructions into a kernel's code, and repairs what refers to places in it or around it.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

struct Insertion {
  Site site;
  std::vector<std::string> lines;
};

struct Placement {
  std::uint64_t address = 0;  ///< Of the new code, in its code object.
  /// Where the original code object is loaded. With this, the new code uses that one's variables
  /// and functions, not those of its own copy.
  std::optional<std::uint64_t> home{};
};

struct LaidOutCode {
  Bytes code;
  std::vector<std::uint32_t> inserted;  ///< The offset of each instruction that is new.
  std::size_t changed = 0;              ///< How many of the kernel's own have other bytes.
};

/// `insertions` are in the order of their sites.
LaidOutCode lay_out(const Body& body, const std::vector<Insertion>& insertions,
                    const Placement& placement);

}  // namespace tuner::tracer::amd
