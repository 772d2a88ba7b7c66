// compute-sanitizer: which shapes each of its tools checks, and what its result means.
#pragma once

#include <functional>

#include "harness/gpus/gpu_turns.hpp"
#include "harness/job/job.hpp"
#include "harness/launches/launch_sequence.hpp"
#include "platform/process/process.hpp"

namespace tuner::harness {

bool wants_sanitizer(const Job& job, const Answer& answer);

struct SanitizerRun {
  Completion completion;
  /// A sanitizer that fails to start its program can still exit with 0.
  bool reached_the_end = false;
};

struct SanitizerTarget {
  using Words = std::vector<std::string>;

  std::vector<LaunchSequence> sequences;  ///< The challenger's, for each case.
  Path log;                               ///< A file that the run may write.
  /// Runs the challenger on those cases, under the command line `tool`.
  std::function<SanitizerRun(const Words& tool, const std::vector<std::size_t>& cases)> run;
  /// Runs it on one case, and then again with only the first and the last block of each launch.
  std::function<SanitizerRun(const Words& tool, std::size_t case_index)> run_outer_blocks;
};

/// Racecheck is too slow to run on every full-size shape. It checks the untimed shapes and, for
/// each kernel that none of them launches, the fastest timed shape that launches it.
std::vector<std::size_t> choose_racecheck_cases(const Job& job, const Answer& answer,
                                                const std::vector<LaunchSequence>& sequences);

/// If the sanitizer finds an error, the verdict becomes `unsafe`. Otherwise `answer.sanitizer` says
/// what was checked, or why it was not.
void sanitize(const Job& job, const SanitizerTarget& target, GpuAccess& access, Answer& answer);

}  // namespace tuner::harness
