// A profiler that subscribes to CUPTI after us gets an error, which most ignore, and CUPTI does not
// tell us. So the program's imports of cuptiSubscribe are redirected to a wrapper that notes it.
#pragma once

#include <optional>
#include <string>

#include "platform/process/shared_library.hpp"

namespace tuner::tracer {

/// Covers only the libraries that are already loaded.
void watch_for_rival_profilers(const SharedLibrary& cupti);

/// Returns the library that tried to subscribe since the last call, if one did.
std::optional<std::string> take_rival_profiler();

}  // namespace tuner::tracer
