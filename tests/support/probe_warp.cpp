#include "tests/support/probe_warp.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace tuner::test {
namespace {

namespace field = tracer::nvidia::field;
using tracer::nvidia::Word;

constexpr tracer::nvidia::Field modifier_byte{72, 8};
constexpr tracer::nvidia::Field store_offset{40, 24};

std::uint32_t look_up(std::uint64_t table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

std::uint32_t result_in_lane(ProbeWarp& warp, Word word, std::uint32_t lane) {
  const ProbeWarp::Lanes& all_a = warp.registers[word.get(field::source_a)];
  const std::uint32_t a = all_a.at(lane);
  const std::uint32_t b = warp.registers[word.get(field::source_b)].at(lane);
  const std::uint32_t c = warp.registers[word.get(field::source_c)].at(lane);
  const auto number = static_cast<std::uint32_t>(word.get(field::immediate));
  const std::uint64_t modifier = word.get(modifier_byte);
  std::uint32_t equal = 0;
  for (std::uint32_t other = 0; other < 32; ++other) {
    equal |= all_a.at(other) == a ? 1U << other : 0;
  }
  switch (word.get(field::opcode)) {
    case 0x919:
      if (modifier == 0) return lane;
      return modifier == 0x39 ? (1U << lane) - 1 : warp.sm;
    case 0x806:
      return warp.active;
    case 0x802:
      return number;
    case 0xc02:
      return 0;
    case 0x824:
      return a * number + c;
    case 0x810:
      return a + number + c;
    case 0x819:
      return c >> number;
    case 0x809:
      return std::min(a & ~0U >> 1, number);
    case 0x812:
      return look_up(modifier, a, number, c);
    case 0x212:
      return look_up(modifier, a, b, c);
    case 0x3a1:
      return equal & warp.active;
    case 0x309:
      return static_cast<std::uint32_t>(std::popcount(b));
    case 0x986:
    case 0x98e:
      warp.memory[a + static_cast<std::uint32_t>(word.get(store_offset))] += b;
      return warp.registers[word.get(field::destination)].at(lane);
    default:
      throw std::logic_error("a probe has an unknown instruction");
  }
}

}  // namespace

void ProbeWarp::run(std::span<const Word> words) {
  for (const Word word : words) {
    Lanes results = registers[word.get(field::destination)];
    for (std::uint32_t lane = 0; lane < 32; ++lane) {
      if ((active >> lane & 1) != 0) results.at(lane) = result_in_lane(*this, word, lane);
    }
    registers[word.get(field::destination)] = results;
  }
}

}  // namespace tuner::test
