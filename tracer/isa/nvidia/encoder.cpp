#include "tracer/isa/nvidia/encoder.hpp"

#include <cassert>

namespace tuner::tracer::sass {
namespace {

constexpr Field special_register{72, 8};
constexpr Field truth_table{72, 8};
constexpr Field constant_word{40, 14};
constexpr Field address_offset{40, 24};
constexpr std::uint32_t zero_register = 255;
constexpr std::uint32_t zero_uniform = 63;

/// `modifiers` are bits 64 to 95.
Word make(std::uint64_t opcode, std::uint64_t modifiers, std::uint32_t destination) {
  return stall(Word(opcode, modifiers)
                   .with(field::guard, always_true)
                   .with(field::destination, destination)
                   .with(field::write_scoreboard, no_scoreboard)
                   .with(field::read_scoreboard, no_scoreboard),
               1);
}

Word with_sources(Word word, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return word.with(field::source_a, a).with(field::immediate, b).with(field::source_c, c);
}

Word store(std::uint64_t modifiers, Uniform address, Register value) {
  return with_sources(make(0x986, modifiers, 0), zero_register, value.number, address.number);
}

}  // namespace

Word nop() { return make(0x918, 0, 0); }

Word idle_shared_load() {
  return make(0x984, 0x800, zero_register)
      .with(field::source_a, zero_register)
      .with(field::guard, never_true);
}

Word read_clock(Register to) { return make(0x805, 0x5000, to.number); }

Word read_special(Register to, Special from) {
  return make(0x919, 0, to.number).with(special_register, static_cast<std::uint64_t>(from));
}

Word read_special(Uniform to, Special from) {
  return make(0x9c3, 0, to.number).with(special_register, static_cast<std::uint64_t>(from));
}

Word move(Register to, std::uint32_t value) {
  return make(0x802, 0xf00, to.number).with(field::immediate, value);
}

Word move(Register to, Uniform from) {
  return make(0xc02, 0x8000f00, to.number).with(field::source_b, from.number);
}

Word move(Uniform to, std::uint32_t value) {
  return make(0x882, 0, to.number).with(field::immediate, value);
}

Word move(Uniform to, Register from) {
  return make(0x2ca, 0xe0000, to.number).with(field::source_a, from.number);
}

Word load_constant(Uniform to, std::uint32_t offset_in_bank_0) {
  return make(0xab9, 0x800, to.number).with(constant_word, offset_in_bank_0 / 4);
}

Word multiply_add(Register to, Register a, Uniform b, Register c) {
  return with_sources(make(0xc24, 0xf8e0200, to.number), a.number, b.number, c.number);
}

Word multiply_add(Register to, Register a, std::uint32_t b, Register c) {
  return with_sources(make(0x824, 0x78e0200, to.number), a.number, b, c.number);
}

Word multiply_add_wide(Register pair, Register a, std::uint32_t b, Register pair_c) {
  return with_sources(make(0x825, 0x78e0000, pair.number), a.number, b, pair_c.number);
}

Word shift_right(Register to, Register from, std::uint32_t bits) {
  return with_sources(make(0x819, 0x11600, to.number), zero_register, bits, from.number);
}

Word minimum(Register to, Register a, std::uint32_t b) {
  return with_sources(make(0x848, 0x3fe0000, to.number), a.number, b, 0);
}

Word add(Uniform to, std::uint32_t value) {
  return with_sources(make(0x890, 0xfffe000, to.number), to.number, value, zero_uniform);
}

Word replace_bits(Uniform to, std::uint32_t mask, Uniform from) {
  constexpr std::uint64_t b_chooses_c_over_a = 0xb8;
  return with_sources(make(0x892, 0xf8e0000, to.number), to.number, mask, from.number)
      .with(truth_table, b_chooses_c_over_a);
}

Word clear_bits(Uniform to, std::uint32_t mask) {
  return replace_bits(to, mask, Uniform{zero_uniform});
}

Word store_32(Uniform address, std::uint32_t offset_bytes, Register value) {
  return store(0x8100900, address, value).with(address_offset, offset_bytes);
}

Word store_128(Uniform address, Register first_of_four) {
  return store(0x8100d00, address, first_of_four);
}

Word stall(Word word, std::uint32_t cycles) {
  assert(cycles >= 1 && cycles <= 15);
  // As ptxas does, yield on all but the shortest stalls. Above 11 cycles, not yielding is illegal.
  return word.with(field::stall_cycles, cycles).with(field::keep_issuing, cycles <= 2 ? 1 : 0);
}

Word wait_for(Word word, std::uint32_t scoreboard) {
  return word.with(field::wait_mask, word.get(field::wait_mask) | 1U << scoreboard);
}

}  // namespace tuner::tracer::sass
