#include "tracer/nvidia/experiments/deletion.hpp"

#include <algorithm>

#include "tracer/nvidia/decode/code_references.hpp"
#include "tracer/nvidia/experiments/description.hpp"
#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// The longest that ptxas waits for an `mma.sync` without a scoreboard.
constexpr std::uint32_t warp_mma_cycles = 40;
/// Fewer NOPs than this take less time than a branch.
constexpr std::size_t shortest_jump = 6;

std::uint32_t stall_cycles_of(Word word) {
  return static_cast<std::uint32_t>(word.get(field::stall_cycles));
}

/// After this many cycles, no later instruction can depend on this one's timing.
std::uint32_t settling_cycles(const Instruction& instruction) {
  if (instruction.operation == Operation::warp_mma) return warp_mma_cycles;
  const Registers& writes = instruction.writes;
  const bool is_short = writes.predicate.none() && writes.uniform.none() &&
                        writes.uniform_predicate.none() && !instruction.mnemonic.starts_with('D');
  return is_short ? Latencies{}.math_to_store : Latencies::longest;
}

Instruction filler(const Instruction& neighbour, const char* mnemonic, Word word) {
  Instruction made;
  made.word = word;
  made.mnemonic = mnemonic;
  made.operation = classify(mnemonic);
  made.sm_version = neighbour.sm_version;
  return made;
}

void drop_reuse(Word& word) {
  if (word.get(field::keep_issuing) != 0) word = word.with(field::reuse, 0);
}

/// Rewrites a run of instructions that may all move. Between two that are kept, either the original
/// number of cycles passes, or enough for all earlier instructions to settle.
class Compactor {
 public:
  Compactor(const Instruction& neighbour, std::uint32_t unsettled_cycles)
      : neighbour_(neighbour), unsettled_cycles_(unsettled_cycles) {}

  void skip(const Instruction& instruction) {
    gap_cycles_ += stall_cycles_of(instruction.word);
    waits_ |= instruction.word.get(field::wait_mask);
    ++skipped_;
  }

  void keep(Instruction instruction) {
    pause();
    drop_reuse(instruction.word);
    unsettled_cycles_ = std::max(unsettled_cycles_, settling_cycles(instruction));
    pass(stall_cycles_of(instruction.word));
    append(std::move(instruction));
  }

  Code finish(std::size_t first, std::size_t end) && {
    const bool ends_in_gap = skipped_ > 0;
    // The last word of a gap is kept back, to carry the gap's waits.
    if (ends_in_gap) --skipped_;
    pause();
    const std::size_t at = first + code_.size();
    if (at < end) {
      Instruction last = end - at >= shortest_jump ? filler(neighbour_, "BRA", sass::branch())
                                                   : filler(neighbour_, "NOP", sass::nop());
      if (last.operation == Operation::branch) last.word = retargeted(last, at, end);
      if (owed_cycles_ > stall_cycles_of(last.word)) {
        last.word = sass::stall(last.word, owed_cycles_);
      }
      append(std::move(last));
    }
    code_.resize(end - first, filler(neighbour_, "NOP", sass::nop()));
    return std::move(code_);
  }

 private:
  void pass(std::uint32_t cycles) { unsettled_cycles_ -= std::min(unsettled_cycles_, cycles); }

  void append(Instruction instruction) {
    Word& word = instruction.word;
    word = word.with(field::wait_mask, word.get(field::wait_mask) | std::exchange(waits_, 0));
    code_.push_back(std::move(instruction));
  }

  void pause() {
    owed_cycles_ = std::min(std::exchange(gap_cycles_, 0), unsettled_cycles_);
    pass(owed_cycles_);
    // A stall of 0 drains the pipeline, and must stay.
    if (owed_cycles_ > 0 && !code_.empty() && stall_cycles_of(code_.back().word) != 0) {
      Word& word = code_.back().word;
      const std::uint32_t more = std::min(owed_cycles_, Latencies::longest - stall_cycles_of(word));
      word = sass::stall(word, stall_cycles_of(word) + more);
      owed_cycles_ -= more;
    }
    for (std::size_t room = std::exchange(skipped_, 0); owed_cycles_ > 0 && room > 0; --room) {
      const std::uint32_t cycles = std::min(owed_cycles_, Latencies::longest);
      code_.push_back(filler(neighbour_, "NOP", sass::stall(sass::nop(), cycles)));
      owed_cycles_ -= cycles;
    }
  }

  const Instruction& neighbour_;
  Code code_;
  std::uint32_t unsettled_cycles_;
  std::uint32_t gap_cycles_ = 0;
  std::uint32_t owed_cycles_ = 0;
  std::size_t skipped_ = 0;
  std::uint64_t waits_ = 0;
};

/// Those that a table or another instruction refers to, and those that lead up to a call.
std::vector<bool> find_pinned(const Cubin& cubin, const Kernel& kernel, const Code& code) {
  std::vector<bool> pinned(code.size());
  const CodePointers outside = find_code_pointers(cubin.elf(), kernel, uses_function_table(code));
  for (const CodePointer& pointer : outside.pointers) {
    const std::size_t at = pointer.offset / instruction_bytes;
    if (at < code.size() && pointer.kind != CodePointer::Kind::boundary) pinned[at] = true;
  }
  for (const CodeReference& reference : find_code_references(code, outside.pointers).references) {
    const bool is_return_address = reference.form != CodeReference::Form::distance;
    const std::size_t end = is_return_address ? reference.target : 0;
    pinned[reference.holder] = true;
    for (std::size_t at = reference.holder; at < std::min(end, code.size()); ++at) {
      pinned[at] = true;
    }
  }
  bool in_collective = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Operation operation = code[at].operation;
    if (operation == Operation::collective_begin) in_collective = true;
    if (in_collective || operation == Operation::exit || operation == Operation::return_from_call ||
        operation == Operation::call || operation == Operation::set_register_ceiling ||
        code[at].family() == "BSYNC") {
      pinned[at] = true;
    }
    if (operation == Operation::collective_end) in_collective = false;
  }
  return pinned;
}

}  // namespace

Instruction as_nop(const Instruction& instruction) {
  const Word word = sass::stall(sass::nop(), std::max(stall_cycles_of(instruction.word), 1U));
  return filler(instruction, "NOP",
                word.with(field::wait_mask, instruction.word.get(field::wait_mask)));
}

void delete_instructions(const Cubin& cubin, const Kernel& kernel, const std::vector<bool>& deleted,
                         Code& code) {
  const std::vector<bool> pinned = find_pinned(cubin, kernel, code);
  const ControlFlow flow = counted_flow(code);
  const bool has_warp_mma =
      std::ranges::count(code, Operation::warp_mma, &Instruction::operation) != 0;
  for (std::size_t first = 0; first < code.size(); ++first) {
    if (!deleted[first]) continue;
    if (pinned[first]) {
      code[first] = as_nop(code[first]);
      continue;
    }
    Compactor compactor(code[first], has_warp_mma ? warp_mma_cycles : Latencies::longest);
    std::size_t end = first;
    for (;
         end < code.size() && !pinned[end] && (end == first || flow.continues_basic_block(end - 1));
         ++end) {
      if (deleted[end]) {
        compactor.skip(code[end]);
      } else {
        compactor.keep(code[end]);
      }
    }
    if (first > 0) drop_reuse(code[first - 1].word);
    std::ranges::move(std::move(compactor).finish(first, end),
                      code.begin() + static_cast<std::ptrdiff_t>(first));
    first = end - 1;
  }
}

}  // namespace tuner::tracer::nvidia
