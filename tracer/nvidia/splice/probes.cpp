#include "tracer/nvidia/splice/probes.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <span>

#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

using namespace sass;

/// Writes one of a record's words to the register that it is given.
using Source = std::function<Word(Register)>;

Source timer(Special which) {
  return [which](Register to) { return read_timer(to, which); };
}

class ProbeWriter {
 public:
  ProbeWriter(const SplicePlan& plan, const RingLayout& rings)
      : plan_(plan),
        chip_(plan.architecture),
        cursor_(plan.cursor),
        rings_(rings),
        kind_(plan.table.kind) {}

  Insertions write() {
    start_up();
    for (const SitePlan& site :
         std::span(plan_.sites).subspan(kind_ == ProbeKind::diagnostic ? 0 : 1)) {
      write(site);
    }
    return std::move(insertions_);
  }

 private:
  void add(Word word) { insertions_[site_].push_back(word); }

  /// Guards the instruction with `lanes_`. At an exit, only the exiting lanes run it.
  void add_in_lanes(Word word) { add(word.with(field::guard, lanes_)); }

  /// Initialises the cursor to point at the warp's own ring.
  void start_up() {
    site_ = {0, Site::Arrivals::from_above};
    const Register index{0};
    const Register warp{1};
    if (kind_ != ProbeKind::diagnostic && cursor_.entry_clock) {
      read_entry_timers();
      keep(*cursor_.entry_clock, Register{2});
      keep(cursor_.entry_time, Register{3});
    }
    flatten(index, Special::block_x, rings_.shape.grid);
    if (rings_.sample) find_ring_row(index, *rings_.sample);
    flatten(warp, Special::thread_x, rings_.shape.block);
    add(shift_right(warp, warp, std::bit_width(lanes_in_warp - 1)));
    add(multiply_add(index, index, rings_.shape.warps_per_block(), warp));
    add(minimum(index, index, rings_.rings));
    if (!cursor_.uniform) {
      add(read_special(warp, Special::lane));
      add(multiply_add(index, warp, rings_.rings, index));
      add(minimum(index, index, rings_.rings));
    }
    add(move(Register{2}, static_cast<std::uint32_t>(rings_.address)));
    add(move(Register{3}, static_cast<std::uint32_t>(rings_.address >> 32)));
    add(multiply_add_wide(index, index, rings_.ring_bytes, Register{2}));
    add(cursor_.uniform ? move(Uniform{cursor_.bytes_written}, slot_bytes(kind_))
                        : move(Register{cursor_.bytes_written}, slot_bytes(kind_)));
    keep(cursor_.address_pair, Register{0});
    keep(cursor_.address_pair + 1, Register{1});
    if (kind_ != ProbeKind::diagnostic && !cursor_.entry_clock) {
      read_entry_timers();
      store(Piece{record_word::entry_clock, {2, 2}});
    }
  }

  void read_entry_timers() {
    add(read_timer(Register{2}, Special::clock));
    add(read_timer(Register{3}, Special::global_time_low));
  }

  /// Computes `BlockSample::ring_row`, in place.
  void find_ring_row(Register block, const BlockSample& sample) {
    if (sample.last_block > 0) {
      add(move(Register{2}, sample.last_block));
      add(multiply_add(block, block, minus_one, Register{2}));
    }
    add(multiply_high(Register{3}, block, sample.rate));
    add(minimum(block, block, sample.watched_blocks));
    add(multiply_add(block, block, 1, Register{3}));
  }

  /// Copies `from` into the cursor's register `number`.
  void keep(std::uint32_t number, Register from) {
    add(cursor_.uniform ? move(chip_, Uniform{number}, from) : move(Register{number}, from));
  }

  Source kept(std::uint32_t number) const {
    return [number, uniform = cursor_.uniform](Register to) {
      return uniform ? move(to, Uniform{number}) : move(to, Register{number});
    };
  }

  /// Computes a linear block or thread index. An axis of length 1 needs no instructions.
  void flatten(Register to, Special x, const std::array<std::uint32_t, 3>& sizes) {
    add(read_special(to, x));
    std::uint32_t stride = sizes[0];
    for (std::uint8_t axis = 1; axis < 3; stride *= sizes.at(axis++)) {
      if (sizes.at(axis) == 1) continue;
      const Register part{axis + 1U};
      add(read_special(part, static_cast<Special>(static_cast<std::uint8_t>(x) + axis)));
      add(multiply_add(to, part, stride, to));
    }
  }

