// Runs kernels without judging them: for external profilers, sanitizers and GPU health checks.
#pragma once

#include <string>
#include <vector>

#include "harness/judge/job_context.hpp"

namespace tuner::harness {

/// Calls `who` (the reference, or a candidate's index) once on each case, between profiler start
/// and stop marks. It allocates no guard bands, which would hide small overruns from a sanitizer.
void exercise(const Job& job, const TaskLoader& load_task, const Path& memos,
              const std::string& who, const std::vector<std::string>& case_numbers);

/// Calls a candidate on one case, and then again with only the first and the last block of each
/// launch, where that is possible. The first call leaves valid data for those blocks to read.
/// In the second call, each kernel with shared memory has its `name_of_copy`.
void exercise_outer_blocks(const Job& job, const TaskLoader& load_task, const Path& nvdisasm,
                           std::size_t candidate, std::size_t case_index);

/// Throws unless the GPU can still write memory, and read back what it wrote.
void require_health();

}  // namespace tuner::harness
