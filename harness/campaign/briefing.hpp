// What an agent is told about its task, its GPU and the kind of its kernel.
#pragma once

#include "agent/interface/environment.hpp"
#include "harness/config/setup.hpp"
#include "harness/job/job.hpp"

namespace tuner::harness {

/// Experiments rewrite a cubin that the judge launches itself. Only `splice` offers them, so that
/// the other arms of a study learn nothing from them.
bool can_experiment(const TaskFile& task, const TracerChoice& tracer);

/// `seed` is null until the seed is judged.
agent::Briefing make_briefing(const TaskFile& task, const Gpu& gpu, const Setup& setup,
                              const Answer* seed);

}  // namespace tuner::harness
