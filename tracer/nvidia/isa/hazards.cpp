#include "tracer/nvidia/isa/hazards.hpp"

namespace tuner::tracer::nvidia {

std::uint32_t cycles_needed(const Instruction& first, const Instruction& second,
                            const Latencies& latency) {
  if (second.operation == Operation::set_register_ceiling) return latency.math_to_register_ceiling;
  if (first.operation == Operation::tensor_begin && second.mnemonic == "S2R") {
    return latency.tensor_fence_to_special;
  }
  if (first.operation == Operation::barrier_wait &&
      (second.operation == Operation::global_store || second.mnemonic == "LDS")) {
    return latency.barrier_to_memory;
  }
  if (first.word.scoreboard(field::write_scoreboard)) return 0;

  if ((first.writes.predicate & second.reads.predicate).any()) return latency.predicate_to_guard;
  if ((first.writes.uniform & second.reads.uniform).any()) {
    if (first.family() == "R2UR") return latency.register_to_uniform;
    if (first.family() == "UMOV" || first.family() == "ULDC") {
      return latency.uniform_constant_to_math;
    }
    return second.writes.uniform.any() ? latency.uniform_to_uniform : latency.uniform_to_store;
  }
  if ((first.writes.general & second.reads.general).none()) return 0;
  const bool is_queued = second.operation == Operation::global_store ||
                         second.mnemonic == "MATCH" || second.mnemonic == "POPC";
  return is_queued ? latency.math_to_store : latency.math_to_math;
}

LateUse late_use(const Instruction& probe, const Architecture& chip) {
  if (probe.operation == Operation::global_store) return LateUse::reads;
  const bool slow = probe.mnemonic == "S2R" || probe.mnemonic == "LDC" ||
                    probe.mnemonic == "MATCH" || probe.mnemonic == "POPC" ||
                    (probe.mnemonic == "R2UR" && chip.uniform_move_is_slow);
  return slow ? LateUse::writes : LateUse::none;
}

bool overlap(const Registers& first, const Registers& second) {
  return (first.general & second.general).any() || (first.uniform & second.uniform).any();
}

}  // namespace tuner::tracer::nvidia
