// Which of the functions in a kernel's section can hold probes.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

/// Returns the sorted calls that lead to the `wanted` instructions. A function is entered only if
/// all its callers are known and entered too, since a probe must spare every caller's registers.
/// That rules out recursion, guarded calls, and any section with a call through a pointer.
std::vector<std::size_t> calls_to_enter(const Code& code, const std::vector<std::size_t>& wanted);

/// The loops and waits of called functions. The compiler's own subroutines, such as the slow paths
/// of division and sine, are left out.
std::vector<std::size_t> loops_and_waits_in_functions(const Code& code);

/// For each instruction of a function that `flow` enters, the kernel's first call that leads to it.
std::map<std::size_t, std::size_t> find_outermost_calls(const Code& code, const ControlFlow& flow);

}  // namespace tuner::tracer::nvidia
