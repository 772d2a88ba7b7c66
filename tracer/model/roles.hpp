// A warp's role follows from the phases that it runs.
#pragma once

#include <set>

#include "tracer/model/phase.hpp"

namespace tuner::tracer {

enum class Role : std::uint8_t {
  consumer,  ///< Issues MMAs. `mma.sync` counts only in a kernel with asynchronous loads.
  producer,  ///< Issues TMA loads or `cp.async`.
  worker,    ///< Issues both, or belongs to a kernel with no MMAs.
  helper,    ///< Issues neither, in a kernel whose other warps issue MMAs.
  // These are the roles of a `tcgen05` kernel, whose MMAs accumulate in tensor memory.
  mma_issuer,
  epilogue,  ///< Reads tensor memory.
  softmax,   ///< Reads tensor memory, and has a softmax phase.
};

constexpr auto names(Role /*tag*/) {
  return std::array{"consumer",   "producer", "worker", "helper",
                    "mma_issuer", "epilogue", "softmax"};
}

/// What a warp has issued, as a set of bits.
using IssuedOps = std::uint8_t;

IssuedOps issued_by(const Phase& phase);

/// `is_specialised` says that some phase of the kernel issues MMAs.
Role role_with(IssuedOps issued, bool is_specialised);

/// For each phase, the roles of the warps that can run it. This static analysis assumes that a warp
/// issues all that it can. In a trace, a warp that skips MMAs or loads can have another role.
std::vector<std::set<Role>> find_roles(const std::vector<Phase>& phases);

}  // namespace tuner::tracer
