#include "tracer/nvidia/splice/apply.hpp"

#include <fmt/core.h>

#include "tracer/model/sample_plan.hpp"
#include "tracer/nvidia/rewrite/alignment.hpp"
#include "tracer/nvidia/rewrite/two_bodies.hpp"
#include "tracer/nvidia/splice/block_timers.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"
#include "tracer/nvidia/splice/probes.hpp"
#include "tracer/nvidia/verify/verifier.hpp"

namespace tuner::tracer::nvidia {
namespace {

Insertions schedule(const SplicePlan& plan, Insertions insertions, ProbeKind kind) {
  const ControlFlow flow = flow_entering(plan.code, plan.entered_calls);
  add_waits(plan, flow, insertions);
  fit_stalls(plan, flow, insertions);
  align_loops(plan.code, flow, kind, insertions);
  fit_stalls(plan, flow, insertions);  // The new NOPs may stand too close to a USETMAXREG.
  return insertions;
}

/// Each body is verified alone, as a kernel of its own.
std::optional<Spliced> splice_two_bodies(const Cubin& cubin, const SplicePlan& plan,
                                         const RingLayout& rings, const BlockSample& sample) {
  Insertions timers =
      schedule(plan, write_block_timers(plan, rings.shape, sample), ProbeKind::schedule);
  const Insertions probes = schedule_probes(plan, rings);
  match_table_entries(cubin, plan.kernel, plan.code, timers, probes);
  auto first = insert_verified(cubin, plan, timers);
  auto second = insert_verified(cubin, plan, probes);
  auto* probed = std::get_if<Spliced>(&second);
  if (probed == nullptr || std::holds_alternative<Refusal>(first)) return std::nullopt;
  auto joined = join_bodies(std::get<Spliced>(first), *probed, plan.kernel.name);
  if (!joined) return std::nullopt;
  probed->cubin = *std::move(joined);
  return std::move(*probed);
}

}  // namespace

Insertions schedule_probes(const SplicePlan& plan, const RingLayout& rings) {
  return schedule(plan, write_probes(plan, rings), plan.table.kind);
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

std::variant<Applied, Refusal> apply_to_launch(const Cubin& cubin, const SplicePlan& plan,
                                               const RingLayout& full, bool all_record) {
  const auto sampled = all_record ? std::nullopt : plan_sample(plan.table, full);
  if (sampled && sampled->sample) {
    if (auto spliced = splice_two_bodies(cubin, plan, *sampled, *sampled->sample)) {
      return Applied{*std::move(spliced), *sampled};
    }
  }
  const RingLayout rings = with_smallest_rings(plan.table, full);
  auto spliced = apply_splice(cubin, plan, rings);
  if (const auto* refusal = std::get_if<Refusal>(&spliced)) return *refusal;
  return Applied{std::get<Spliced>(std::move(spliced)), rings};
}

}  // namespace tuner::tracer::nvidia
