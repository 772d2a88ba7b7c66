#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

struct LineCost {
  const SourceText* source = nullptr;
  double share = 0;                ///< Of the warps' time.
  std::uint64_t instructions = 0;  ///< Executed by warps.
};

/// The shares come from stall samples, or else from a model of the counted instructions' costs.
/// The result is empty for a trace without metrics or without line information.
std::vector<LineCost> find_line_costs(const Trace& trace);

}  // namespace tuner::tracer
