#pragma once

#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// Answers a command task's job. The reference and each entrant are programs of their own, each in
/// a private copy, and take turns. Throws InputError if the task fails its own test.
Answer judge_project(const Project& project, const Job& job, const LocalGpu& gpu);

}  // namespace tuner::harness
