#include "harness/projects/project_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "harness/gpus/gpu_sharing.hpp"
#include "harness/job/accuracy.hpp"
#include "harness/job/floor.hpp"
#include "harness/job/secret_rng.hpp"
#include "harness/job/statistics.hpp"
#include "harness/job/timer_protocol.hpp"
#include "harness/projects/program.hpp"
#include "harness/projects/project_sanitizer.hpp"
#include "harness/projects/project_tracing.hpp"
#include "harness/sandbox/sanitizer.hpp"
#include "harness/task/bundle.hpp"
#include "platform/text.hpp"
#include "tracer/instrument/kernel_pattern.hpp"

namespace tuner::harness {
namespace {

/// Thrown to end a job with this answer.
struct Rejection : std::exception {
  explicit Rejection(Answer given) : answer(std::move(given)) {}

  Answer answer;
};

struct RunningProgram {
  std::unique_ptr<PrivateCopy> copy;
  std::vector<std::string> words;
  std::unique_ptr<Program> program{};
  std::map<std::string, std::vector<std::string>> kernels_by_shape{};
};

class ProjectJudge {
 public:
  ProjectJudge(const Project& project, const Job& job, const LocalGpu& gpu)
      : project_(project), job_(job), gpu_(gpu), rng_(job.input_seed, "inputs") {}

  Answer answer() {
    SharingMonitor monitor(gpu_.gpu, job_.candidates.size() + 1);
    for (const BuiltCandidate& candidate : job_.candidates) {
      build_and_start(project_.run, candidate.knobs, unbundle(project_, candidate.source));
    }
    build_and_start(project_.reference, job_.default_knobs, {});
    for (const Case& subject : job_.cases) evaluate(subject);
    time_every_shape();
    for (RunningProgram& side : programs_) side.program.reset();
    answer_.sharing = monitor.finish();
    answer_.timed_all_distributions = true;  // A command task has only one distribution.
    answer_.reference =
        project_.reference == project_.run ? "the project as it was" : "its reference";
    answer_.error_bound = job_.tolerance;
    answer_.timer = timer_protocol::timer_name;
    answer_.less_trusted = true;
    if (wants_sanitizer(job_, answer_)) sanitize_challenger();
    if (answer_.verdict != Verdict::correct) throw Rejection(answer_);
    trace();
    return answer_;
  }

 private:
  bool is_reference(std::size_t index) const { return index == job_.candidates.size(); }

  [[noreturn]] void fail(std::size_t index, Answer failed) const {
    if (!current_step_.empty()) failed.reason = fmt::format("{}: {}", current_step_, failed.reason);
    if (is_reference(index)) throw InputError("the task's reference fails: " + failed.reason);
    failed.failed_candidate = index;
    throw Rejection(std::move(failed));
  }

  void build_and_start(const std::vector<std::string>& words, const agent::KnobValues& knobs,
                       const std::map<std::string, Bytes>& edits) {
    RunningProgram& side =
        programs_.emplace_back(std::make_unique<PrivateCopy>(project_, gpu_, knobs, edits), words);
    if (const auto log = side.copy->build()) {
      fail(programs_.size() - 1, failure(Verdict::compile_error, *log));
    }
    side.program = std::make_unique<Program>(*side.copy, words, job_.method.l2,
                                             std::chrono::seconds(project_.timeout_seconds));
  }

  /// Seeds have 31 bits, which every random number generator accepts.
  std::uint32_t new_seed() { return static_cast<std::uint32_t>(rng_() >> 33); }

  ProgramCall call(std::size_t index, const Case& subject, std::uint32_t seed) {
    auto result = programs_[index].program->call(subject.shape, seed);
    if (auto* failed = std::get_if<Answer>(&result)) {
      // The program's log could reveal a hidden shape, so keep only the first line.
      if (subject.hidden) failed->reason.resize(split(failed->reason, "\n").front().size());
      fail(index, std::move(*failed));
    }
    return std::get<ProgramCall>(std::move(result));
  }

  Accuracy compare(const Bytes& actual, const Bytes& expected) const {
    return compare_values(actual, expected, job_.dtype, job_.tolerance);
  }

  /// Calls all programs on one new seed, in random order, and checks the challengers' outputs.
  std::vector<ProgramCall> run_round(const Case& subject) {
    std::vector<std::size_t> order(programs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, rng_);
    const std::uint32_t seed = new_seed();
    std::vector<ProgramCall> calls(programs_.size());
    for (const std::size_t index : order) {
      calls[index] = call(index, subject, seed);
      programs_[index].kernels_by_shape[subject.label] = calls[index].kernels;
    }
    for (std::size_t index = 0; !is_reference(index) && !job_.candidates[index].incumbent;
         ++index) {
      const Accuracy accuracy = compare(calls[index].output, calls.back().output);
      if (accuracy.complaint) fail(index, failure(Verdict::wrong_answer, *accuracy.complaint));
      answer_.worst_error = std::max(answer_.worst_error, accuracy.worst_error);
    }
    return calls;
  }

