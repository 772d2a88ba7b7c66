// A warp's role follows from the phases that it runs.
#pragma once

#include <set>

#include "tracer/model/phase.hpp"

namespace tuner::tracer {

enum class Role : std::uint8_t {
  consumer,  ///< Issues tensor-core products.
  producer,  ///< Issues bulk loads.
  worker,    ///< Does both, or the kernel does neither.
  helper,    ///< Does neither, beside warps that do.
};

constexpr auto names(Role /*tag*/) {
  return std::array{"consumer", "producer", "worker", "helper"};
}

/// What a warp has issued, as a set of bits.
using IssuedOps = std::uint8_t;

IssuedOps issued_by(const Phase& phase);

/// `is_specialised` says that some phase of the kernel issues products.
Role role_with(IssuedOps issued, bool is_specialised);

/// For each phase, from the code alone: the roles of warps that pass through it, and do all that
/// they can on their way. A run can also show warps that take a short cut, and so have a lesser
/// one.
std::vector<std::set<Role>> find_roles(const std::vector<Phase>& phases);

}  // namespace tuner::tracer
