#pragma once

#include "harness/projects/private_copy.hpp"

namespace tuner::harness {

struct ProgramToTrace {
  const PrivateCopy& copy;
  const std::vector<std::string>& words;
  const std::vector<std::string>& kernels;  ///< The kernels that its timed call launches.
  const Case& subject;
  bool of_reference = false;
  Depth depth = Depth::brief;
  bool gets_experiments = false;
};

/// Reruns the program as `tuner trace` would, and adds its traces and problems to the answer.
void trace_program(const ProgramToTrace& program, Answer& answer);

}  // namespace tuner::harness
