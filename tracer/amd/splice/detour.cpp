#include "tracer/amd/splice/detour.hpp"

#include <fmt/core.h>

#include <map>

#include "tracer/amd/splice/plan.hpp"

namespace tuner::tracer::amd {
namespace {

std::uint32_t first_of(const Registers& registers) {
  std::uint32_t place = 0;
  while (!registers[place]) ++place;
  return place;
}

/// Follows values through moves, and through the lanes of a VGPR.
class Origins {
 public:
  explicit Origins(const Detour& detour) {
    if (!detour.is_entry) return;
    const Target& target = detour.original.target;
    const std::uint32_t first = detour.descriptor.get(field::user_scalars);
    const auto wanted = system_scalars(target, detour.original.kernel.descriptor);
    for (std::uint32_t at = first;
         const std::uint32_t word : system_scalars(target, detour.descriptor)) {
      const auto found = std::ranges::find(wanted, word);
      held_[{at++, whole}] = found == wanted.end()
                                 ? unknown
                                 : first + static_cast<std::uint32_t>(found - wanted.begin());
    }
    inputs_ = registers_from(0, first + static_cast<std::uint32_t>(wanted.size())) |
              ~registers_from(0, place::scalars_end);
    inputs_.reset(place::scc);
    const std::uint32_t axis = detour.original.kernel.descriptor.get(field::last_thread_axis);
    if (target.packs_thread_indices() && axis != detour.descriptor.get(field::last_thread_axis)) {
      unmasking_ = fmt::format("v_and_b32_e32 v0, {:#x}, v0", (1U << 10 * (axis + 1)) - 1);
      held_[{place::vectors, whole}] = unknown;
    }
  }

  void step(const Instruction& instruction) {
    const auto operand = [&](std::size_t index) {
      return registers_in(instruction.operands.at(index));
    };
    const auto lane = [&] {
      return static_cast<int>(std::strtol(instruction.operands.at(2).c_str(), nullptr, 0));
    };
    std::map<Location, std::uint32_t> moved;
    if (instruction.mnemonic == "v_writelane_b32") {
      const std::vector<std::uint32_t> from = operand(1);
      held_[{operand(0).at(0), lane()}] = from.empty() ? unknown : origin({from[0], whole});
      held_[{operand(0).at(0), whole}] = unknown;
      return;
    }
    if (instruction.mnemonic == "v_readlane_b32") {
      moved[{operand(0).at(0), whole}] = origin({operand(1).at(0), lane()});
    } else if (instruction.mnemonic.starts_with("s_mov_b")) {
      for (std::size_t word = 0; const std::uint32_t from : operand(1)) {
        moved[{operand(0).at(word++), whole}] = origin({from, whole});
      }
    } else if (instruction.text == unmasking_) {
      moved[{place::vectors, whole}] = place::vectors;
    }
    std::erase_if(held_, [&](const auto& entry) { return instruction.writes[entry.first.first]; });
    for (Registers left = instruction.writes; left.any(); left.reset(first_of(left))) {
      held_[{first_of(left), whole}] = unknown;
    }
    for (const auto& [location, value] : moved) held_[location] = value;
  }

  std::optional<std::uint32_t> find_lost(const Registers& live) const {
    for (const auto& [location, value] : held_) {
      const auto [place, lane] = location;
      if (lane == whole && live[place] && inputs_[place] && value != place) return place;
    }
    return std::nullopt;
  }

 private:
  using Location = std::pair<std::uint32_t, int>;  ///< A register, and a lane of it.
  static constexpr int whole = -1;
  static constexpr std::uint32_t unknown = place::end;

  std::uint32_t origin(Location location) const {
    const auto found = held_.find(location);
    if (found != held_.end()) return found->second;
    return location.second == whole ? location.first : unknown;
  }

