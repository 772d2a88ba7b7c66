// How the injected library gets into a program.
#pragma once

#include <map>
#include <string>

namespace tuner::cli {

using Environment = std::map<std::string, std::string>;

constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";

/// Throws InputError if the variable is set.
void require_no_profiler(const char* variable);

Environment cuda_injection();

}  // namespace tuner::cli
