// Kernels keep their barriers in arrays, and index those by a stage that counts from 0. So the
// lowest address that an instruction can reach names the array, in whichever role it runs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

/// Follows registers back through integer arithmetic, taking all that it cannot follow for an
/// index from 0. That is a guess, fit to name things by. No probe depends on it.
class LowestValues {
 public:
  struct Value {
    std::int64_t lowest = 0;
    bool exact = false;
  };

  LowestValues(const Code& code, const ControlFlow& flow) : code_(code), flow_(flow) {}

  /// An operand as the listing has it, in front of the instruction: "R4", "0x10", "[UR4+0x8]".
  Value of(std::string_view operand, std::size_t at);

 private:
  /// Nothing for a value that depends on itself, through a loop.
  using Guess = std::optional<Value>;

  Guess operand(std::string_view text, std::size_t at);
  Guess held(bool uniform, std::uint32_t number, std::size_t at);
  Guess result(std::size_t at);
  Guess compute(std::size_t at);

  const Code& code_;
  const ControlFlow& flow_;
  std::map<std::size_t, Guess> results_;
  std::size_t depth_ = 0;
};

}  // namespace tuner::tracer::nvidia
