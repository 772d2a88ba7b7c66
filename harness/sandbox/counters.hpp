// Hardware counters, from Nsight Compute.
#pragma once

#include <string>
#include <vector>

namespace tuner::harness {

/// Returns the `ncu` command line, to which the caller appends the program to profile.
std::vector<std::string> counters_command();

/// Extracts the metrics and advice from that command's output, most significant first.
std::string condense_counters(std::string_view printed);

}  // namespace tuner::harness
