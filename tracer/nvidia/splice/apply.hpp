#pragma once

#include <variant>

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// The probes, with their control bits.
Insertions schedule_probes(const SplicePlan& plan, const RingLayout& rings);

/// Writes them in, and has the verifier read the result.
std::variant<Spliced, Refusal> insert_verified(const Cubin& cubin, const SplicePlan& plan,
                                               const Insertions& probes);

/// Both of the above.
std::variant<Spliced, Refusal> apply_splice(const Cubin& cubin, const SplicePlan& plan,
                                            const RingLayout& rings);

}  // namespace tuner::tracer::nvidia
