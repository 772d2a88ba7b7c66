#pragma once

#include <set>

#include "harness/projects/private_copy.hpp"

namespace tuner::harness {

/// Runs the program under compute-sanitizer. Only `kernels` are checked; they are the kernels of
/// the timed call, for each case.
void sanitize_program(const PrivateCopy& copy, const std::vector<std::string>& words,
                      const Job& job, const std::vector<std::set<std::string>>& kernels,
                      Answer& answer);

}  // namespace tuner::harness
