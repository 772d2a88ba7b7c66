#include "tracer/analysis/control_flow.hpp"

#include <utility>

#include "platform/errors.hpp"
#include "tracer/isa/nvidia/code_offsets.hpp"

namespace tuner::tracer {
namespace {

/// Besides its guard, a BRA or EXIT can take a condition as an operand: `BRA.DIV UR8, target`.
bool can_fall_through(const Instruction& instruction) {
  switch (instruction.operation) {
    case Operation::branch:
      return instruction.guarded() || !instruction.operands.starts_with('`');
    case Operation::exit:
      return instruction.guarded() || !instruction.operands.empty();
    default:
      return true;
  }
}

}  // namespace

ControlFlow::ControlFlow(const Code& code) : steps_(code.size()) {
  std::vector<std::size_t> unvisited;
  if (!code.empty()) unvisited.push_back(0);
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    Step& step = steps_[at];
    if (std::exchange(step.reachable, true)) continue;

    step.falls_through = can_fall_through(code[at]) && at + 1 < code.size();
    if (step.falls_through) step.successors.push_back(at + 1);
    if (code[at].operation == Operation::branch) {
      step.jump = target_index(code, at);
      if (!step.jump) throw InputError("damaged cubin: a branch leaves its kernel");
      steps_[*step.jump].is_jump_target = true;
      step.successors.push_back(*step.jump);
    }
    for (const std::size_t next : step.successors) {
      steps_[next].predecessors.push_back(at);
      unvisited.push_back(next);
    }
  }
}

std::vector<bool> ControlFlow::leads_to(const Code& code, Operation operation) const {
  std::vector<bool> leads(size());
  std::vector<std::size_t> unvisited;
  for (std::size_t at = 0; at < size(); ++at) {
    if (code[at].operation == operation) unvisited.push_back(at);
  }
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (leads[at]) continue;
    leads[at] = true;
    unvisited.insert(unvisited.end(), predecessors(at).begin(), predecessors(at).end());
  }
  return leads;
}

}  // namespace tuner::tracer
