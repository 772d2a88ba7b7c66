// Chooses the experiments for a trace whose instructions have been counted.
#pragma once

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// The most telling come first.
std::vector<Experiment> plan_experiments(const Trace& trace);

/// If the request names no code that ran, the result is dropped, with the reason.
Experiment plan_experiment(const Trace& trace, const ExperimentRequest& request);

}  // namespace tuner::tracer
