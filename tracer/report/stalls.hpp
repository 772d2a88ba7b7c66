#pragma once

#include <map>
#include <string>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Every kind of phase, and `idle_sm`.
std::vector<std::string> time_categories();

/// Splits the kernel's time into idle SMs and the pacing role's phase kinds. The shares sum to 1.
std::map<std::string, double> stall_shares(const Trace& trace);

struct NamedTrace {
  std::string name;
  const Trace* trace;
};

/// Formats `stall_shares` as a table. Neighbours of one name are added up in one column.
std::string compare_stalls(const std::vector<NamedTrace>& traces);

}  // namespace tuner::tracer
