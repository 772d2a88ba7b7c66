// The verifier's first step: taking the probes out must give the original back.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// What is wrong with a spliced kernel, and at which of its instructions.
struct Fault {
  std::size_t instruction = 0;
  std::string problem;
};

/// A spliced kernel as read back from its bytes.
struct ProbedCode {
  Code code;
  std::vector<bool> is_probe;
  /// Each instruction's index in the original. A probe gets the next kernel instruction's index.
  std::vector<std::size_t> original;
};

/// `inserted` holds the byte offsets that are claimed to be probes.
std::variant<ProbedCode, Fault> compare_with_original(const Cubin& before, const Cubin& after,
                                                      const std::string& kernel,
                                                      const Code& original,
                                                      std::span<const std::uint32_t> inserted);

}  // namespace tuner::tracer::nvidia
