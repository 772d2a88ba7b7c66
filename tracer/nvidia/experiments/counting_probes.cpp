#include "tracer/nvidia/experiments/counting_probes.hpp"

#include <algorithm>
#include <bit>

#include "tracer/metrics/scratch.hpp"
#include "tracer/nvidia/experiments/kinds.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

using namespace sass;

/// A counter has a word for each lane, so that a warp's atomic is coalesced, and several copies,
/// so that not all SMs contend for one line.
constexpr std::uint32_t copies = 8;
constexpr std::uint32_t copy_bytes = 4 * lanes_in_warp;
constexpr std::uint32_t counter_bytes = copies * copy_bytes;
constexpr std::uint32_t bank_row_bytes = 128;

/// All but the first count the lanes that repeat what a lower lane of the warp has.
enum class Counter : std::uint8_t { lanes, executions, addresses, wavefronts, sectors };

constexpr std::uint32_t counters_of_block = 2;
constexpr std::uint32_t counters_of_access = 5;

/// Before sm_90, an address in shared memory may be scaled: `[R2.X4+0x10]`.
std::uint32_t address_scale(const Instruction& instruction) {
  for (const std::uint32_t scale : {4U, 8U, 16U}) {
    if (instruction.operands.find(".X" + std::to_string(scale)) != std::string::npos) return scale;
  }
  return 1;
}

scratch::SectorMap map_for(Direction direction) {
  if (direction == Direction::atomic) return scratch::atomic_map;
  return direction == Direction::load ? scratch::read_map : scratch::written_map;
}

class CounterWriter {
 public:
  /// Returns nothing if too few registers are dead.
  static std::optional<std::vector<Word>> write(const SplicePlan& plan,
                                                const CountingProbes::Probe& probe) {
    const Instruction& instruction = plan.code[probe.instruction];
    CounterWriter writer(plan, probe.is_access ? instruction.word.get(field::guard) : always_true);
    RegisterSet taken = plan.use[probe.instruction].busy;
    for (Register* wanted : {&writer.place_, &writer.lower_, &writer.value_, &writer.key_}) {
      if (wanted == &writer.key_ && !probe.is_access) break;
      const auto free = find_free(taken, 1);
      if (!free) return std::nullopt;
      taken.set(*free);
      *wanted = {*free};
    }
    writer.count_lanes(probe.first_counter);
    if (probe.is_access) {
      writer.count_addresses(instruction);
      // A load may still be writing the address registers.
      Word& first = writer.words_.front();
      first = first.with(field::wait_mask, instruction.word.get(field::wait_mask));
    }
    return std::move(writer.words_);
  }

 private:
  CounterWriter(const SplicePlan& plan, std::uint64_t guard) : plan_(plan), guard_(guard) {}

  void emit(std::initializer_list<Word> words) { words_.insert(words_.end(), words); }

  static Word keep_bits(Register of, std::uint32_t mask) { return replace_bits(of, ~mask, zero); }

  void add_value_to(Counter counter) {
    const Store what{.value = value_,
                     .offset_bytes = static_cast<std::uint32_t>(counter) * counter_bytes};
    emit({atomic_add(plan_.architecture, {plan_.cursor.address_pair}, place_, what)
              .with(field::guard, guard_)});
  }

  /// Leaves in `lower_` the lanes below this one that run the instruction.
  void count_lanes(std::uint32_t first_counter) {
    emit({read_special(place_, Special::lane), read_special(value_, Special::sm),
          read_special(lower_, Special::lower_lanes), multiply_add(place_, place_, 4, zero),
          keep_bits(value_, copies - 1), multiply_add(place_, value_, copy_bytes, place_),
          add(place_, scratch::counters_offset_bytes + first_counter * counter_bytes),
          stall(vote(value_, guard_), Latencies::longest), bitwise_and(lower_, value_),
          move(value_, 1)});
    add_value_to(Counter::lanes);
    emit({minimum(value_, lower_, 1)});
    add_value_to(Counter::executions);
  }

