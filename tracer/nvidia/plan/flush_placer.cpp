#include "tracer/nvidia/plan/flush_placer.hpp"

#include <algorithm>

namespace tuner::tracer::nvidia {
namespace {

/// A slow instruction up to this far back may still write a predicate, even a dead one.
constexpr std::size_t instructions_in_flight = 8;

std::vector<RegisterSet> find_live_predicates(const Code& code, const ControlFlow& flow) {
  std::vector<RegisterSet> read;
  std::vector<RegisterSet> killed;
  for (const Instruction& instruction : code) {
    read.push_back(instruction.reads.predicate);
    const bool sure = !instruction.guarded() && instruction.operation != Operation::call;
    killed.push_back(sure ? instruction.writes.predicate : RegisterSet());
  }
  return flow_backward(flow, std::move(read), killed);
}

}  // namespace

FlushPlacer::FlushPlacer(const SplicePlan& plan, const ControlFlow& flow)
    : plan_(plan), flow_(flow), live_predicates_(find_live_predicates(plan.code, flow)) {}

/// Each part of a diverged warp takes a slot of its own, so it must also store before the parts
/// join.
bool FlushPlacer::can_pass(std::size_t at, const RegisterSet& held) const {
  const Operation operation = plan_.code[at].operation;
  return flow_.continues_basic_block(at) && operation != Operation::collective_begin &&
         operation != Operation::barrier_wait && operation != Operation::call &&
         operation != Operation::exit && !plan_.code[at].reconverges() &&
         ((plan_.use[at].touched | plan_.use[at + 1].busy) & held).none();
}

void FlushPlacer::place(Flush& flush, const RegisterSet& held, std::size_t end) const {
  const Code& code = plan_.code;
  std::size_t reach = flush.store.instruction;
  std::vector<std::size_t> after_mma;
  while (flush.store.arrivals == Site::Arrivals::all && reach + 1 < end && after_mma.size() < 2 &&
         can_pass(reach, held)) {
    if (code[reach++].operation == Operation::async_mma) after_mma.push_back(reach);
  }
  // Of the positions tried on an H100, those after a group's first two MMAs cost the least.
  if (after_mma.size() == 2) {
    flush.prepare.instruction = after_mma[0];
    flush.store.instruction = after_mma[1];
  } else {
    std::size_t& at = flush.store.instruction;
    for (std::uint64_t cycles = 0;
         at < reach && cycles < plan_.architecture.latencies.math_to_store; ++at) {
      cycles += code[at].word.get(field::stall_cycles);
    }
  }

  // A cursor in general registers is valid only in lane 0, which ELECT might not choose.
  if (!plan_.architecture.has_elect || !plan_.cursor.uniform) return;
  RegisterSet taken = live_predicates_[flush.prepare.instruction];
  const std::size_t first =
      flush.prepare.instruction - std::min(flush.prepare.instruction, instructions_in_flight);
  for (std::size_t at = first; at < flush.store.instruction; ++at) {
    taken |= code[at].writes.predicate;
  }
  flush.predicate = find_free(taken, 1, always_true);
}

}  // namespace tuner::tracer::nvidia
