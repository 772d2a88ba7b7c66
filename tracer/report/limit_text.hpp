// The parts of a report that come from counts and experiments.
#pragma once

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

/// The limit that binds and the share of it reached, or why that is unknown.
std::string describe_limit(const Explanation& explanation);

/// "without these conflicts, 534.0 -> 43.0 us", or why the experiment was dropped.
std::string describe_experiment(const Experiment& experiment);

/// What a finding's gain rests on: "measured: ..." or "an estimate".
std::string describe_basis(const Finding& finding);

std::string describe_line_costs(const Explanation& explanation, std::size_t most_rows);

}  // namespace tuner::tracer
