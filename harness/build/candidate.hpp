#pragma once

#include <variant>

#include "harness/build/nvcc.hpp"
#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// A candidate that is ready for a GPU, or the failed answer that it gets without one.
using Built = std::variant<Entrant, Answer>;

/// Compiles the candidate, and runs its `plan` for every case in a process of its own.
Built build_candidate(const Nvcc& nvcc, const agent::Candidate& candidate,
                      const std::vector<Case>& cases, const Device& device);

/// The same for either kind of task. A project is built later, where it runs.
Built build_candidate(const Nvcc& nvcc, const TaskFile& task, const agent::Candidate& candidate,
                      const std::vector<Case>& cases, const Device& device);

}  // namespace tuner::harness
