// Kernels keep their barriers in arrays indexed by a pipeline stage that counts from 0. So the
// lowest address that an instruction can access identifies the array, in every warp role.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

/// Traces registers back through integer arithmetic, and treats any untraceable value as an index
/// that starts at 0. This heuristic only identifies barriers and MMA shapes; no probe depends on
/// it.
class LowestValues {
 public:
  struct Value {
    std::int64_t lowest = 0;
    bool exact = false;
  };

  LowestValues(const Code& code, const ControlFlow& flow) : code_(code), flow_(flow) {}

  /// Evaluates an operand such as "R4", "0x10" or "[UR4+0x8]" just before instruction `at`.
  Value of(std::string_view operand, std::size_t at);

 private:
  /// Empty for a value that depends on itself through a loop.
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
