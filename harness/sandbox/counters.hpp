// Hardware counters, from Nsight Compute.
#pragma once

#include <string>
#include <vector>

namespace tuner::harness {

/// The program to profile follows these words.
std::vector<std::string> counters_command();

/// Of what that prints, the figures and the advice, with the most telling first.
std::string condense_counters(std::string_view printed);

}  // namespace tuner::harness
