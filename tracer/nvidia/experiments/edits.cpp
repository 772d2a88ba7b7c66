#include "tracer/nvidia/experiments/edits.hpp"

#include <algorithm>
#include <ranges>

#include "tracer/nvidia/experiments/deletion.hpp"
#include "tracer/nvidia/experiments/description.hpp"
#include "tracer/nvidia/experiments/kinds.hpp"
#include "tracer/nvidia/experiments/steering.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

bool is_queued(InstructionKind kind) {
  return is_global(kind) || is_shared(kind) || kind == InstructionKind::local ||
         kind == InstructionKind::shuffle;
}

void disable(Instruction& instruction) {
  instruction.word = instruction.word.with(field::guard, never_true);
}

/// Changed values would send warps into paths that they hardly ever took, such as a division's
/// slow path. So each forward branch that always went one way is fixed to go that way.
void fix_one_way_branches(const ControlFlow& flow, const std::vector<InstructionCounts>& rows,
                          Code& code) {
  constexpr std::uint64_t rarely = 1000;
  constexpr std::size_t call_reach = 8;
  const std::vector<bool> loop_exits = find_loop_exits(flow);
  for (std::size_t at = 0; at < code.size(); ++at) {
    const auto target = flow.jump(at);
    const std::uint64_t runs = rows[at].executions;
    if (!target || loop_exits[at] || runs == 0 || code[at].mnemonic != "BRA" ||
        !flow.falls_through(at) || code[at].reads.uniform_predicate.any()) {
      continue;
    }
    const auto is_cold = [&](std::size_t first) {
      const auto start = std::span(code).subspan(first);
      const bool calls = std::ranges::count(start.first(std::min(call_reach, start.size())),
                                            Operation::call, &Instruction::operation) != 0;
      std::uint64_t executions = 0;
      for (std::size_t each = first;
           each < rows.size() && rows[each].block_offset == rows[first].block_offset; ++each) {
        // An access counts only the executions in which its guard held.
        executions = std::max(executions, rows[each].executions);
      }
      return rows[first].has_probe && executions <= (calls ? runs / rarely : 0);
    };
    if (is_cold(at + 1) == is_cold(*target)) continue;
    if (is_cold(*target)) {
      disable(code[at]);
    } else {
      code[at].word = sass::always_taken(code[at].word);
      code[at].operands.clear();
      code[at].reads = {};
    }
  }
}

enum class Removal : std::uint8_t { impossible, in_place, deletion };

Removal remove(const SplicePlan& plan, InstructionKind kind, Instruction& instruction) {
  if (kind == InstructionKind::global_load) {
    const auto hit =
        sass::redirect_load(plan.architecture, instruction.word, {plan.cursor.address_pair});
    if (hit) {
      instruction.word = *hit;
      instruction.operands = "[RZ]";
      instruction.reads.general.reset();
      return Removal::in_place;
    }
  }
  if (is_queued(kind)) return Removal::deletion;
  if (instruction.operation == Operation::call && !calls_user_function(instruction)) {
    disable(instruction);
    return Removal::in_place;
  }
  if (kind == InstructionKind::barrier) {
    // A named barrier may have a partner that only arrives, and other warps may count on this one.
    const bool of_whole_block =
        instruction.mnemonic.starts_with("BAR.SYNC") && instruction.operands == "0x0";
    return of_whole_block ? Removal::deletion : Removal::impossible;
  }
  if (kind == InstructionKind::mma) {
    return instruction.operation == Operation::warp_mma ? Removal::deletion : Removal::impossible;
  }
  return kind <= InstructionKind::special ? Removal::deletion : Removal::impossible;
}

/// ptxas leaves out an access's scoreboard if a later access in the same queue has one. That one is
/// then disabled and not deleted, so that it still passes through the queue.
void keep_covering_accesses(const std::vector<InstructionCounts>& rows, std::vector<bool>& deleted,
                            Code& code) {
  bool read_is_open = false;
  bool write_is_open = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!is_queued(rows[at].kind)) continue;
    const bool signals_write = code[at].word.scoreboard(field::write_scoreboard).has_value();
    const bool signals_read = signals_write || code[at].word.scoreboard(field::read_scoreboard);
    if (deleted[at]) {
      if (!(read_is_open && signals_read) && !(write_is_open && signals_write)) continue;
      deleted[at] = false;
      disable(code[at]);
    }
    read_is_open = !signals_read;
    write_is_open = !signals_write && (write_is_open || code[at].writes.general.any());
  }
}

