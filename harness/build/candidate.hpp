#pragma once

#include <variant>

#include "harness/build/toolchain.hpp"
#include "harness/job/job.hpp"

namespace tuner::harness {

/// A candidate that is ready for a GPU, or the failed answer that it gets without one.
using Built = std::variant<BuiltCandidate, Answer>;

/// Compiles the candidate, and runs its `plan` for every case in a process of its own.
Built build_candidate(const Toolchain& toolchain, const agent::Candidate& candidate,
                      const std::vector<Case>& cases, const Device& device);

/// The same for either kind of task. A project is built later, where it runs.
Built build_candidate(const Toolchain& toolchain, const TaskFile& task,
                      const agent::Candidate& candidate, const std::vector<Case>& cases,
                      const Device& device);

/// Of a cubin or a code object.
std::vector<std::string> kernel_names(const Bytes& binary);

}  // namespace tuner::harness