  std::map<Location, std::uint32_t> held_;
  Registers inputs_ = Registers().set();  ///< Other registers hold no value yet.
  std::string unmasking_;
};

bool settles(const Target& target, const Instruction& instruction) {
  const std::uint32_t immediate = instruction.word(0) & 0xffff;
  if (target.generation == 9) return instruction.mnemonic == "s_nop" && immediate >= 4;
  return (instruction.mnemonic == "s_waitcnt_depctr" || instruction.mnemonic == "s_wait_alu") &&
         immediate == 0;
}

bool awaits_scalars(const Instruction& instruction) {
  return instruction.text == "s_waitcnt lgkmcnt(0)" || instruction.text == "s_wait_kmcnt 0x0";
}

bool returns_late(const Instruction& instruction) {
  return instruction.mnemonic.starts_with("s_mem") ||
         instruction.mnemonic.starts_with("s_sendmsg_rtn");
}

}  // namespace

void check_values(const Detour& detour) {
  if (detour.steps.empty() && !detour.is_entry) return;
  const Target& target = detour.original.target;
  const Registers granted =
      registers_from(0, detour.descriptor.granted_scalars(target)) |
      registers_from(place::vcc, place::scc + 1 - place::vcc) |
      registers_from(place::vectors, detour.descriptor.granted_vectors(target));
  const Registers& own = detour.liveness.touched;
  Origins origins(detour);
  for (const Instruction* step : detour.steps) {
    if (const Registers beyond = (step->reads | step->writes) & ~granted; beyond.any()) {
      throw_at(*step,
               "uses " + register_name(first_of(beyond)) + ", which the descriptor does not grant");
    }
    if (step->operation == Operation::global_store &&
        own[registers_in(step->operands.at(0)).at(0)]) {
      throw_at(*step, "stores to an address of the kernel's");
    }
    const bool is_plain =
        step->operation == Operation::other || step->operation == Operation::global_store ||
        step->operation == Operation::local_wait || step->operation == Operation::memory_wait;
    if (!is_plain || step->hides_registers) throw_at(*step, "has no place in a probe");
    origins.step(*step);
  }
  const Instruction& goal = detour.original.code[detour.goal];
  if (goal.operation == Operation::exit) return;
  // EXEC counts even where no instruction names it.
  const Registers live =
      detour.liveness.live[detour.goal] | registers_from(place::exec, detour.original.lanes() / 32);
  if (const auto lost = origins.find_lost(live)) {
    throw_at(goal, "finds " + register_name(*lost) + " changed");
  }
}

void check_waits(const Detour& detour) {
  const Target& target = detour.original.target;
  const bool is_cdna = target.generation == 9;
  const Registers scalars = registers_from(0, place::scc);
  const Registers own_scalars = detour.liveness.touched & registers_from(0, place::scalars_end);
  // The kernel's preceding instructions are not examined, so every register may have a hazard.
  Registers unsettled = Registers().set();
  Registers in_flight = detour.is_entry ? Registers() : own_scalars;
  Registers awaited;
  Registers held_by_store;
  for (const Instruction* step : detour.steps) {
    if (settles(target, *step)) unsettled = held_by_store = {};
    if (awaits_scalars(*step)) in_flight = awaited = {};
    const Registers used = step->reads | step->writes;
    if ((used & unsettled).any() || (step->writes & held_by_store).any()) {
      throw_at(*step, "follows too closely on another use of its registers");
    }
    if ((used & awaited).any() || (step->writes & in_flight).any()) {
      throw_at(*step, "uses a register that a result may still be on its way to");
    }
    if (target.taints_scalars() && !detour.is_entry && (step->writes & own_scalars).any()) {
      throw_at(*step, "borrows a scalar register, which this target does not allow");
    }
    if (returns_late(*step)) awaited |= step->writes;
    if (!is_cdna || step->mnemonic.starts_with("v_")) unsettled |= step->writes & scalars;
    if (!is_cdna && step->operation == Operation::global_store) {
      held_by_store |= step->reads & scalars;
    }
  }
  if (!unsettled.all() && (unsettled | awaited).any()) {
    throw_at(*detour.steps.back(), "ends a probe whose results are not yet settled");
  }
}

}  // namespace tuner::tracer::amd
