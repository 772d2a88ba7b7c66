// Whether a trace can stand for the unprobed kernel.
#pragma once

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// A full ring keeps only a warp's last records, and slow probes distort what they time. The shares
/// of the phases are then unknown, unless experiments can check them.
bool can_blame_phases(const Explanation& explanation);

bool has_high_overhead(const Trace& trace);

/// Each is a sentence for the top of a report.
std::vector<std::string> find_warnings(const Explanation& explanation);

}  // namespace tuner::tracer