  /// Leaves 1 in `value_` if a lower lane has the same key, and otherwise 0.
  void count_repeats(Register key, Counter counter) {
    emit({match(value_, key), bitwise_and(value_, lower_), minimum(value_, value_, 1)});
    add_value_to(counter);
  }

  void count_addresses(const Instruction& instruction) {
    const Register address{static_cast<std::uint32_t>(instruction.word.get(field::source_a))};
    if (const auto access = memory_access(instruction)) {
      count_sectors(*access);
    } else if (is_shared(kind_of(instruction))) {
      emit({multiply_add(key_, address, address_scale(instruction), zero)});
      count_bank_passes(std::max(lane_bytes_of(instruction), 4U));
    } else {
      // Local memory interleaves the lanes, so each distinct address is a line of its own.
      count_repeats(address, Counter::addresses);
      count_repeats(address, Counter::wavefronts);
    }
  }

  /// Only the low half of the address is used, which is all that a sector map covers.
  void count_sectors(const MemoryAccess& access) {
    emit({move(key_, static_cast<std::uint32_t>(access.shape.offset_bytes))});
    if (access.shape.lane_words > 0) emit({multiply_add(key_, {access.lane_register}, 1, key_)});
    if (!access.uniform_registers.empty()) {
      emit({move(value_, Uniform{access.uniform_registers.front()}),
            multiply_add(key_, value_, 1, key_)});
    }
    count_repeats(key_, Counter::addresses);
    emit({shift_right(value_, key_, 7)});
    count_repeats(value_, Counter::wavefronts);
    emit({shift_right(key_, key_, 5)});
    count_repeats(key_, Counter::sectors);

    const scratch::SectorMap map = map_for(access.shape.direction);
    emit({keep_bits(key_, map.bytes - 1), add(key_, map.offset_bytes), move(value_, 1),
          store_byte(plan_.architecture, {plan_.cursor.address_pair}, key_, value_)
              .with(field::guard, guard_)});
  }

  /// The lanes are served in groups of 128 bytes. A group takes as many passes as its fullest bank
  /// has distinct addresses. So each distinct address is ranked within its group and bank, and the
  /// distinct pairs of group and rank are the passes. The key's low two bits hold the group.
  void count_bank_passes(std::uint32_t lane_bytes) {
    emit({keep_bits(key_, ~(lane_bytes - 1))});
    if (lane_bytes > 4) {
      const auto shift = static_cast<std::uint32_t>(std::countr_zero(bank_row_bytes / lane_bytes));
      emit({read_special(value_, Special::lane), shift_right(value_, value_, shift),
            multiply_add(key_, value_, 1, key_)});
    }
    count_repeats(key_, Counter::addresses);
    // A lane that repeats an address matches no ranked lane, and sees no lower lane from here on.
    emit({keep_bits(key_, bank_row_bytes - 1), multiply_add(key_, value_, bank_row_bytes, key_),
          add(value_, ~0U), bitwise_and(lower_, value_)});
    emit({match(value_, key_), bitwise_and(value_, lower_), count_bits(value_, value_),
          keep_bits(key_, 3), multiply_add(key_, value_, 4, key_)});
    count_repeats(key_, Counter::wavefronts);
  }

  const SplicePlan& plan_;
  std::uint64_t guard_;
  Register place_{};
  Register lower_{};
  Register value_{};
  Register key_{};
  std::vector<Word> words_;
};

bool try_to_add(const SplicePlan& plan, std::size_t at, bool is_access, CountingProbes& all) {
  const CountingProbes::Probe probe{at, is_access, all.counters};
  const std::uint32_t counters = is_access ? counters_of_access : counters_of_block;
  if ((all.counters + counters) * counter_bytes > scratch::most_counter_bytes) return false;
  const auto words = CounterWriter::write(plan, probe);
  if (!words) return false;
  std::vector<Word>& inserted = all.insertions[{at, Site::Arrivals::all}];
  inserted.insert(inserted.end(), words->begin(), words->end());
  all.probes.push_back(probe);
  all.counters += counters;
  return true;
}

