// Inserts instructions into a kernel's code, and repairs its branches and PC-relative addresses.
#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

struct Insertion {
  Site site;
  std::vector<std::string> lines;
};

struct Placement {
  std::uint64_t address = 0;  ///< The new code's address in its code object.
  /// The load address of the original code object. If it is set, the new code uses the original's
  /// variables and functions instead of its own copies.
  std::optional<std::uint64_t> home{};
};

struct LaidOutCode {
  Bytes code;
  std::vector<std::uint32_t> inserted;  ///< The offset of each instruction that is new.
  std::size_t changed = 0;              ///< How many original instructions were patched.
};

/// `insertions` are in the order of their sites.
LaidOutCode lay_out(const Body& body, const std::vector<Insertion>& insertions,
                    const Placement& placement);

}  // namespace tuner::tracer::amd
