#include "tracer/nvidia/analysis/called_functions.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// The first instruction of the kernel and of each function.
std::set<std::size_t> function_starts(const Code& code) {
  std::set<std::size_t> starts{0};
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].starts_function) starts.insert(at);
  }
  return starts;
}

std::size_t function_of(const std::set<std::size_t>& starts, std::size_t at) {
  return *std::prev(starts.upper_bound(at));
}

struct CalledFunction {
  std::vector<std::size_t> calls;  ///< Those that call it.
  bool returns_to_section = true;
};

/// The kernel and the functions that it can reach. Empty if one of them jumps into another, or
/// calls through a pointer.
std::map<std::size_t, CalledFunction> find_functions(const Code& code,
                                                     const std::set<std::size_t>& starts) {
  std::map<std::size_t, CalledFunction> functions{{0, {}}};
  for (std::vector<std::size_t> unvisited{0}; !unvisited.empty();) {
    const std::size_t entry = unvisited.back();
    unvisited.pop_back();
    for (const std::size_t at : function_body(code, entry)) {
      const Instruction& instruction = code[at];
      const bool calls = instruction.operation == Operation::call;
      if (function_of(starts, at) != entry || instruction.operation == Operation::unknown_jump ||
          (calls && is_indirect(instruction))) {
        return {};
      }
      if (instruction.operation == Operation::return_from_call && !holds_code_offset(instruction)) {
        functions[entry].returns_to_section = false;
      }
      if (!calls || instruction.targets.empty()) continue;
      const auto [callee, is_new] = functions.try_emplace(instruction.targets.front());
      callee->second.calls.push_back(at);
      if (is_new) unvisited.push_back(callee->first);
    }
  }
  return functions;
}

/// A call with a predicate, as its guard or as an operand, may not be taken.
bool is_plain_call(const Code& code, std::size_t at) {
  return !code[at].guarded() && code[at].operands.starts_with('`') && can_fall_through(code, at) &&
         !is_call_tied_to_lepc(code, at);
}

}  // namespace

std::vector<std::size_t> calls_to_enter(const Code& code, const std::vector<std::size_t>& wanted) {
  const std::set<std::size_t> starts = function_starts(code);
  if (wanted.empty() || starts.size() == 1) return {};
  const std::map<std::size_t, CalledFunction> functions = find_functions(code, starts);
  // A function joins after all its callers, so a recursive one never does.
  std::set<std::size_t> provable{0};
  for (std::size_t known = 0; std::exchange(known, provable.size()) != provable.size();) {
    for (const auto& [entry, function] : functions) {
      const auto is_known = [&](std::size_t call) {
        return is_plain_call(code, call) && provable.contains(function_of(starts, call));
      };
      if (function.returns_to_section && std::ranges::all_of(function.calls, is_known)) {
        provable.insert(entry);
      }
    }
  }
  std::set<std::size_t> calls;
  for (std::vector unvisited = wanted; !unvisited.empty();) {
    const std::size_t entry = function_of(starts, unvisited.back());
    unvisited.pop_back();
    if (entry == 0 || !provable.contains(entry)) continue;
    for (const std::size_t call : functions.at(entry).calls) {
      if (calls.insert(call).second) unvisited.push_back(call);
    }
  }
  return {calls.begin(), calls.end()};
}

std::vector<std::size_t> loops_and_waits_in_functions(const Code& code) {
  std::set<std::size_t> entries;
  for (const Instruction& call : code) {
    if (call.operation == Operation::call && call.targets.size() == 1 &&
        call.operands.find("$__internal") == std::string::npos) {
      entries.insert(call.targets.front());
    }
  }
  std::vector<std::size_t> found;
  for (const std::size_t entry : entries) {
    for (const std::size_t at : function_body(code, entry)) {
      const Operation operation = code[at].operation;
      const bool loops = std::ranges::any_of(jump_targets(code, at),
                                             [&](std::size_t target) { return target < at; });
      if (loops || operation == Operation::barrier_wait || operation == Operation::tensor_wait ||
          operation == Operation::counted_wait || operation == Operation::dependency_wait) {
        found.push_back(at);
      }
    }
  }
  return found;
}

std::map<std::size_t, std::size_t> find_outermost_calls(const Code& code, const ControlFlow& flow) {
  const auto enters = [&](std::size_t at) { return enters_callee(code, flow, at); };
  std::map<std::size_t, std::size_t> outermost;
  for (const std::size_t call : function_body(code, 0)) {
    if (!enters(call)) continue;
    for (std::vector unvisited{call}; !unvisited.empty();) {
      const std::size_t entry = flow.successors(unvisited.back()).front();
      unvisited.pop_back();
      for (const std::size_t at : function_body(code, entry)) {
        if (outermost.try_emplace(at, call).second && enters(at)) unvisited.push_back(at);
      }
    }
  }
  return outermost;
}

}  // namespace tuner::tracer::nvidia
