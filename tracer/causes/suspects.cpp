#include "tracer/causes/suspects.hpp"

#include <algorithm>

namespace tuner::tracer {

std::optional<Experiment> experiment_on(const Workload& work, const Instructions& code,
                                        std::string subject, std::string condition, Edit edit) {
  constexpr double least_share = 0.6;
  const auto cost = std::bind_front(&Workload::busy_cycles, &work);
  const Instructions free = code.where([](const InstructionCounts& row) { return !row.steers; });
  if (free.empty() || free.sum(cost) < least_share * code.sum(cost)) return std::nullopt;
  return Experiment{.subject = std::move(subject),
                    .condition = std::move(condition),
                    .edit = edit,
                    .offsets = free.offsets()};
}

std::vector<Experiment> splitting_experiments(const Workload& work) {
  const Instructions accesses = work.all().where([](const InstructionCounts& row) {
    return row.kind == InstructionKind::global_load || row.kind == InstructionKind::global_store;
  });
  const Instructions arithmetic = work.all().where([](const InstructionCounts& row) {
    const bool may_address =
        row.kind == InstructionKind::integer || row.kind == InstructionKind::other;
    return may_address ? !row.steers : row.kind <= InstructionKind::special;
  });
  std::vector<Experiment> experiments;
  for (const auto& experiment :
       {experiment_on(work, accesses, global_memory_subject, "were global memory free"),
        experiment_on(work, arithmetic, arithmetic_subject, "were the arithmetic free")}) {
    if (experiment) experiments.push_back(*experiment);
  }
  return experiments;
}

bool reduces_through_shared_memory(const Workload& work) {
  const double barriers = work.all().of_kind(InstructionKind::barrier).executions();
  const double accesses =
      work.all()
          .where([](const InstructionCounts& row) { return is_shared(row.kind); })
          .executions();
  return work.all().executions() < 20 * barriers && accesses > 0 && accesses < 4 * barriers;
}

std::vector<Suspect> find_faults(const Workload& work) {
  std::vector<Suspect> suspects;
  for (const auto find : {find_access_suspects, find_reuse_suspects, find_execution_suspects}) {
    std::ranges::move(find(work), std::back_inserter(suspects));
  }
  return suspects;
}

double global_memory_share(const Workload& work) {
  const Experiment* measured = work.experiment(global_memory_subject);
  if (measured != nullptr && measured->dropped.empty()) {
    return std::clamp(measured->gain_share(), 0.0, 1.0);
  }
  // Without global memory, the kernel takes as long as its busiest pipe, or as its warps' stalls.
  const Instructions rest =
      work.all().where([](const InstructionCounts& row) { return !is_global(row.kind); });
  double share = work.share_of_cycles(rest.sum(Workload::stall_cycles)) / work.resident_warps();
  for (const PipeUse& pipe : work.pipes()) {
    const Instructions others =
        pipe.users.where([](const InstructionCounts& row) { return !is_global(row.kind); });
    share = std::max(share, work.share_of_cycles(others.sum(pipe.cycles)));
  }
  return std::max(1 - share, 0.0);
}

}  // namespace tuner::tracer
