// One 128-bit SASS instruction. Bit 0 is the lowest bit of its first byte.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tuner::tracer::nvidia {

constexpr std::uint32_t instruction_bytes = 16;
constexpr std::uint32_t scoreboard_count = 6;

struct Field {
  unsigned first;
  unsigned width;
};

/// The fields that every instruction has, the same from sm_70 to sm_120.
namespace field {
constexpr Field opcode{0, 12};
constexpr Field guard{12, 4};  ///< A predicate's number, plus 8 if negated.
constexpr Field destination{16, 8};
constexpr Field source_a{24, 8};
constexpr Field source_b{32, 8};
constexpr Field immediate{32, 32};
constexpr Field source_c{64, 8};
constexpr Field control{105, 20};  ///< All the fields below.
constexpr Field stall_cycles{105, 4};
constexpr Field keep_issuing{109, 1};
constexpr Field write_scoreboard{110, 3};
constexpr Field read_scoreboard{113, 3};
constexpr Field wait_mask{116, 6};
constexpr Field reuse{122, 3};  ///< These bits mean reuse only if `keep_issuing` is set.
}  // namespace field

constexpr std::uint64_t always_true = 7;    ///< PT, as a guard.
constexpr std::uint64_t never_true = 15;    ///< !PT.
constexpr std::uint64_t no_scoreboard = 7;  ///< In either scoreboard field.

class Word {
 public:
  constexpr Word() = default;
  constexpr Word(std::uint64_t low, std::uint64_t high) : bits_(Bits{high} << 64 | low) {}

  static Word from_bytes(std::string_view bytes) {
    Word word;
    bytes.copy(reinterpret_cast<char*>(&word.bits_), sizeof(word.bits_));
    return word;
  }

  constexpr std::uint64_t get(Field field) const {
    return static_cast<std::uint64_t>(bits_ >> field.first & mask(field));
  }

  /// Drops the value's bits beyond the field, which is how negative offsets are stored.
  constexpr Word with(Field field, std::uint64_t value) const {
    Word changed;
    changed.bits_ = (bits_ & ~(mask(field) << field.first)) | (value & mask(field)) << field.first;
    return changed;
  }

  constexpr std::int64_t get_signed(Field field) const {
    const unsigned spare = 64 - field.width;
    return static_cast<std::int64_t>(get(field) << spare) >> spare;
  }

  constexpr std::optional<unsigned> scoreboard(Field field) const {
    if (get(field) >= scoreboard_count) return std::nullopt;
    return static_cast<unsigned>(get(field));
  }

  constexpr bool waits_for(std::size_t scoreboard) const {
    return (get(field::wait_mask) >> scoreboard & 1) != 0;
  }

  std::string_view bytes() const { return {reinterpret_cast<const char*>(&bits_), sizeof(bits_)}; }

  constexpr bool operator==(const Word&) const = default;

 private:
  __extension__ using Bits = unsigned __int128;

  static constexpr Bits mask(Field field) { return (Bits{1} << field.width) - 1; }

  Bits bits_ = 0;
};

}  // namespace tuner::tracer::nvidia
