#include "tracer/splice/probes.hpp"

#include <algorithm>
#include <cassert>
#include <cstddef>

#include "tracer/isa/nvidia/encoder.hpp"

namespace tuner::tracer {
namespace {

using namespace sass;

/// The uniform pipe takes one instruction every other cycle.
constexpr std::uint32_t uniform_issue_cycles = 2;

class ProbeWriter {
 public:
  ProbeWriter(const SplicePlan& plan, const RingLayout& rings)
      : plan_(plan),
        rings_(rings),
        latency_(plan.architecture.latencies),
        address_{plan.state.address_pair},
        bytes_written_{plan.state.bytes_written},
        sm_{plan.state.sm},
        scoreboard_(plan.state.scoreboard) {}

  Insertions write() {
    start_up();
    finish_barriers();
    std::uint32_t tag = 0;
    for (const RecordPlan& record : plan_.records) write(record, ++tag);
    for (const RecordPlan& record : plan_.records) {
      if (record.release) insertions_[*record.release].push_back(wait_for(nop(), scoreboard_));
    }
    for (auto& [site, words] : insertions_) keep_clear_of_ceiling_change(site, words.back());
    return std::move(insertions_);
  }

 private:
  Word signalling(Word word, Field kind) const {
    return stall(word.with(kind, scoreboard_), latency_.scoreboard_to_wait);
  }

  /// Points the address at the warp's own ring. Warps beyond the last ring share that one.
  void start_up() {
    std::vector<Word>& words = insertions_[{0, Site::Arrivals::from_above}];
    const Register index{0};
    const Register y{1};
    const Register x{2};
    const Register warp_in_block{3};
    const auto math = [&](Word word) { words.push_back(stall(word, latency_.math_to_math)); };
    const auto flatten = [&](Special x_id, Special y_id, Special z_id, std::uint32_t sizes) {
      for (const Word word :
           {read_special(index, z_id), read_special(y, y_id), read_special(x, x_id)}) {
        words.push_back(signalling(word, field::write_scoreboard));
      }
      words.push_back(stall(load_constant(address_, sizes + 4), uniform_issue_cycles));
      words.push_back(
          stall(load_constant(bytes_written_, sizes), latency_.uniform_constant_to_math));
      math(wait_for(multiply_add(index, index, address_, y), scoreboard_));
      math(multiply_add(index, index, bytes_written_, x));
    };

    words.push_back(signalling(read_special(sm_, Special::sm), field::write_scoreboard));
    flatten(Special::thread_x, Special::thread_y, Special::thread_z,
            plan_.architecture.block_size_constant);
    math(shift_right(warp_in_block, index, 5));
    flatten(Special::block_x, Special::block_y, Special::block_z,
            plan_.architecture.grid_size_constant);
    math(multiply_add(index, index, rings_.warps_per_block, warp_in_block));
    words.push_back(minimum(index, index, rings_.warps - 1));
    words.push_back(move(Register{2}, static_cast<std::uint32_t>(rings_.address)));
    math(move(Register{3}, static_cast<std::uint32_t>(rings_.address >> 32)));
    math(multiply_add_wide(Register{0}, index, rings_.ring_bytes, Register{2}));
    words.push_back(stall(move(bytes_written_, sizeof(Record)), uniform_issue_cycles));
    words.push_back(stall(move(address_, Register{0}), uniform_issue_cycles));
    words.push_back(
        stall(move(Uniform{address_.number + 1}, Register{1}), latency_.register_to_uniform));
  }

  /// A clock read straight after BAR.SYNC.DEFER_BLOCKING slips past the barrier: on an H100, a wait
  /// of 20,000 cycles read as 12. Behind a memory instruction, even an idle one, it reads true.
  void finish_barriers() {
    for (const RecordPlan& record : plan_.records) {
      for (const Site site : record.sites) {
        const std::size_t at = site.instruction;
        if (at > 0 && plan_.code[at - 1].operation == Operation::barrier_wait) {
          insertions_[site] = {stall(nop(), latency_.barrier_to_memory), idle_shared_load()};
        }
      }
    }
  }

