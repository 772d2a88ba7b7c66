// The environment variables that load the injected library into a program.
#pragma once

#include <map>
#include <string>

namespace tuner::harness {

using Variables = std::map<std::string, std::string>;

constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";
constexpr const char* hsa_injection_variable = "HSA_TOOLS_LIB";

/// Throws InputError if the variable is set.
void require_no_profiler(const char* variable);

Variables cuda_injection();
Variables hsa_injection();

}  // namespace tuner::harness
