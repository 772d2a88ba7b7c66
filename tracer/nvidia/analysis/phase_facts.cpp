#include "tracer/nvidia/analysis/phase_facts.hpp"

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/model/records.hpp"
#include "tracer/nvidia/analysis/barriers.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"
#include "tracer/nvidia/isa/mma.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t longest_test_instructions = 4;

class FactGatherer {
 public:
  FactGatherer(const Code& code, const ControlFlow& flow, const CopyGroups& copies,
               LowestValues& values)
      : code_(code), flow_(flow), copies_(copies), values_(values) {}

  /// `order` lists the instructions in execution order.
  PhaseFacts gather(const std::vector<std::size_t>& order, PhaseKind kind) {
    PhaseFacts facts;
    std::optional<std::size_t> waits_at;
    for (std::size_t place = 0; place < order.size(); ++place) {
      const Instruction& instruction = code_[order[place]];
      add_mma(order[place], facts);
      facts.groups_closed += closes_tensor_group(instruction) ? 1 : 0;
      if (instruction.operation == Operation::tensor_wait) {
        facts.groups_left = last_number(instruction);
      }
      const auto access = memory_access(instruction);
      facts.stores = facts.stores || instruction.operation == Operation::bulk_store ||
                     (access && access->shape.direction != Direction::load);
      if (access && is_async_copy(instruction)) {
        facts.copy_bytes += lanes_in_warp * access->shape.lane_bytes;
      }
      if (!waits_at && is_the_wait(order[place], kind)) waits_at = place;
    }
    if (waits_at) add_wait(order[*waits_at], facts);
    for (std::size_t place = 0; place < order.size(); ++place) {
      double position = static_cast<double>(place) / static_cast<double>(order.size());
      if (waits_at) position = place <= *waits_at ? 0 : 1;
      if (closes_copy_group(code_[order[place]])) facts.copy_commits.push_back(position);
      if (!arrives(code_[order[place]])) continue;
      const Arrival arrival{barrier_of(code_, values_, order[place]), position,
                            announces_copy(code_[order[place]])};
      std::erase_if(facts.arrivals,
                    [&](const Arrival& earlier) { return earlier.barrier == arrival.barrier; });
      facts.arrivals.push_back(arrival);
    }
    return facts;
  }

 private:
  void add_mma(std::size_t at, PhaseFacts& facts) {
    if (enters_callee(code_, flow_, at)) return;
    const MmaCost cost = mma_cost_with_callee(code_, at);
    facts.mma_flops += cost.flops;
    facts.mma_cycles += cost.cycles;
    const MmaKind kind = mma_kind(code_[at]);
    facts.mma_kind =
        std::max({facts.mma_kind, kind, cost.flops > 0 ? MmaKind::warp : MmaKind::none});
    if (kind != MmaKind::tensor_memory) return;
    const std::uint64_t flops = flops_from_descriptor(at);
    facts.mma_flops += flops;
    facts.has_unsized_mma = facts.has_unsized_mma || flops == 0;
  }

  /// Returns 0 unless the `idesc[UR5]` operand is a constant.
  std::uint64_t flops_from_descriptor(std::size_t at) {
    constexpr std::string_view name = "idesc";
    for (const std::string_view operand : split(code_[at].operands, ", ")) {
      if (!operand.starts_with(name)) continue;
      const LowestValues::Value value = values_.of(operand.substr(name.size()), at);
      if (value.exact) {
        return tensor_memory_flops(code_[at], static_cast<std::uint32_t>(value.lowest));
      }
    }
    return 0;
  }

  void add_wait(std::size_t at, PhaseFacts& facts) {
    const Instruction& wait = code_[at];
    if (wait.operation == Operation::mbarrier_test || wait.operation == Operation::barrier_wait) {
      facts.awaits = barrier_of(code_, values_, at);
    } else if (copies_.awaits_cp_async(wait)) {
      facts.awaits = Barrier{Barrier::Kind::copy_groups, std::nullopt};
      facts.copy_groups_left = last_number(wait);
    }
  }

  /// The next wait's first test can lie in this region too, so only a retried test counts.
  bool is_the_wait(std::size_t at, PhaseKind kind) const {
    const Operation operation = code_[at].operation;
    if (operation == Operation::barrier_wait) return kind == PhaseKind::barrier_wait;
    if (operation == Operation::tensor_wait) return kind == PhaseKind::tensor_wait;
    if (kind == PhaseKind::copy_wait) return copies_.awaits_copies(code_[at]);
    if (kind == PhaseKind::dependency_wait) return operation == Operation::dependency_wait;
    if (!is_wait(kind) || operation != Operation::mbarrier_test) return false;
    for (std::size_t next = at + 1; next < std::min(at + longest_test_instructions, code_.size());
         ++next) {
      if (flow_.jump(next).value_or(next) <= at) return true;
    }
    return false;
  }

  const Code& code_;
  const ControlFlow& flow_;
  const CopyGroups& copies_;
  LowestValues& values_;
};

}  // namespace

PhaseFacts gather_facts(const Code& code, const ControlFlow& flow, const CopyGroups& copies,
                        LowestValues& values, const Region& region, std::size_t first,
                        PhaseKind kind) {
  std::vector<std::size_t> order = region.instructions;
  std::ranges::rotate(order, std::ranges::lower_bound(order, first));
  PhaseFacts facts = FactGatherer(code, flow, copies, values).gather(order, kind);
  for (const std::size_t at : order) {
    const auto offset = static_cast<std::uint32_t>(at * instruction_bytes);
    if (facts.code.empty() || facts.code.back().end_offset != offset) {
      facts.code.push_back({offset, offset});
    }
    facts.code.back().end_offset += instruction_bytes;
  }
  return facts;
}

std::vector<CodeRange> representative_code(const Code& code, const Phase& phase,
                                           std::size_t first) {
  const auto alone = [](std::size_t index) {
    const auto offset = static_cast<std::uint32_t>(index * instruction_bytes);
    return CodeRange{offset, static_cast<std::uint32_t>(offset + instruction_bytes)};
  };
  // ptxas gives the retry loops of all mbarrier waits the line of the first.
  if (is_wait(phase.kind)) return {alone(first)};
  // An MMA often carries the line of code that was scheduled before it; the last MMA least often.
  std::vector<CodeRange> mmas;
  for (const CodeRange range : phase.facts.code) {
    for (std::size_t at = range.from_offset / instruction_bytes;
         at < range.end_offset / instruction_bytes; ++at) {
      if (mma_kind(code[at]) != MmaKind::none) mmas = {alone(at)};
    }
  }
  return phase.kind == PhaseKind::tensor_issue && !mmas.empty() ? mmas : phase.facts.code;
}

}  // namespace tuner::tracer::nvidia
