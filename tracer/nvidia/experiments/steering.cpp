#include "tracer/nvidia/experiments/steering.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "tracer/nvidia/experiments/kinds.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// Uniform instructions are never removed, so their registers need not be followed.
struct Inputs {
  RegisterSet general;
  RegisterSet predicate;
};

/// The registers whose values matter, by the guard under which they do. ptxas often computes an
/// address under the same guard as its access, in a register that held data before.
class Needed {
 public:
  void add(const Inputs& inputs, std::uint64_t guard) {
    general_.at(guard) |= inputs.general;
    predicate_ |= inputs.predicate;
  }

  /// Returns whether this grew.
  bool merge(const Needed& other) {
    const Needed before = *this;
    for (std::size_t guard = 0; guard < general_.size(); ++guard) {
      general_.at(guard) |= other.general_.at(guard);
    }
    predicate_ |= other.predicate_;
    return general_ != before.general_ || predicate_ != before.predicate_;
  }

  /// Steps back over an instruction. Returns whether it writes something that is needed.
  bool pass(const Instruction& instruction, std::uint64_t guard) {
    const Registers& writes = instruction.writes;
    for (std::uint64_t number = 0; number < always_true; ++number) {
      if (!writes.predicate[number]) continue;
      for (const std::uint64_t each : {number, number ^ negation}) {
        general_[always_true] |= std::exchange(general_.at(each), {});
      }
    }
    // A call lists all that may be written, and a uniform guard is not followed.
    const bool is_sure = instruction.operation != Operation::call &&
                         (guard != always_true || !instruction.guarded());
    bool defines = (predicate_ & writes.predicate).any();
    for (std::uint64_t each = 0; each < general_.size(); ++each) {
      if (each == (guard ^ negation)) continue;
      const RegisterSet written = general_.at(each) & writes.general;
      defines = defines || written.any();
      if (!is_sure || (guard != always_true && each != guard && each != always_true)) continue;
      general_.at(each) &= ~written;
      if (each != guard && guard != always_true) general_.at(guard ^ negation) |= written;
    }
    if (is_sure && guard == always_true) predicate_ &= ~writes.predicate;
    return defines;
  }

 private:
  static constexpr std::uint64_t negation = 8;

  std::array<RegisterSet, 2 * negation> general_{};
  RegisterSet predicate_;
};

std::uint64_t lane_guard(const Instruction& instruction) {
  const std::uint64_t guard = instruction.word.get(field::guard);
  return guard % 8 != always_true && instruction.reads.predicate[guard % 8] ? guard : always_true;
}

enum class Strength : std::uint8_t { through_all, through_integers };

bool computes_data(InstructionKind kind) {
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

/// The bytes of the stack frame that a spill or a reload covers. A local array with a computed
/// index may be anywhere.
std::pair<std::int64_t, std::int64_t> frame_bytes(const Instruction& instruction) {
  constexpr Field offset{40, 24};
  constexpr std::uint64_t stack_pointer = 1;
  if (instruction.word.get(field::source_a) != stack_pointer || instruction.reads.uniform.any()) {
    return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  }
  const std::int64_t first = instruction.word.get_signed(offset);
  return {first, first + lane_bytes_of(instruction)};
}

/// Returns the instructions of the loop that a branch back closes. It is empty if the branch only
/// returns from code that lies out of line.
std::vector<bool> loop_body(const ControlFlow& flow, std::size_t head, std::size_t foot) {
  std::vector<bool> body(flow.size());
  body[head] = true;
  for (std::vector unvisited{foot}; !unvisited.empty();) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (body[at]) continue;
    if (at == 0) return {};
    body[at] = true;
    unvisited.insert(unvisited.end(), flow.predecessors(at).begin(), flow.predecessors(at).end());
  }
  return body;
}

