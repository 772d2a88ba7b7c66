// The runs of the user's program that `tuner optimize` makes. Each writes its output to a log.
#pragma once

#include <set>
#include <variant>

#include "harness/optimize/outputs.hpp"
#include "harness/program/user_program.hpp"

namespace tuner::harness {

struct FailedRun {
  std::string reason;  ///< It names the log.
};

template <class Value>
using OrFailedRun = std::variant<Value, FailedRun>;

/// What is put into the program.
struct Variant {
  Path package{};  ///< The folder with `__init__.py`, or empty for nothing.
  std::vector<std::string> traced_tasks{};  ///< These run their traced operators.
  bool is_perturbed = false;                ///< Rounding errors are added to those.
};

/// Each method throws Unavailable if the user interrupts the program.
class ProgramRuns {
 public:
  ProgramRuns(const Path& folder, const Optimization& optimization)
      : folder_(absolute(folder)), optimization_(optimization) {}

  /// This is the program as the user runs it.
  TimedRun time_unchanged() const;

  /// Writes the tasks and sites.py into the optimization's folder.
  OrFailedRun<Prospects> find_prospects() const;

  // These three fix PyTorch's, NumPy's and Python's random seeds.
  /// Returns those of the variant's traced tasks that the program calls.
  OrFailedRun<std::set<std::string>> find_called_tasks(const Variant& variant) const;
  OrFailedRun<OutputSamples> sample_outputs(const Variant& variant) const;
  OrFailedRun<RunTime> time(const Variant& variant);

  /// The last run that `time` made without a package, if one has succeeded.
  const std::optional<TimedRun>& last_plain_run() const { return last_plain_run_; }

  Path log_of(const std::string& run) const;

 private:
  ProgramSetup set_up(const std::string& run, Variables variables) const;
  std::optional<FailedRun> find_failure(const Completion& ending, const Path& log) const;
  std::optional<FailedRun> run_untimed(const std::string& run, Variables variables) const;

  Path folder_;
  const Optimization& optimization_;
  std::optional<TimedRun> last_plain_run_;
};

}  // namespace tuner::harness
