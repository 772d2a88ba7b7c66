#pragma once

#include <string>
#include <vector>

#include "harness/build/candidate.hpp"
#include "harness/executors/executor.hpp"

namespace tuner::harness {

enum class JobKind : std::uint8_t {
  screening,   ///< 5 rounds rank candidates that differ by about a percent, within seconds.
  confirming,  ///< 30 rounds, and more until the interval can show a gain of 1%.
};

constexpr int screening_rounds = 5;
constexpr int confirming_rounds = 30;

struct JobOptions {
  JobKind kind = JobKind::screening;
  bool trace_candidate = false;
  bool trace_reference = false;
  Depth depth = Depth::brief;
  TracerChoice tracer{};
  bool sanitize = false;
  std::optional<std::uint64_t> input_seed{};  ///< To repeat a job. Otherwise it is a new secret.
  bool times_all_distributions = false;
  bool returns_memos = false;
  Memos memos{};
};

/// A kernel that was judged before. It is timed beside the candidates, and changes nothing else.
struct Incumbent {
  static constexpr int from_a_file = -1;

  int iteration = 0;
  agent::Candidate candidate;
};

/// One job's worth of work: all candidates on new random inputs, with their timing interleaved.
struct EvaluationRequest {
  std::vector<agent::Candidate> candidates;
  JobOptions options;
  std::string step{};  ///< The same whenever this errand is run again, and no other's.
  std::optional<Incumbent> incumbent{};
};

struct Evaluation {
  Answer answer;
  std::string job_key;       ///< Empty if no GPU was asked.
  std::string cubin_sha256;  ///< Of the first candidate; empty if it was not built.
};

/// Takes candidates from source to answer. Any number of threads may use it.
class Evaluator {
 public:
  /// `campaign` is its id, if there is one.
  Evaluator(const TaskFile& task, const Toolchain& toolchain, Executor& executor,
            std::string campaign = "");

  const TaskFile& task() const { return task_; }
  Executor& executor() const { return executor_; }

  /// In the whole process, as many run at once as there are cores.
  Built build(const agent::Candidate& candidate) const;

  /// The job, or the answer of a candidate that needs none to fail.
  std::variant<Job, Answer> prepare(const EvaluationRequest& request) const;

  Evaluation evaluate(const std::variant<Job, Answer>& prepared) const;

 private:
  Built build(const agent::Candidate& candidate, const std::vector<Case>& cases) const;

  const TaskFile& task_;
  const Toolchain& toolchain_;
  Executor& executor_;
  std::string campaign_;
  std::string fingerprint_;
};

}  // namespace tuner::harness