  void test_the_task(const Case& subject) {
    const std::size_t reference = job_.candidates.size();
    const std::uint32_t seed = new_seed();
    const Bytes right = call(reference, subject, seed).output;
    const std::size_t element = size_in_bytes(job_.dtype);
    const auto require = [&](bool holds, const char* otherwise) {
      if (holds) return;
      throw InputError(
          fmt::format("the task fails its own test on {}: {}", subject.label, otherwise));
    };
    const auto passes = [&](const Bytes& output) { return !compare(output, right).complaint; };
    require(!right.empty(),
            "its output is empty. That is a pipe, which numpy's tofile cannot fill");
    require(right.size() % element == 0, "its output is no array of its dtype");
    require(passes(call(reference, subject, seed).output), "one seed gives two outputs, or a NaN");
    require(!passes(call(reference, subject, new_seed()).output),
            "another seed gives the same output");
    require(!passes(Bytes(right.size(), 0)), "a kernel that only writes zeros would pass");
  }

  void require_allowed_kernels(std::size_t index, const ProgramCall& ours,
                               const ProgramCall& reference) const {
    if (ours.kernels_outside > reference.kernels_outside) {
      fail(index,
           failure(Verdict::off_limits,
                   fmt::format("it ran {} kernels where they are not timed, and the reference {}",
                               ours.kernels_outside, reference.kernels_outside)));
    }
    const tracer::KernelPattern allowed(project_.kernels);
    for (const std::string& kernel : ours.kernels) {
      if (allowed.matches(kernel)) continue;
      fail(index, failure(Verdict::off_limits,
                          fmt::format("it ran {}, and the task allows only kernels that match {}",
                                      clip(kernel, 200), project_.kernels)));
    }
  }

  void evaluate(const Case& subject) {
    current_step_ = subject.label;
    if (subject.scored) test_the_task(subject);
    // JIT compilers and autotuners run in a shape's first call, so this round is not timed.
    run_round(subject);
    if (!subject.scored) return;
    answer_.times.emplace_back(subject.label, 0, "", Samples(),
                               std::vector<Samples>(job_.candidates.size()));
  }

  void time_every_shape() {
    const auto start = std::chrono::steady_clock::now();
    do {
      for (ShapeTimes& times : answer_.times) {
        time_interleaved(*std::ranges::find(job_.cases, times.shape, &Case::label), times);
      }
    } while (job_.until_precise &&
             wants_more_rounds(answer_.times, std::chrono::steady_clock::now() - start));
  }

  void time_interleaved(const Case& subject, ShapeTimes& times) {
    current_step_ = subject.label + ", in a timed call";
    for (int round = 0; round < job_.rounds; ++round) {
      const std::vector<ProgramCall> calls = run_round(subject);
      const Demand demand{0, static_cast<double>(calls.back().output.size())};
      for (std::size_t index = 0; index < calls.size(); ++index) {
        const ProgramCall& each = calls[index];
        times.megahertz.push_back(std::round(each.megahertz));
        (is_reference(index) ? times.reference : times.candidates[index])
            .push_back(each.microseconds);
        if (is_reference(index) || job_.candidates[index].incumbent) continue;
        require_allowed_kernels(index, each, calls.back());
        if (const auto proof = find_impossible_time({each.microseconds}, gpu_.gpu, demand)) {
          fail(index, failure(Verdict::too_fast, *proof));
        }
      }
    }
  }

  void sanitize_challenger() {
    const RunningProgram& side = programs_.at(job_.challenger());
    std::vector<std::set<std::string>> kernels;
    for (const Case& subject : job_.cases) {
      const std::vector<std::string>& names = side.kernels_by_shape.at(subject.label);
      kernels.emplace_back(names.begin(), names.end());
    }
    sanitize_program(*side.copy, side.words, job_, kernels, answer_);
  }

  /// Each trace restarts the program, so the candidate is traced only on its weakest shape.
  void trace() {
    if (!job_.trace_candidate && !job_.trace_reference) return;
    if (job_.tracer.kind != TracerChoice::Kind::splice) {
      answer_.tracing_problems.emplace_back("a command task can be traced only by splicing");
      return;
    }
    if (job_.trace_candidate) {
      RunningProgram& side = programs_.front();
      const Case& subject = job_.cases[weakest_of(answer_.times)];
      trace_program({*side.copy, side.words, side.kernels_by_shape[subject.label], subject, false,
                     job_.depth, true},
                    answer_);
    }
    bool is_first = true;
    for (const Case& subject : job_.cases) {
      if (!job_.trace_reference || !subject.scored) continue;
      RunningProgram& side = programs_.back();
      trace_program({*side.copy, side.words, side.kernels_by_shape[subject.label], subject, true,
                     job_.depth, std::exchange(is_first, false)},
                    answer_);
    }
  }

  const Project& project_;
  const Job& job_;
  const LocalGpu& gpu_;
  SecretRng rng_;
  std::deque<RunningProgram> programs_;  ///< The candidates, then the reference.
  std::string current_step_;
  Answer answer_;
};

}  // namespace

Answer judge_project(const Project& project, const Job& job, const LocalGpu& gpu) {
  try {
    return ProjectJudge(project, job, gpu).answer();
  } catch (const Rejection& rejection) {
    Answer answer = rejection.answer;
    answer.less_trusted = true;
    return answer;
  }
}

}  // namespace tuner::harness
