#include "tracer/nvidia/splice/apply.hpp"

#include <fmt/core.h>

#include "tracer/nvidia/rewrite/alignment.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"
#include "tracer/nvidia/splice/probes.hpp"
#include "tracer/nvidia/verify/verifier.hpp"

namespace tuner::tracer::nvidia {

Insertions schedule_probes(const SplicePlan& plan, const RingLayout& rings) {
  const ControlFlow flow = flow_entering(plan.code, plan.entered_calls);
  Insertions insertions = write_probes(plan, rings);
  add_waits(plan, flow, insertions);
  fit_stalls(plan, flow, insertions);
  align_loops(plan.code, flow, plan.table.kind, insertions);
  fit_stalls(plan, flow, insertions);  // The new NOPs may stand too close to a USETMAXREG.
  return insertions;
}

std::variant<Spliced, Refusal> insert_verified(const Cubin& cubin, const SplicePlan& plan,
                                               const Insertions& probes) {
  Spliced spliced = insert_code(cubin, plan.kernel, plan.code, probes);
  const auto fault = verify(cubin, Cubin(spliced.cubin), plan.kernel.name, plan.code,
                            spliced.inserted, plan.architecture);
  if (!fault) return spliced;
  return Refusal{fmt::format("the verifier rejects the probed code at {:#x}: {}",
                             fault->instruction * instruction_bytes, fault->problem)};
}

std::variant<Spliced, Refusal> apply_splice(const Cubin& cubin, const SplicePlan& plan,
                                            const RingLayout& rings) {
  return insert_verified(cubin, plan, schedule_probes(plan, rings));
}

}  // namespace tuner::tracer::nvidia