void delete_unused_addresses(const std::vector<InstructionCounts>& rows, const Code& code,
                             std::vector<bool>& deleted) {
  Code remaining = code;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (deleted[at]) remaining[at] = as_nop(code[at]);
  }
  const std::vector<bool> steers = find_steering(remaining, counted_flow(remaining));
  for (std::size_t at = 0; at < code.size(); ++at) {
    const bool computes =
        rows[at].kind == InstructionKind::integer || rows[at].kind == InstructionKind::other;
    if (computes && rows[at].steers && !steers[at] && has_short_fixed_latency(code[at])) {
      deleted[at] = true;
    }
  }
}

/// A removed division leaves a branch around its slow path, between a BSSY and a BSYNC. Those cost
/// as much as its arithmetic, so they go too.
void delete_slow_paths(const std::vector<InstructionCounts>& rows, std::vector<bool>& deleted,
                       Code& code) {
  const ControlFlow flow = counted_flow(code);
  const auto erase = [&](std::size_t at) {
    code[at] = as_nop(code[at]);
    deleted[at] = true;
  };
  bool has_lost_division = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    has_lost_division = (has_lost_division && rows[at].block_offset != rows[at].offset) ||
                        (deleted[at] && rows[at].in_division);
    const std::size_t target = flow.jump(at).value_or(0);
    if (!has_lost_division || flow.falls_through(at) || target <= at ||
        flow.predecessors(target).size() != 1) {
      continue;
    }
    const auto skipped = std::views::iota(at + 1, target);
    if (std::ranges::any_of(skipped, [&](std::size_t each) { return flow.reachable(each); })) {
      continue;
    }
    for (std::size_t each = at; each < target; ++each) erase(each);
    // Nothing diverges any more if no other branch lies between the BSSY and this BSYNC.
    if (code[target].family() != "BSYNC") continue;
    std::size_t start = at;
    while (start > 0 && flow.continues_basic_block(start - 1) &&
           code[start].operation != Operation::convergence_setup) {
      --start;
    }
    if (code[start].operation == Operation::convergence_setup &&
        target_index(code, start) == target + 1) {
      erase(start);
      erase(target);
    }
  }
}

}  // namespace

std::variant<Code, Refusal> edit_code(const Cubin& cubin, const SplicePlan& plan,
                                      const std::vector<InstructionCounts>& rows,
                                      const Experiment& experiment, Purpose purpose) {
  Code code = plan.code;
  if (experiment.edit == Edit::delay) return code;
  const ControlFlow flow = counted_flow(code);
  std::vector<bool> deleted(code.size());
  bool has_edited = false;
  for (const std::uint32_t offset : experiment.offsets) {
    const std::size_t at = offset / instruction_bytes;
    if (at >= code.size() || rows[at].steers) continue;
    const InstructionKind kind = rows[at].kind;
    if (experiment.edit == Edit::conflict_free) {
      if (kind != InstructionKind::shared_load && kind != InstructionKind::shared_store) continue;
      code[at].word = sass::at_shared_address_zero(plan.architecture, code[at].word,
                                                   kind == InstructionKind::shared_load);
      has_edited = true;
    } else if (experiment.edit == Edit::skip_loop && flow.jump(at).value_or(at + 1) <= at &&
               flow.falls_through(at)) {
      disable(code[at]);
      has_edited = true;
    } else {
      const Removal removal = remove(plan, kind, code[at]);
      deleted[at] = removal == Removal::deletion;
      has_edited = has_edited || removal != Removal::impossible;
    }
  }
  if (!has_edited) return Refusal{"addresses, loops or waits depend on all of that code"};
  fix_one_way_branches(flow, rows, code);
  keep_covering_accesses(rows, deleted, code);
  if (experiment.edit == Edit::remove_with_addresses) delete_unused_addresses(rows, code, deleted);
  if (purpose == Purpose::timing) {
    delete_slow_paths(rows, deleted, code);
    delete_instructions(cubin, plan.kernel, deleted, code);
  } else {
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (deleted[at]) code[at] = as_nop(code[at]);
    }
  }
  return code;
}

}  // namespace tuner::tracer::nvidia
