#pragma once

#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// Answers a command task's job. The reference and each candidate run as separate programs, each in
/// a private copy, and are timed interleaved. Throws InputError if the task fails its own test.
Answer judge_project(const Project& project, const Job& job, const LocalGpu& gpu);

}  // namespace tuner::harness
