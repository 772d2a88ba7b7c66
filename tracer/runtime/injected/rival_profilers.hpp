// A profiler that subscribes to CUPTI after us gets an error, which most pass over in silence, and
// CUPTI tells us nothing. So the program's imports of that function are pointed at one that tells.
#pragma once

#include <optional>
#include <string>

#include "platform/process/shared_library.hpp"

namespace tuner::tracer {

/// Covers the libraries that are loaded now.
void watch_for_rival_profilers(const SharedLibrary& cupti);

/// The file of the code that tried to subscribe, once for each time that one did.
std::optional<std::string> take_rival_profiler();

}  // namespace tuner::tracer
