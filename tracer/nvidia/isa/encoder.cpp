#include "tracer/nvidia/isa/encoder.hpp"

#include <bit>
#include <cassert>

namespace tuner::tracer::nvidia::sass {
namespace {

constexpr Field special_register{72, 8};
constexpr Field truth_table{72, 8};
constexpr Field constant_offset{38, 16};
constexpr Field address_offset{40, 24};
constexpr Field access_size{73, 3};
constexpr Field is_signed{73, 1};
constexpr Field predicate_destination{81, 3};
constexpr Field predicate_source{87, 4};
constexpr Field has_uniform_operand{91, 1};

constexpr std::uint64_t a_and_b = 0xc0;
constexpr std::uint64_t b_chooses_c_over_a = 0xb8;

/// `modifiers` are bits 64 to 95.
Word make(std::uint64_t opcode, std::uint64_t modifiers, std::uint32_t destination) {
  return stall(Word(opcode, modifiers)
                   .with(field::guard, always_true)
                   .with(field::destination, destination)
                   .with(field::write_scoreboard, no_scoreboard)
                   .with(field::read_scoreboard, no_scoreboard),
               1);
}

/// The uniform pipe takes one instruction every other cycle.
Word make_uniform(std::uint64_t opcode, std::uint64_t modifiers, Uniform destination) {
  return stall(make(opcode, modifiers, destination.number), 2);
}

Word with_sources(Word word, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return word.with(field::source_a, a).with(field::immediate, b).with(field::source_c, c);
}

Word make_store(const Architecture& chip, std::uint64_t opcode, std::uint64_t form,
                const Store& what) {
  constexpr std::uint64_t size_32_bits = 4;
  const std::uint64_t weak = chip.old_store_scopes ? 0xe000 : 0;
  const std::uint64_t strong = chip.old_store_scopes ? 0x16000 : 0x14000;
  return make(opcode, form | 0x100100 | (what.write_through ? strong : weak), 0)
      .with(access_size, size_32_bits + std::bit_width(what.words) - 1)
      .with(field::source_b, what.value.number)
      .with(address_offset, what.offset_bytes);
}

}  // namespace

Word nop() { return make(0x918, 0, 0); }

Word idle_shared_load() {
  return make(0x984, 0x800, zero.number)
      .with(field::source_a, zero.number)
      .with(field::guard, never_true);
}

Word memory_fence() { return stall(make(0x992, 0x2000, 0), 6); }

Word read_timer(Register to, Special timer) {
  return make(0x805, 0, to.number).with(special_register, static_cast<std::uint64_t>(timer));
}

Word read_special(Register to, Special from) {
  return make(0x919, 0, to.number).with(special_register, static_cast<std::uint64_t>(from));
}

Word load_constant(Register to, std::uint32_t offset_in_bank_0) {
  return make(0xb82, 0x800, to.number)
      .with(field::source_a, zero.number)
      .with(constant_offset, offset_in_bank_0);
}

Word vote(Register to, std::uint64_t guard) {
  return make(0x806, 0xe0100, to.number).with(predicate_source, guard);
}

Word match(Register to, Register value) {
  return make(0x3a1, 0xe8000, to.number).with(field::source_a, value.number);
}

Word count_bits(Register to, Register from) {
  return make(0x309, 0, to.number).with(field::source_b, from.number);
}

Word elect(const Architecture& chip, std::uint32_t predicate) {
  return make(0x82f, 0x3800000, chip.zero_uniform).with(predicate_destination, predicate);
}

Word move(Register to, std::uint32_t value) {
  return make(0x802, 0xf00, to.number).with(field::immediate, value);
}

Word move(Register to, Register from) {
  return make(0x202, 0xf00, to.number).with(field::source_b, from.number);
}

Word move(Register to, Uniform from) {
  return make(0xc02, 0x8000f00, to.number).with(field::source_b, from.number);
}

Word move(Uniform to, std::uint32_t value) {
  return make_uniform(0x882, 0, to).with(field::immediate, value);
}

Word move(const Architecture& chip, Uniform to, Register from) {
  return make_uniform(chip.uniform_move_is_slow ? 0x3c2 : 0x2ca, 0xe0000, to)
      .with(field::source_a, from.number);
}

Word multiply_add(Register to, Register a, std::uint32_t b, Register c) {
  return with_sources(make(0x824, 0x78e0200, to.number), a.number, b, c.number);
}

Word multiply_high(Register to, Register a, std::uint32_t b) {
  return with_sources(make(0x827, 0x78e0000, to.number), a.number, b, zero.number);
}

Word multiply_add_wide(Register pair, Register a, std::uint32_t b, Register pair_c) {
  return with_sources(make(0x825, 0x78e0000, pair.number), a.number, b, pair_c.number);
}

Word multiply_add_wide_signed(Register pair, Register a, std::int32_t b, Register pair_c) {
  return multiply_add_wide(pair, a, static_cast<std::uint32_t>(b), pair_c).with(is_signed, 1);
}

Word shift_right(Register to, Register from, std::uint32_t bits) {
  return with_sources(make(0x819, 0x11600, to.number), zero.number, bits, from.number);
}

/// This uses FMNMX because sm_70 has no integer minimum. Positive floats are ordered like their bit
/// patterns, and FMNMX keeps denormals and ignores a NaN operand.
Word minimum(Register to, Register a, std::uint32_t b) {
  return with_sources(make(0x809, 0x3800200, to.number), a.number, b, 0);
}

Word add(Register to, std::uint32_t value) {
  return with_sources(make(0x810, 0x7ffe000, to.number), to.number, value, zero.number);
}

Word add(const Architecture& chip, Uniform to, std::uint32_t value) {
  return with_sources(make_uniform(0x890, 0xfffe000, to), to.number, value, chip.zero_uniform);
}

Word bitwise_and(Register to, Register with) {
  return with_sources(make(0x212, 0x78e0000, to.number), to.number, with.number, zero.number)
      .with(truth_table, a_and_b);
}

Word compare_below(std::uint32_t to, Register a, std::uint32_t b, std::uint32_t with,
                   Combine combine) {
  constexpr Field combination{74, 2};
  return make(0x80c, 0x701070, 0)
      .with(field::source_a, a.number)
      .with(field::immediate, b)
      .with(predicate_destination, to)
      .with(predicate_source, with)
      .with(combination, static_cast<std::uint64_t>(combine));
}

Word replace_bits(Register to, std::uint32_t mask, Register from) {
  return with_sources(make(0x812, 0x78e0000, to.number), to.number, mask, from.number)
      .with(truth_table, b_chooses_c_over_a);
}

Word replace_bits(Uniform to, std::uint32_t mask, Uniform from) {
  return with_sources(make_uniform(0x892, 0xf8e0000, to), to.number, mask, from.number)
      .with(truth_table, b_chooses_c_over_a);
}

Word store(const Architecture& chip, Register address, const Store& what) {
  return make_store(chip, 0x386, 0, what).with(field::source_a, address.number);
}

Word store(const Architecture& chip, Uniform address, Register lane_offset, const Store& what) {
  return make_store(chip, 0x986, 0x8000000, what)
      .with(field::source_a, lane_offset.number)
      .with(field::source_c, address.number);
}

Word store_byte(const Architecture& chip, Uniform address, Register lane_offset, Register value) {
  return store(chip, address, lane_offset, {.value = value}).with(access_size, 0);
}

Word atomic_add(const Architecture& chip, Uniform address, Register lane_offset,
                const Store& what) {
  const std::uint64_t gpu_scope = chip.old_store_scopes ? 0x14000 : 0xe000;
  return make(0x98e, 0x8100100 | gpu_scope, 0)
      .with(field::source_a, lane_offset.number)
      .with(field::source_b, what.value.number)
      .with(address_offset, what.offset_bytes)
      .with(field::source_c, address.number);
}

std::optional<Word> redirect_load(const Architecture& chip, Word load, Uniform address) {
  constexpr std::uint64_t opcode = 0x981;
  if (chip.old_store_scopes || load.get(field::opcode) != opcode) return std::nullopt;
  Word word = make(opcode, 0x81e0100, 0)
                  .with(field::source_a, zero.number)
                  .with(field::source_b, address.number);
  for (const Field kept : {field::guard, field::destination, access_size, field::control}) {
    word = word.with(kept, load.get(kept));
  }
  return word;
}

Word at_shared_address_zero(const Architecture& chip, Word access, bool is_load) {
  access = access.with(field::source_a, zero.number).with(address_offset, 0);
  if (access.get(has_uniform_operand) == 0) return access;
  const Field uniform{(is_load ? field::source_b : field::source_c).first,
                      static_cast<unsigned>(std::bit_width(chip.zero_uniform))};
  return access.with(uniform, chip.zero_uniform);
}

/// A USETMAXREG may follow, which needs 9 cycles.
Word branch() { return stall(make(0x947, 0x3800000, 0), 9); }

Word always_taken(Word branch) {
  return branch.with(field::guard, always_true).with(predicate_source, always_true);
}

Word branch_placeholder(std::uint32_t predicate, std::uint32_t scoreboard) {
  constexpr std::uint32_t least_branch_stall_cycles = 5;
  return wait_for(stall(nop(), least_branch_stall_cycles), scoreboard)
      .with(field::guard, predicate);
}

bool is_branch_placeholder(Word word) {
  return word.get(field::opcode) == nop().get(field::opcode) &&
         word.get(field::guard) != always_true;
}

Word branch_for(Word placeholder) {
  return branch()
      .with(field::guard, placeholder.get(field::guard))
      .with(field::control, placeholder.get(field::control));
}

Word stall(Word word, std::uint32_t cycles) {
  assert(cycles >= 1 && cycles <= 15);
  // As ptxas does, yield on all but the shortest stalls. Above 11 cycles, not yielding is illegal.
  return word.with(field::stall_cycles, cycles).with(field::keep_issuing, cycles <= 2 ? 1 : 0);
}

Word wait_for(Word word, std::uint32_t scoreboard) {
  return word.with(field::wait_mask, word.get(field::wait_mask) | 1U << scoreboard);
}

}  // namespace tuner::tracer::nvidia::sass
