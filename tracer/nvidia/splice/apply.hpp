#pragma once

#include <variant>

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// Returns the probes' instructions, with their stalls and scoreboard waits set.
Insertions schedule_probes(const SplicePlan& plan, const RingLayout& rings);

/// Inserts the probes, and refuses the kernel if the verifier rejects the result.
std::variant<Spliced, Refusal> insert_verified(const Cubin& cubin, const SplicePlan& plan,
                                               const Insertions& probes);

/// Runs `schedule_probes` and then `insert_verified`.
std::variant<Spliced, Refusal> apply_splice(const Cubin& cubin, const SplicePlan& plan,
                                            const RingLayout& rings);

struct Applied {
  Spliced spliced;  ///< With a sample, `inserted` refers to the body that has all probes.
  RingLayout rings;
};

/// `full` is the layout in which every block would record. Unless `all_record` is set, only a
/// sample does, where that helps and the kernel can have two bodies.
std::variant<Applied, Refusal> apply_to_launch(const Cubin& cubin, const SplicePlan& plan,
                                               const RingLayout& full, bool all_record);

}  // namespace tuner::tracer::nvidia
