#include "tracer/nvidia/analysis/phase_facts.hpp"

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"
#include "tracer/nvidia/isa/mma.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// The top byte of a shared address is the block's number in its cluster.
constexpr std::int64_t shared_address_mask = 0xffffff;
constexpr std::size_t longest_test_instructions = 4;

class FactGatherer {
 public:
  FactGatherer(const Code& code, const ControlFlow& flow, LowestValues& values)
      : code_(code), flow_(flow), values_(values) {}

  /// `order` lists the instructions in execution order.
  PhaseFacts gather(const std::vector<std::size_t>& order, PhaseKind kind) {
    PhaseFacts facts;
    std::optional<std::size_t> waits_at;
    for (std::size_t place = 0; place < order.size(); ++place) {
      const Instruction& instruction = code_[order[place]];
      const MmaCost cost = mma_cost(instruction);
      facts.mma_flops += cost.flops;
      facts.mma_cycles += cost.cycles;
      if (instruction.operation == Operation::tensor_memory_mma) facts.has_unsized_mma = true;
      facts.groups_closed += closes_tensor_group(instruction) ? 1 : 0;
      if (instruction.operation == Operation::tensor_wait) {
        facts.groups_left = last_number(instruction);
      }
      const auto access = memory_access(instruction);
      facts.stores = facts.stores || instruction.operation == Operation::bulk_store ||
                     (access && access->shape.direction != Direction::load);
      if (!waits_at && is_the_wait(order[place], kind)) waits_at = place;
    }
    if (waits_at && kind <= PhaseKind::barrier_wait) {
      facts.awaits = barrier_of(order[*waits_at]);
    }
    for (std::size_t place = 0; place < order.size(); ++place) {
      if (!arrives(code_[order[place]])) continue;
      Arrival arrival{barrier_of(order[place]),
                      static_cast<double>(place) / static_cast<double>(order.size()),
                      announces_copy(code_[order[place]])};
      if (waits_at) arrival.position = place <= *waits_at ? 0 : 1;
      std::erase_if(facts.arrivals,
                    [&](const Arrival& earlier) { return earlier.barrier == arrival.barrier; });
      facts.arrivals.push_back(arrival);
    }
    return facts;
  }

 private:
  static bool arrives(const Instruction& instruction) {
    return std::ranges::any_of(
        std::array{"SYNCS.ARRIVE", "ARRIVES", "UTCBAR", "BAR.ARV", "BAR.SYNC", "BAR.RED",
                   "UCGABAR_ARV"},
        [&](const char* start) { return instruction.mnemonic.starts_with(start); });
  }

  /// The suffix "A1T0" means one arrival and no expected transaction bytes.
  static bool announces_copy(const Instruction& arrival) {
    return arrival.family() == "ARRIVES" ||
           (arrival.family() == "SYNCS" && !arrival.mnemonic.ends_with("T0"));
  }

  /// The next wait's first test can lie in this region too, so only a retried test counts.
  bool is_the_wait(std::size_t at, PhaseKind kind) const {
    const Operation operation = code_[at].operation;
    if (kind == PhaseKind::barrier_wait) return operation == Operation::barrier_wait;
    if (kind == PhaseKind::tensor_wait) return operation == Operation::tensor_wait;
    if (kind == PhaseKind::copy_wait) return operation == Operation::counted_wait;
    if (kind == PhaseKind::dependency_wait) return operation == Operation::dependency_wait;
    if (!is_wait(kind) || operation != Operation::mbarrier_test) return false;
    for (std::size_t next = at + 1; next < std::min(at + longest_test_instructions, code_.size());
         ++next) {
      if (flow_.jump(next).value_or(next) <= at) return true;
    }
    return false;
  }

  Barrier barrier_of(std::size_t at) {
    const Instruction& instruction = code_[at];
    if (instruction.mnemonic.starts_with("UCGABAR")) return {Barrier::Kind::cluster, std::nullopt};
    const std::vector<std::string_view> operands = split(instruction.operands, ", ");
    if (instruction.family() == "BAR") {
      const auto number = values_.of(operands.front(), at);
      return {Barrier::Kind::named, number.exact
                                        ? std::optional(static_cast<std::uint32_t>(number.lowest))
                                        : std::nullopt};
    }
    const auto address =
        std::ranges::find_if(operands, [](std::string_view text) { return text.starts_with('['); });
    if (address == operands.end()) return {Barrier::Kind::memory, std::nullopt};
    return {Barrier::Kind::memory,
            static_cast<std::uint32_t>(values_.of(*address, at).lowest & shared_address_mask)};
  }

  const Code& code_;
  const ControlFlow& flow_;
  LowestValues& values_;
};

}  // namespace

PhaseFacts gather_facts(const Code& code, const ControlFlow& flow, LowestValues& values,
                        const Region& region, std::size_t first, PhaseKind kind) {
  std::vector<std::size_t> order = region.instructions;
  std::ranges::rotate(order, std::ranges::lower_bound(order, first));
  PhaseFacts facts = FactGatherer(code, flow, values).gather(order, kind);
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
      if (mma_cost(code[at]).flops > 0) mmas = {alone(at)};
    }
  }
  return phase.kind == PhaseKind::tensor_issue && !mmas.empty() ? mmas : phase.facts.code;
}

}  // namespace tuner::tracer::nvidia
