// Whether a trace can stand for the unprobed kernel.
#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// A full ring keeps only a warp's last records, so the shares of its phases are then unknown.
bool has_lost_too_much(const Trace& trace);

bool has_high_overhead(const Trace& trace);

/// Each is a sentence for the top of a report.
std::vector<std::string> find_warnings(const Trace& trace);

}  // namespace tuner::tracer
