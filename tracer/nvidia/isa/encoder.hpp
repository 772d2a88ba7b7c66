// Encodes the few instructions that probes use. Each is returned unguarded, with its minimum stall
// and no scoreboard. The fixed bits are those that ptxas emits.
#pragma once

#include <cstdint>
#include <optional>

#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/isa/word.hpp"

namespace tuner::tracer::nvidia::sass {

struct Register {
  std::uint32_t number;
};

struct Uniform {
  std::uint32_t number;
};

constexpr Register zero{255};
constexpr std::uint32_t minus_one = 0xffffffff;

enum class Special : std::uint8_t {
  lane = 0,
  thread_x = 0x21,  ///< Then y and z.
  block_x = 0x25,
  block_y = 0x26,
  block_z = 0x27,
  lower_lanes = 0x39,  ///< A bit for each lane below this one.
  sm = 0x43,
  clock = 0x50,
  global_time_low = 0x52,
  global_time_high = 0x53,
};

struct Store {
  Register value;
  std::uint32_t words = 1;  ///< 1, 2 or 4, from as many aligned registers.
  std::uint32_t offset_bytes = 0;
  bool write_through = false;  ///< Visible to the host at once.
};

Word nop();
Word idle_shared_load();  ///< Guarded by !PT, so it loads nothing.
Word memory_fence();      ///< Completes once all the warp's earlier accesses have completed.
Word read_timer(Register to, Special timer);
Word read_special(Register to, Special from);                     ///< Needs a write scoreboard.
Word load_constant(Register to, std::uint32_t offset_in_bank_0);  ///< Needs a write scoreboard.
Word vote(Register to, std::uint64_t guard);  ///< The active lanes in which the guard holds.
/// The active lanes in which `value` is the same as in this one. Needs a write scoreboard.
Word match(Register to, Register value);
Word count_bits(Register to, Register from);  ///< Needs a write scoreboard.
Word elect(const Architecture& chip, std::uint32_t predicate);
Word move(Register to, std::uint32_t value);
Word move(Register to, Register from);
Word move(Register to, Uniform from);
Word move(Uniform to, std::uint32_t value);
Word move(const Architecture& chip, Uniform to, Register from);
Word multiply_add(Register to, Register a, std::uint32_t b, Register c);
Word multiply_high(Register to, Register a, std::uint32_t b);
Word multiply_add_wide(Register pair, Register a, std::uint32_t b, Register pair_c);
Word multiply_add_wide_signed(Register pair, Register a, std::int32_t b, Register pair_c);
Word shift_right(Register to, Register from, std::uint32_t bits);
Word minimum(Register to, Register a, std::uint32_t b);  ///< It ignores the top bit of `a`.
Word add(Register to, std::uint32_t value);
Word add(const Architecture& chip, Uniform to, std::uint32_t value);
Word bitwise_and(Register to, Register with);

enum class Combine : std::uint8_t { both, either };

/// Sets the predicate `to` to `a < b`, unsigned, combined with the predicate `with`.
Word compare_below(std::uint32_t to, Register a, std::uint32_t b, std::uint32_t with = always_true,
                   Combine combine = Combine::both);

/// Replaces the bits of `to` under `mask` by those of `from`.
Word replace_bits(Register to, std::uint32_t mask, Register from);
Word replace_bits(Uniform to, std::uint32_t mask, Uniform from);

/// `address` is the first of a register pair. Both overloads need a read scoreboard.
Word store(const Architecture& chip, Register address, const Store& what);
Word store(const Architecture& chip, Uniform address, Register lane_offset, const Store& what);

// These need a read scoreboard too, and a target with uniform registers.
Word store_byte(const Architecture& chip, Uniform address, Register lane_offset, Register value);
Word atomic_add(const Architecture& chip, Uniform address, Register lane_offset, const Store& what);

/// Turns a load from global memory into one of the same size that all lanes make from `address`.
/// It keeps its guard and control bits. Returns nothing for a form that cannot be turned.
std::optional<Word> redirect_load(const Architecture& chip, Word load, Uniform address);

/// Makes all lanes of an access to shared memory use address 0.
Word at_shared_address_zero(const Architecture& chip, Word access, bool is_load);

Word branch();  ///< `retargeted` gives it its target.
Word always_taken(Word branch);

/// A guarded NOP with the control bits of a branch that leaves no probe's result in flight. It lets
/// code be scheduled and verified before the branch has a target.
Word branch_placeholder(std::uint32_t predicate, std::uint32_t scoreboard);
bool is_branch_placeholder(Word word);
Word branch_for(Word placeholder);

/// The next instruction issues no sooner than `cycles` (1 to 15) after this one.
Word stall(Word word, std::uint32_t cycles);
Word wait_for(Word word, std::uint32_t scoreboard);

}  // namespace tuner::tracer::nvidia::sass
