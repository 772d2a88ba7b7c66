#pragma once

#include <fmt/format.h>

#include <cstdio>

#include "harness/campaign/evaluator.hpp"
#include "harness/executors/target.hpp"
#include "harness/job/secret_rng.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {

/// Judges on this machine's first GPU, as `tuner judge` does.
struct LocalJudge {
  explicit LocalJudge(const std::string& task_name) : task(load_task(task_name)) {
    fmt::print("{} on {}\n", task.name, target.executor->gpu().name);
  }

  Job prepare(std::vector<agent::Candidate> candidates, JobOptions options) const {
    auto prepared = evaluator.prepare({std::move(candidates), std::move(options)});
    if (const auto* failed = std::get_if<Answer>(&prepared)) throw InputError(failed->reason);
    return std::get<Job>(std::move(prepared));
  }

  /// On new inputs each time.
  Answer judge(Job job) const {
    job.input_seed = SecretRng::new_seed();
    Answer answer = evaluator.evaluate(job).answer;
    if (answer.verdict != Verdict::correct) throw InputError(answer.reason);
    return answer;
  }

  TaskFile task;
  Target target{
      task.portable(),
      make_executor(task.portable(), {.kind = ExecutorSettings::Kind::local, .gpus = 1}, [] {})};
  Evaluator evaluator{task, target.toolchain, *target.executor};
};

/// The whole of a `main` whose arguments are tasks.
inline int measure_each_task(int count, char** words, void (*measure)(const LocalJudge&)) {
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  try {
    for (int index = 1; index < count; ++index) measure(LocalJudge(words[index]));
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}

}  // namespace tuner::harness
