#pragma once

#include "harness/projects/private_copy.hpp"

namespace tuner::harness {

struct ProgramToTrace {
  const PrivateCopy& copy;
  const std::vector<std::string>& words;
  const std::vector<std::string>& kernels;  ///< Those that its timed call runs.
  const Case& subject;
  bool of_reference = false;
  Depth depth = Depth::brief;
};

/// Runs it once more, as `tuner trace` would. Its traces and their problems go into the answer.
void trace_program(const ProgramToTrace& program, Answer& answer);

}  // namespace tuner::harness
