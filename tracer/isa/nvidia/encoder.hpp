// The few instructions that probes are made of. Each comes unguarded, with a stall of one cycle and
// no scoreboard. The fixed bits are those that ptxas emits for sm_90.
#pragma once

#include <cstdint>

#include "tracer/isa/nvidia/word.hpp"

namespace tuner::tracer::sass {

struct Register {
  std::uint32_t number;
};

struct Uniform {
  std::uint32_t number;
};

enum class Special : std::uint8_t {
  thread_x = 0x21,
  thread_y = 0x22,
  thread_z = 0x23,
  block_x = 0x25,
  block_y = 0x26,
  block_z = 0x27,
  sm = 0x43,
};

Word nop();
Word idle_shared_load();  ///< Guarded by !PT, so it loads nothing.
Word read_clock(Register to);
Word read_special(Register to, Special from);  ///< Needs a write scoreboard.
Word read_special(Uniform to, Special from);   ///< Needs a write scoreboard.
Word move(Register to, std::uint32_t value);
Word move(Register to, Uniform from);
Word move(Uniform to, std::uint32_t value);
Word move(Uniform to, Register from);
Word load_constant(Uniform to, std::uint32_t offset_in_bank_0);
Word multiply_add(Register to, Register a, Uniform b, Register c);
Word multiply_add(Register to, Register a, std::uint32_t b, Register c);
Word multiply_add_wide(Register pair, Register a, std::uint32_t b, Register pair_c);
Word shift_right(Register to, Register from, std::uint32_t bits);
Word minimum(Register to, Register a, std::uint32_t b);
Word add(Uniform to, std::uint32_t value);

/// Replaces the bits of `to` under `mask` by those of `from`; without `from`, by zeros.
Word replace_bits(Uniform to, std::uint32_t mask, Uniform from);
Word clear_bits(Uniform to, std::uint32_t mask);

/// Stores to the address in a pair of uniform registers. Both need a read scoreboard.
Word store_32(Uniform address, std::uint32_t offset_bytes, Register value);
Word store_128(Uniform address, Register first_of_four);

/// The next instruction issues no sooner than `cycles` (1 to 15) after this one.
Word stall(Word word, std::uint32_t cycles);
Word wait_for(Word word, std::uint32_t scoreboard);

}  // namespace tuner::tracer::sass