void add_if_access(const SplicePlan& plan, std::size_t at, const InstructionCounts& row,
                   CountingProbes& all) {
  if (row.lane_bytes == 0 || plan.code[at].word.get(field::guard) == never_true) return;
  if (!try_to_add(plan, at, true, all)) ++all.left_out;
}

std::uint64_t sum_counter(std::span<const std::uint32_t> words, const Code& code,
                          const CountingProbes::Probe& probe, Counter counter) {
  const std::size_t index = probe.first_counter + static_cast<std::size_t>(counter);
  const auto own = words.subspan(index * counter_bytes / 4, counter_bytes / 4);
  const std::uint32_t lanes =
      probe.is_access ? addressing_lanes(code[probe.instruction]) : lanes_in_warp;
  std::uint64_t total = 0;
  for (std::size_t word = 0; word < own.size(); ++word) {
    if (word % lanes_in_warp < lanes) total += own[word];
  }
  return total;
}

}  // namespace

std::size_t CountingProbes::words() const { return std::size_t{counters} * counter_bytes / 4; }

CountingProbes write_counting_probes(const SplicePlan& plan, const ControlFlow& flow,
                                     const std::vector<InstructionCounts>& rows, Counted counted) {
  CountingProbes all;
  bool in_collective = false;
  bool block_waits = false;
  for (std::size_t at = 0; at < plan.code.size(); ++at) {
    const Instruction& instruction = plan.code[at];
    if (rows[at].block_offset == rows[at].offset) {
      if (block_waits) ++all.left_out;
      block_waits = flow.reachable(at) && !in_collective;
    }
    if (flow.reachable(at) && !in_collective) {
      if (block_waits) block_waits = !try_to_add(plan, at, false, all);
      if (calls_user_function(instruction) && flow.falls_through(at)) ++all.left_out;
      if (counted == Counted::blocks_and_accesses) add_if_access(plan, at, rows[at], all);
    }
    if (instruction.operation == Operation::collective_begin) in_collective = true;
    if (instruction.operation == Operation::collective_end) in_collective = false;
  }
  return all;
}

void read_counters(const CountingProbes& probes, std::span<const std::uint32_t> words,
                   const Code& code, std::vector<InstructionCounts>& rows) {
  const auto sum = [&](const CountingProbes::Probe& probe, Counter counter) {
    return sum_counter(words, code, probe, counter);
  };
  for (const CountingProbes::Probe& probe : probes.probes) {
    if (probe.is_access) continue;
    const std::uint32_t block = rows[probe.instruction].block_offset;
    const std::uint64_t lanes = sum(probe, Counter::lanes);
    const std::uint64_t executions = lanes - sum(probe, Counter::executions);
    for (std::size_t at = block / instruction_bytes;
         at < rows.size() && rows[at].block_offset == block; ++at) {
      const bool never_runs = rows[at].kind >= InstructionKind::global_load &&
                              code[at].word.get(field::guard) == never_true;
      rows[at].has_probe = true;
      rows[at].lanes = never_runs ? 0 : lanes;
      rows[at].executions = never_runs ? 0 : executions;
    }
  }
  for (const CountingProbes::Probe& probe : probes.probes) {
    if (!probe.is_access) continue;
    InstructionCounts& row = rows[probe.instruction];
    row.lanes = sum(probe, Counter::lanes);
    row.executions = row.lanes - sum(probe, Counter::executions);
    row.addresses = row.lanes - sum(probe, Counter::addresses);
    row.wavefronts =
        (is_shared(row.kind) ? row.addresses : row.lanes) - sum(probe, Counter::wavefronts);
    if (is_global(row.kind)) row.sectors = row.lanes - sum(probe, Counter::sectors);
  }
}

}  // namespace tuner::tracer::nvidia
