#include "tracer/nvidia/decode/calls.hpp"

#include <algorithm>
#include <set>

#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {
namespace {

RegisterSet below(std::size_t count) { return register_run(0, count); }

/// Assumes ptxas's calling convention for a callee whose code is not visible: the stack pointer is
/// in R1, arguments in R4 to R15, and the return address in R20 and R21. nvdisasm shows UR4 to UR35
/// as clobbered by such a call, and from sm_100 callees also use UR64 and above without saving
/// them. The kernel's register count covers its callees.
void assume_calling_convention(Instruction& call, std::uint32_t register_count,
                               const RegisterSet& uniform_outside) {
  constexpr std::uint32_t hardware_registers = 2;
  constexpr std::size_t predicates = 7;
  call.reads.general |= register_run(1, 1) | register_run(4, 12) | register_run(20, 2);
  call.writes.general |= below(std::max(register_count, hardware_registers) - hardware_registers);
  call.writes.predicate |= below(predicates);
  if (call.sm_version < 75) return;
  const std::size_t uniform_zero = call.sm_version < 100 ? 63 : 255;
  call.writes.uniform |= (register_run(4, 32) | uniform_outside) & below(uniform_zero);
  if (call.sm_version >= 100) call.writes.uniform |= register_run(64, 16);
  call.writes.uniform_predicate |= below(predicates);
}

/// What may happen from an instruction until its function returns.
struct Effect {
  Registers reads;  ///< Excludes general registers that are always written first.
  Registers writes;

  bool operator==(const Effect&) const = default;
};

std::vector<Effect> effects_until_return(const Code& code, std::size_t first_function) {
  std::vector<std::vector<std::size_t>> followers(code.size());
  std::vector<std::vector<std::size_t>> leaders(code.size());
  std::set<std::size_t, std::greater<>> stale;
  for (std::size_t at = first_function; at < code.size(); ++at) {
    followers[at] = next_instructions(code, at);
    if (code[at].operation == Operation::call) {
      followers[at].insert(followers[at].end(), code[at].targets.begin(), code[at].targets.end());
    }
    for (const std::size_t next : followers[at]) leaders[next].push_back(at);
    stale.insert(at);
  }
  std::vector<Effect> effects(code.size());
  while (!stale.empty()) {
    const std::size_t at = stale.extract(stale.begin()).value();
    Effect effect;
    for (const std::size_t next : followers[at]) {
      effect.reads |= effects[next].reads;
      effect.writes |= effects[next].writes;
    }
    if (!code[at].guarded() && code[at].operation != Operation::call) {
      effect.reads.general &= ~code[at].writes.general;
    }
    effect.reads |= code[at].reads;
    effect.writes |= code[at].writes;
    if (effect == effects[at]) continue;
    effects[at] = effect;
    stale.insert(leaders[at].begin(), leaders[at].end());
  }
  return effects;
}

/// A CALL.REL can also be a plain jump. It is a call if a MOV has loaded its return address, and
/// its target stands apart and leads to a RET.
std::optional<std::size_t> callee_with_return_address(const Code& code, std::size_t call) {
  const Instruction& instruction = code[call];
  if (instruction.operation != Operation::call || !holds_code_offset(instruction) ||
      is_indirect(instruction)) {
    return std::nullopt;
  }
  const std::size_t callee = target_index(code, call).value_or(0);
  if (callee == 0 || can_fall_through(code, callee - 1)) return std::nullopt;
  bool is_loaded = false;
  for (std::size_t at = call; at-- > 0;) {
    if (code[at].operation == Operation::call) break;
    is_loaded = is_loaded || (code[at].mnemonic == "MOV" && code[at].word.get(field::immediate) ==
                                                                (call + 1) * instruction_bytes);
  }
  for (std::size_t at = callee; is_loaded && at < code.size() && !code[at].starts_function; ++at) {
    if (code[at].operation == Operation::return_from_call) return callee;
  }
  return std::nullopt;
}

/// Hand-scheduled kernels give their functions no symbols, and from sm_100 ptxas omits some.
void mark_unnamed_functions(Code& code) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (const auto callee = callee_with_return_address(code, at)) {
      code[*callee].starts_function = true;
    }
    if (!is_call_tied_to_lepc(code, at)) continue;
    const std::size_t callee = target_index(code, at).value_or(0);
    if (callee == 0 || can_fall_through(code, callee - 1)) {
      code[at].operation = Operation::unknown_jump;
    } else {
      code[callee].starts_function = true;
      code[at].reads |= code[at - 1].writes;
    }
  }
}

}  // namespace

void describe_calls(Code& code, std::uint32_t register_count, const RegisterSet& uniform_outside) {
  mark_unnamed_functions(code);
  std::vector<std::size_t> functions;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].starts_function) functions.push_back(at);
  }
  for (std::size_t at = 0; at < code.size(); ++at) {
    Instruction& call = code[at];
    if (call.operation != Operation::call) continue;
    if (!holds_code_offset(call)) {
      assume_calling_convention(call, register_count, uniform_outside);
    } else if (is_indirect(call)) {
      call.targets = functions;
    } else if (const auto target = target_index(code, at); !target) {
      call.operation = Operation::unknown_jump;
    } else if (code[*target].starts_function) {
      call.targets = {*target};
    } else {
      // On sm_80 to sm_89, this is how ptxas leaves a loop of more than about 4 KiB.
      call.operation = Operation::branch;
      call.reads.general.reset();
      call.writes = {};
    }
  }
  if (functions.empty()) return;
  const std::vector<Effect> effects = effects_until_return(code, functions.front());
  for (Instruction& call : code) {
    if (call.operation != Operation::call) continue;
    for (const std::size_t callee : call.targets) {
      call.reads |= effects[callee].reads;
      call.writes |= effects[callee].writes;
    }
  }
}

}  // namespace tuner::tracer::nvidia
