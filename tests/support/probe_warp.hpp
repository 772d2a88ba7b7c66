#pragma once

#include <array>
#include <map>
#include <span>

#include "tracer/nvidia/isa/word.hpp"

namespace tuner::test {

/// Interprets the instructions of a counting probe for one warp. It knows no timing.
struct ProbeWarp {
  using Lanes = std::array<std::uint32_t, 32>;

  std::uint32_t active = ~0U;
  std::uint32_t sm = 0;
  std::map<std::uint64_t, Lanes> registers{};
  std::map<std::uint32_t, std::uint32_t> memory{};  ///< By offset from the scratch memory's start.

  void run(std::span<const tracer::nvidia::Word> words);
};

}  // namespace tuner::test