/// nvdisasm has every call overwrite the registers of the calling convention, but ptxas keeps
/// values in those that a callee in the same section leaves alone. A call that the flow enters has
/// no effect of its own.
Code with_real_call_effects(Code code, const ControlFlow& flow) {
  for (std::size_t index = 0; index < code.size(); ++index) {
    Instruction& call = code[index];
    if (call.operation == Operation::return_from_call) {
      call.reads.general &= register_run(call.word.get(field::source_a), 2);
    }
    if (call.operation != Operation::call || call.targets.size() != 1) continue;
    if (!flow.falls_through(index)) {
      call.reads = call.writes = {};
      continue;
    }
    const std::size_t entry = call.targets.front();
    Registers writes = code[entry].writes;
    for (std::size_t at = entry + 1; at < code.size() && !code[at].starts_function; ++at) {
      writes |= code[at].writes;
    }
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
      before_[at].add(
          strength == Strength::through_all ? vital_inputs(at, loop_exits[at]) : conditions(at),
          lane_guard(code[at]));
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
  Inputs vital_inputs(std::size_t at, bool leaves_loop) const {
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
    // A function that is not entered may use any argument as an address.
    const bool hides_code = calls_user_function(instruction) && flow_.falls_through(at);
    if (leaves_loop || hides_code || has_hidden_effect(instruction)) {
      return {reads.general, reads.predicate};
    }
    const bool synchronises = kind == InstructionKind::barrier || kind == InstructionKind::control;
    return synchronises && instruction.operation != Operation::call ? Inputs{reads.general, {}}
                                                                    : Inputs{};
  }

  Inputs conditions(std::size_t at) const {
    const Registers& reads = code_[at].reads;
    if (code_[at].operation == Operation::call) return {reads.general, reads.predicate};
    const InstructionKind kind = kinds_[at];
    return kind >= InstructionKind::global_load ? Inputs{{}, reads.predicate} : Inputs{};
  }

  /// Whether a steering load may read what this instruction writes to memory.
  bool feeds_steering_load(std::size_t at) const {
    if (code_[at].family() == "STL") {
      const auto written = frame_bytes(code_[at]);
      return std::ranges::any_of(slots_, [&](const auto& slot) {
        return slot.first < written.second && written.first < slot.second;
      });
    }
    const InstructionKind kind = kinds_[at];
    return shared_steers_ &&
           (kind == InstructionKind::shared_store || kind == InstructionKind::shared_atomic ||
            kind == InstructionKind::barrier || code_[at].family() == "LDGSTS");
  }

  bool update(std::size_t at) {
    const Instruction& instruction = code_[at];
    const std::uint64_t guard = lane_guard(instruction);
    Needed needed;
    for (const std::size_t next : flow_.successors(at)) needed.merge(before_[next]);
    const bool defines = needed.pass(instruction, guard) || feeds_steering_load(at);
    const bool joins =
        defines && (strength_ == Strength::through_all || !computes_data(kinds_[at]));
    if (joins) {
      needed.add({instruction.reads.general, instruction.reads.predicate}, guard);
      if (is_shared(kinds_[at])) shared_steers_ = true;
      if (instruction.family() == "LDL") slots_.insert(frame_bytes(instruction));
    }
    const bool is_new = joins && !in_[at];
    if (joins) in_[at] = true;
    return before_[at].merge(needed) || is_new;
  }

  const Code& code_;
  const ControlFlow& flow_;
  Strength strength_;
  std::vector<InstructionKind> kinds_;
  std::vector<Needed> before_;
  std::vector<bool> in_;
  bool shared_steers_ = false;
  std::set<std::pair<std::int64_t, std::int64_t>> slots_;
};

}  // namespace

std::vector<bool> find_loop_exits(const ControlFlow& flow) {
  std::vector<bool> exits(flow.size());
  for (std::size_t foot = 0; foot < flow.size(); ++foot) {
    const auto head = flow.jump(foot);
    if (!head || *head > foot) continue;
    const std::vector<bool> body = loop_body(flow, *head, foot);
    // A loop with two entries has no body by this rule, but its branch back is conditional.
    if (flow.successors(foot).size() > 1) exits[foot] = true;
    for (std::size_t at = 0; at < body.size(); ++at) {
      const auto leaves = [&](std::size_t next) { return !body[next]; };
      if (body[at] && std::ranges::any_of(flow.successors(at), leaves)) exits[at] = true;
    }
  }
  return exits;
}

std::vector<bool> find_steering(const Code& decoded, const ControlFlow& flow) {
  const Code code = with_real_call_effects(decoded, flow);
  std::vector<bool> steers = Slice(code, flow, Strength::through_all).solve();
  const std::vector<bool> decides = Slice(code, flow, Strength::through_integers).solve();
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (decides[at] || has_hidden_effect(code[at])) steers[at] = true;
  }
  return steers;
}

}  // namespace tuner::tracer::nvidia