  void write(const RecordPlan& record, std::uint32_t tag) {
    const auto holder = [&](std::uint32_t word) {
      return Register{record.first_register + (record.wide ? word : 0)};
    };
    const Site first = record.sites.front();
    const bool exits = first.arrivals == Site::Arrivals::exiting;
    // Without four registers, each word is stored before the next takes its place.
    const auto store_alone = [&](std::uint32_t word) {
      if (!record.wide) add_store(first, store_32(address_, word * 4, holder(word)));
    };
    const auto add_word = [&](std::uint32_t word, Word producer) {
      add_instruction(first, record.wide ? producer : wait_for(producer, scoreboard_));
      store_alone(word);
    };

    // The previous record's store may still be reading these registers and the address.
    add_instruction(first, wait_for(read_clock(holder(0)), scoreboard_));
    const std::uint32_t slot_bits = rings_.ring_bytes - 1;
    const Word aim =
        exits ? clear_bits(address_, slot_bits) : replace_bits(address_, slot_bits, bytes_written_);
    cycles_since_address_ = 0;
    add_instruction(first, stall(aim, uniform_issue_cycles));
    if (!exits) add_instruction(first, add(bytes_written_, sizeof(Record)));
    store_alone(0);
    if (exits) {
      add_word(Record::exit_bytes_written,
               move(holder(Record::exit_bytes_written), bytes_written_));
      add_word(Record::exit_sm, move(holder(Record::exit_sm), sm_));
    }
    constexpr std::uint32_t tag_word = offsetof(Record, tag) / 4;
    add_word(tag_word, move(holder(tag_word), tag));
    for (std::uint32_t word = 1; word < record.sites.size(); ++word) {
      add_instruction(record.sites[word], read_clock(holder(word)));
    }
    if (!record.wide) return;
    if (record.store == record.sites.back()) {
      add_store(record.store, store_128(address_, holder(0)));
    } else {
      assert(cycles_since_address_ + latency_.math_to_store >= latency_.uniform_to_store);
      add_instruction(record.store,
                      signalling(store_128(address_, holder(0)), field::read_scoreboard));
    }
  }

  void add_instruction(Site site, Word word) {
    insertions_[site].push_back(word);
    cycles_since_address_ += static_cast<std::uint32_t>(word.get(field::stall_cycles));
  }

  /// Stalls the instruction before it until the data and the address are ready.
  void add_store(Site site, Word store) {
    const Word last = insertions_[site].back();
    insertions_[site].pop_back();
    cycles_since_address_ -= static_cast<std::uint32_t>(last.get(field::stall_cycles));
    const std::uint32_t for_address =
        latency_.uniform_to_store - std::min(cycles_since_address_, latency_.uniform_to_store);
    add_instruction(site, stall(last, std::max(latency_.math_to_store, for_address)));

    if (site.arrivals == Site::Arrivals::exiting) {
      // The EXIT's waits come along, since one of them may be for its guard.
      const Word exit = plan_.code[site.instruction].word;
      store = store.with(field::guard, exit.get(field::guard))
                  .with(field::wait_mask, exit.get(field::wait_mask));
    }
    add_instruction(site, signalling(store, field::read_scoreboard));
  }

  void keep_clear_of_ceiling_change(Site site, Word& last) const {
    const std::uint32_t cycles = latency_.math_to_register_ceiling;
    const std::size_t end = std::min(plan_.code.size(), site.instruction + cycles);
    for (std::size_t at = site.instruction; at < end; ++at) {
      if (plan_.code[at].operation == Operation::set_register_ceiling &&
          last.get(field::stall_cycles) < cycles) {
        last = stall(last, cycles);
      }
    }
  }

  const SplicePlan& plan_;
  const RingLayout& rings_;
  Latencies latency_;
  Uniform address_;
  Uniform bytes_written_;
  Uniform sm_;
  std::uint32_t scoreboard_;
  std::uint32_t cycles_since_address_ = 0;  ///< Counting only the current record's instructions.
  Insertions insertions_;
};

}  // namespace

Insertions write_probes(const SplicePlan& plan, const RingLayout& rings) {
  return ProbeWriter(plan, rings).write();
}

}  // namespace tuner::tracer