  void write(const SitePlan& site) {
    site_ = site.site;
    const Word next = plan_.code[site_.instruction].word;
    const bool exits = site_.arrivals == Site::Arrivals::exiting;
    lanes_ = exits ? next.get(field::guard) : always_true;
    if (slips_past_barrier()) add(idle_shared_load());
    if (kind_ == ProbeKind::diagnostic && site.flush) {
      write_diagnostic_tag(Register{site.stamp_register}, site.flush->tag);
      return;
    }
    for (const ValueCapture& value : site.values) write(value, Register{site.stamp_register});
    // Wait on the next instruction's scoreboards: an access is timed at its issue, and an exit's
    // guard may still be in flight.
    const bool waits_along = exits || kind_ == ProbeKind::memory;
    add_in_lanes(read_timer(Register{site.stamp_register}, Special::clock)
                     .with(field::wait_mask, waits_along ? next.get(field::wait_mask) : 0));
    if (site.flush) write(*site.flush, site.stamp_register, exits);
  }

  void write(const Flush& flush, std::uint32_t stamp_register, bool exits) {
    site_ = flush.prepare;
    if (flush.predicate) add(elect(chip_, *flush.predicate));
    select_slot(exits);
    std::span pieces = flush.pieces;
    const Register tag{pieces.front().registers.first};
    if (tag.number == stamp_register) {
      store(pieces.back());
      pieces = pieces.first(1);
    }
    add_in_lanes(move(tag, flush.tag));
    site_ = flush.store;
    lanes_ = flush.predicate.value_or(lanes_);
    for (const Piece& piece : pieces) store(piece);
    if (flush.scratch.empty()) return;
    scratch_ = flush.scratch;
    if (flush.captures) {
      capture();
    } else {
      describe_warp();
    }
  }

  /// The record's words pass through the register that then gets the site's timestamp.
  void write(const ValueCapture& value, Register carrier) {
    // The kernel's own stalls cover only the instructions that it expects to read the register.
    add(stall(nop(), Latencies::longest).with(field::wait_mask, value.scoreboards));
    select_slot(false);
    const std::array words{move(carrier, value.tag), read_timer(carrier, Special::clock),
                           value.name.is_uniform ? move(carrier, Uniform{value.name.number})
                                                 : move(carrier, Register{value.name.number})};
    static_assert(record_word::first_stamp == 1 && record_word::value == 2);
    for (std::uint32_t word = 0; word < words.size(); ++word) {
      add(words.at(word));
      store(Piece{word, {carrier.number, 1}});
    }
  }

  bool slips_past_barrier() const {
    const std::size_t first =
        site_.instruction - std::min(site_.instruction, shortest_phase_instructions - 1);
    for (std::size_t at = site_.instruction; at-- > first;) {
      if (defers_blocking(plan_.code[at])) return true;
      if (ends_deferred_wait(plan_.code[at]) || plan_.code[at].operation != Operation::other) break;
    }
    return false;
  }

  /// Points the cursor at a slot. Only the slot bits change, so no store can leave the ring.
  void select_slot(bool at_exit) {
    const std::uint32_t slot_bits = rings_.ring_bytes - slot_bytes(kind_);
    if (cursor_.uniform) {
      const Uniform count{at_exit ? chip_.zero_uniform : cursor_.bytes_written};
      add(replace_bits(Uniform{cursor_.address_pair}, slot_bits, count));
      if (!at_exit) add(sass::add(chip_, count, slot_bytes(kind_)));
    } else {
      const Register count = at_exit ? zero : Register{cursor_.bytes_written};
      add(replace_bits(Register{cursor_.address_pair}, slot_bits, count));
      if (!at_exit) add(sass::add(count, slot_bytes(kind_)));
    }
  }

  void store(const Piece& piece, Register lane_offset = zero) {
    store(Store{{piece.registers.first}, piece.registers.count, piece.first_word * 4}, lane_offset);
  }

  void store(const Store& what, Register lane_offset) {
    add_in_lanes(cursor_.uniform
                     ? sass::store(chip_, Uniform{cursor_.address_pair}, lane_offset, what)
                     : sass::store(chip_, Register{cursor_.address_pair}, what));
  }

