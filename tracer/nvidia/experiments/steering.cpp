#include "tracer/nvidia/experiments/steering.hpp"

#include <algorithm>
#include <set>

#include "tracer/nvidia/experiments/kinds.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// Uniform instructions are never removed, so their registers need not be followed.
struct Needed {
  RegisterSet general;
  RegisterSet predicate;

  void add(const RegisterSet& more_general, const RegisterSet& more_predicates) {
    general |= more_general;
    predicate |= more_predicates;
  }

  bool operator==(const Needed&) const = default;
};

enum class Strength : std::uint8_t { through_all, through_integers };

bool computes_data(const Instruction& instruction) {
  const InstructionKind kind = kind_of(instruction);
  return kind != InstructionKind::integer && kind != InstructionKind::other;
}

/// Whether it does more than turn general registers and predicates into others.
bool has_hidden_effect(const Instruction& instruction) {
  const InstructionKind kind = kind_of(instruction);
  if (instruction.operation == Operation::call) return instruction.targets.empty();
  if (instruction.writes.uniform.any() || instruction.writes.uniform_predicate.any()) return true;
  if (instruction.operation == Operation::mbarrier_test) return true;
  const bool writes = instruction.writes.general.any() || instruction.writes.predicate.any();
  return kind == InstructionKind::tma ||
         (kind == InstructionKind::other && (!writes || instruction.family() == "SYNCS"));
}

/// A spill slot's name, such as "[R1+0x10]". It is empty for a local array with a computed index.
std::string_view spill_slot(const Instruction& instruction) {
  std::string_view text = instruction.operands;
  text.remove_prefix(std::min(text.find('['), text.size()));
  text = text.substr(0, text.find(']'));
  const bool is_one_word = lane_bytes_of(instruction) == 4;
  return is_one_word && (text == "[R1" || text.starts_with("[R1+")) ? text : std::string_view();
}

/// nvdisasm has every call overwrite the registers of the calling convention, but ptxas keeps
/// values in those that a callee in the same section leaves alone.
Code with_real_call_writes(Code code) {
  for (Instruction& call : code) {
    if (call.operation != Operation::call || call.targets.size() != 1) continue;
    Registers writes;
    std::size_t at = call.targets.front();
    do {
      writes |= code[at].writes;
    } while (++at < code.size() && !code[at].starts_function);
    call.writes = writes;
  }
  return code;
}

/// A backward slice, from the instructions whose inputs must stay right.
class Slice {
 public:
  Slice(const Code& code, const ControlFlow& flow, Strength strength)
      : code_(code), flow_(flow), strength_(strength), before_(code.size()), in_(code.size()) {
    const std::vector<bool> loop_exits = find_loop_exits(flow);
    for (std::size_t at = 0; at < code.size(); ++at) {
      kinds_.push_back(kind_of(code[at]));
      before_[at] =
          strength == Strength::through_all ? vital_inputs(at, loop_exits[at]) : conditions(at);
    }
  }

  std::vector<bool> solve() && {
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t at = code_.size(); at-- > 0;) {
        if (flow_.reachable(at) && update(at)) changed = true;
      }
    }
    return std::move(in_);
  }

 private:
  Needed vital_inputs(std::size_t at, bool leaves_loop) const {
    const Instruction& instruction = code_[at];
    const InstructionKind kind = kinds_[at];
    const Registers& reads = instruction.reads;
    if (const auto access = memory_access(instruction); access && is_global(kind)) {
      if (instruction.family() == "LDGSTS") return {reads.general, {}};
      return {access->inputs(instruction).general, {}};
    }
    if (is_shared(kind) || kind == InstructionKind::local) {
      return {RegisterSet().set(instruction.word.get(field::source_a)), {}};
    }
    if (leaves_loop || has_hidden_effect(instruction)) return {reads.general, reads.predicate};
    const bool synchronises = kind == InstructionKind::barrier || kind == InstructionKind::control;
    return synchronises && instruction.operation != Operation::call ? Needed{reads.general, {}}
                                                                    : Needed{};
  }

  Needed conditions(std::size_t at) const {
    const Registers& reads = code_[at].reads;
    if (code_[at].operation == Operation::call) return {reads.general, reads.predicate};
    const InstructionKind kind = kinds_[at];
    return kind >= InstructionKind::global_load ? Needed{{}, reads.predicate} : Needed{};
  }

  /// Whether a steering load may read what this instruction writes to memory.
  bool feeds_steering_load(std::size_t at) const {
    if (code_[at].family() == "STL") {
      const std::string_view slot = spill_slot(code_[at]);
      return slot.empty() ? !slots_.empty() : slots_.contains(slot) || slots_.contains("");
    }
    const InstructionKind kind = kinds_[at];
    return shared_steers_ &&
           (kind == InstructionKind::shared_store || kind == InstructionKind::shared_atomic ||
            kind == InstructionKind::barrier || code_[at].family() == "LDGSTS");
  }

  bool update(std::size_t at) {
    const Instruction& instruction = code_[at];
    Needed needed;
    for (const std::size_t next : flow_.successors(at)) {
      needed.add(before_[next].general, before_[next].predicate);
    }
    const Registers& writes = instruction.writes;
    const bool defines = (needed.general & writes.general).any() ||
                         (needed.predicate & writes.predicate).any() || feeds_steering_load(at);
    if (!instruction.guarded() && instruction.operation != Operation::call) {
      needed.general &= ~writes.general;
      needed.predicate &= ~writes.predicate;
    }
    const bool joins =
        defines && (strength_ == Strength::through_all || !computes_data(instruction));
    if (joins) {
      needed.add(instruction.reads.general, instruction.reads.predicate);
      if (is_shared(kinds_[at])) shared_steers_ = true;
      if (instruction.family() == "LDL") slots_.insert(spill_slot(instruction));
    }
    const Needed old = before_[at];
    before_[at].add(needed.general, needed.predicate);
    const bool is_new = joins && !in_[at];
    if (joins) in_[at] = true;
    return is_new || before_[at] != old;
  }

  const Code& code_;
  const ControlFlow& flow_;
  Strength strength_;
  std::vector<InstructionKind> kinds_;
  std::vector<Needed> before_;
  std::vector<bool> in_;
  bool shared_steers_ = false;
  std::set<std::string_view> slots_;
};

}  // namespace

std::vector<bool> find_loop_exits(const ControlFlow& flow) {
  std::vector<bool> exits(flow.size());
  for (std::size_t foot = 0; foot < flow.size(); ++foot) {
    const auto head = flow.jump(foot);
    if (!head || *head > foot) continue;
    exits[foot] = true;
    for (std::size_t at = *head; at < foot; ++at) {
      if (flow.jump(at).value_or(0) > foot) exits[at] = true;
    }
  }
  return exits;
}

std::vector<bool> find_steering(const Code& decoded, const ControlFlow& flow) {
  const Code code = with_real_call_writes(decoded);
  std::vector<bool> steers = Slice(code, flow, Strength::through_all).solve();
  const std::vector<bool> decides = Slice(code, flow, Strength::through_integers).solve();
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (decides[at] || has_hidden_effect(code[at])) steers[at] = true;
  }
  return steers;
}

}  // namespace tuner::tracer::nvidia
