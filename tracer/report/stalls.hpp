#pragma once

#include <map>
#include <string>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// The role whose time is the kernel's time: the consumers, or else the one with the most cycles.
/// A producer that waits for a free buffer is ahead, not slow. Null for a trace with no records.
const RoleTimes* pacing_role(const Trace& trace);

/// Every kind of phase, and `idle_sm`.
std::vector<std::string> stall_causes();

/// Shares of the kernel's time by cause, which add up to 1: idle SMs, and the pacing role's phases.
std::map<std::string, double> stall_shares(const Trace& trace);

}  // namespace tuner::tracer
