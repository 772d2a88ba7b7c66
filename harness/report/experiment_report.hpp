#pragma once

#include "harness/job/job.hpp"

namespace tuner::harness {

/// Tells the agent, for each traced launch, what the experiment that it asked for measured, or why
/// it measured nothing.
std::string write_experiment_report(const Answer& answer, int iteration);

}  // namespace tuner::harness
