// Runs that judge nothing.
#pragma once

#include <string>
#include <vector>

#include "harness/job/job.hpp"

namespace tuner::harness {

/// One call on each of the cases, between the marks that start and stop a profiler. There are no
/// guard bands, which would hide small overruns from a sanitizer.
void exercise(const Job& job, const Path& memos, const std::string& who,
              const std::vector<std::string>& case_numbers);

/// Throws unless the GPU can still write memory, and read back what it wrote.
void require_health();

}  // namespace tuner::harness
