// A trace is stored as JSON Lines: the first line has everything but the warps, and each kept warp
// has its own line. A large file can thus be parsed in pieces, and a truncated one is still usable.
#pragma once

#include <istream>
#include <string>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

std::string write_trace(const Trace& trace);

struct ReadTrace {
  Trace trace;
  std::string warning;  ///< What was left out, if anything.
};

/// Skips damaged warp lines. Throws InputError for a damaged first line or an unknown version.
ReadTrace read_trace(std::istream& lines);

}  // namespace tuner::tracer
