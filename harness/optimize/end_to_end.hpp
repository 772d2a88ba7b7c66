// Runs the whole program with and without its winners, and keeps only those that help.
#pragma once

#include "harness/optimize/program_runs.hpp"

namespace tuner::harness {

struct WinnerSet {
  enum class Code : std::uint8_t {
    kernels,
    traced,     ///< Each task's traced operators run in its winner's place.
    perturbed,  ///< So they do here, with rounding errors added.
  };

  std::vector<std::string> tasks{};
  Code code = Code::kernels;
};

/// The two kinds of run that the check needs.
struct ProgramUnderTest {
  std::function<OrFailedRun<OutputSamples>(const WinnerSet&)> sample_outputs;
  std::function<OrFailedRun<RunTime>(const WinnerSet&)> time;
};

struct CheckListener {
  std::function<void(const std::string&)> say;
  /// Gets each point from which the check could go on.
  std::function<void(const CheckProgress&)> save;
};

/// The last run is always one without winners, so any file that the program writes is its own.
/// Throws Unavailable if the program fails without winners.
EndToEnd check_end_to_end(const CheckProgress& start, const ProgramUnderTest& program,
                          const CheckListener& listener);

/// Does only the first stage of that check, with all of `tasks` together.
OutputCheck check_outputs_again(const std::vector<std::string>& tasks,
                                const ProgramUnderTest& program);

}  // namespace tuner::harness