  /// The scratch runs alternate, so that one is filled while a store still reads the other.
  RegisterRun next_scratch() {
    std::ranges::rotate(scratch_, scratch_.begin() + 1);
    return scratch_.back();
  }

  void store_words(std::uint32_t first_word, std::span<const Source> sources) {
    while (!sources.empty()) {
      RegisterRun run = next_scratch();
      const auto count = std::min(run.count, static_cast<std::uint32_t>(sources.size()));
      // Fill the words in reverse, so that the slow sources, which are listed last, start first.
      for (std::uint32_t word = count; word-- > 0;) {
        add_in_lanes(sources[word](Register{run.first + word}));
      }
      run.count = std::bit_ceil(count);
      store(Piece{first_word, run});
      first_word += count;
      sources = sources.subspan(count);
    }
  }

  void describe_warp() {
    std::vector<Source> sources{timer(Special::global_time_low), timer(Special::global_time_high),
                                kept(cursor_.bytes_written),
                                [](Register to) { return read_special(to, Special::sm); }};
    if (cursor_.entry_clock) {
      sources.insert(sources.end(), {kept(*cursor_.entry_clock), kept(cursor_.entry_time)});
    }
    store_words(record_word::global_time, sources);
    if (kind_ == ProbeKind::memory && chip_.parameters_address_constant != 0) {
      sources = {[&](Register to) { return load_constant(to, chip_.parameters_address_constant); }};
      store_words(record_word::parameters_address, sources);
    }
  }

  /// One register is both the stored value and the lane's offset. The store's immediate offset
  /// subtracts the tag from the address.
  void write_diagnostic_tag(Register holder, std::uint32_t tag) {
    const std::uint32_t shifted = tag << diagnostic_tag_shift;
    // An invalid access faults late, so the fence keeps the warp from reporting a site beyond it.
    add(memory_fence());
    const std::uint64_t waits = plan_.code[site_.instruction].word.get(field::wait_mask);
    add_in_lanes(read_special(holder, Special::lane)
                     .with(field::wait_mask, lanes_ == always_true ? 0 : waits));
    add_in_lanes(multiply_add(holder, holder, 4, zero));
    add_in_lanes(sass::add(holder, shifted));
    store(
        Store{
            .value = holder, .offset_bytes = cursor_.uniform ? -shifted : 0, .write_through = true},
        holder);
  }

  void capture() {
    const Instruction& instruction = plan_.code[site_.instruction];
    const MemoryAccess access =
        memory_access(instruction).value();  // NOLINT(bugprone-unchecked-optional-access)
    const std::uint64_t guard = instruction.word.get(field::guard);
    std::vector<Source> sources{[&](Register to) { return vote(to, guard); }};
    // Lanes cannot read a uniform predicate, so it passes through bit 0 of the byte count, which
    // `select_slot` ignores.
    const bool by_warp = access.shape.form != AccessShape::Form::lanes;
    const bool borrows_bit = by_warp && instruction.guarded() && cursor_.uniform;
    const Uniform count{cursor_.bytes_written};
    if (by_warp) {
      sources = {[&](Register to) { return borrows_bit ? move(to, count) : move(to, 1); }};
    }
    for (const std::uint32_t number : access.uniform_registers) {
      sources.emplace_back([number](Register to) { return move(to, Uniform{number}); });
    }
    if (borrows_bit) add(sass::add(chip_, count, 1).with(field::guard, guard));
    store_words(record_word::active_lanes, sources);
    if (borrows_bit) add(replace_bits(count, 1, Uniform{chip_.zero_uniform}));
    if (access.shape.lane_words == 0) return;

    const Register offset = cursor_.uniform ? Register{next_scratch().first} : zero;
    if (cursor_.uniform) {
      add(read_special(offset, Special::lane));
      add(multiply_add(offset, offset, sizeof(std::uint64_t), zero));
    }
    store(Piece{record_word::lane_words, {access.lane_register, access.shape.lane_words}}, offset);
  }

  const SplicePlan& plan_;
  const Architecture& chip_;
  Cursor cursor_;
  const RingLayout& rings_;
  ProbeKind kind_;

  Insertions insertions_;
  Site site_;
  std::uint64_t lanes_ = always_true;
  std::vector<RegisterRun> scratch_;
};

}  // namespace

Insertions write_probes(const SplicePlan& plan, const RingLayout& rings) {
  return ProbeWriter(plan, rings).write();
}

}  // namespace tuner::tracer::nvidia
