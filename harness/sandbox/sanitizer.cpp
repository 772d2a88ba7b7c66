#include "harness/sandbox/sanitizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <numeric>

#include "harness/job/statistics.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/text.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/nvidia/binary/renaming.hpp"

namespace tuner::harness {
namespace {

using Words = SanitizerTarget::Words;

constexpr int faulted_status = 12;

/// On an H200, racecheck took about 30 s for a GEMM of 0.8 ms. A job that asks for the sanitizer
/// is worth more time than a new leader's.
constexpr double longest_asked_microseconds = 1000;
constexpr double longest_unasked_microseconds = 200;

/// Reads the log, dropping the `=====` prefix of each line and the host's stack frames.
std::string read_log(const Path& file) {
  std::string text;
  const Bytes log = exists(file) ? read_file(file) : "";
  for (std::string_view line : split_lines(log)) {
    line = trim(line.substr(std::min(line.find_first_not_of('='), line.size())));
    if (line.empty() || line == "COMPUTE-SANITIZER" || line.starts_with("Host Frame") ||
        line.starts_with("Saved host")) {
      continue;
    }
    text += fmt::format("{}{}", text.empty() ? "" : "\n", line);
  }
  return clip(text, 1500);
}

std::string with_own_names(std::string log, const std::vector<LaunchSequence>& sequences) {
  for (const LaunchSequence& sequence : sequences) {
    for (const std::string& kernel : sequence.kernel_names()) {
      boost::replace_all(log, " at " + tracer::nvidia::name_of_copy(kernel) + '+',
                         " at " + tracer::short_name(kernel) + '+');
    }
  }
  return log;
}

std::string explain_failure(const SanitizerRun& run, const std::string& log) {
  if (run.completion.ending == Completion::Ending::timed_out) {
    return "it ran out of time. It can hang if a warp synchronizes with another between its "
           "cluster "
           "barrier's arrive and wait. Or else give the task small `check_shapes` that launch "
           "every kernel";
  }
  return fmt::format(
      "it {}{}{}",
      run.completion.succeeded() ? "ended before the kernels had run" : run.completion.describe(),
      log.empty() ? "" : ". ", split(log, "\n").front());
}

bool is_clean(const SanitizerRun& run) { return run.completion.succeeded() && run.reached_the_end; }

/// The timed cases come first, in the order of their times in the answer.
double microseconds_of(const Job& job, const Answer& answer, std::size_t case_index) {
  if (!job.cases.at(case_index).scored) return 0;
  return median(answer.times.at(case_index).candidates.at(job.challenger()));
}

bool is_too_long_for_racecheck(const Job& job, const Answer& answer,
                               const std::vector<std::size_t>& cases) {
  const double longest = job.sanitize ? longest_asked_microseconds : longest_unasked_microseconds;
  return std::ranges::all_of(job.cases, &Case::scored) &&
         std::ranges::any_of(cases, [&](std::size_t index) {
           return microseconds_of(job, answer, index) > longest;
         });
}

/// Returns the first run that is not clean, or else the last.
SanitizerRun check_outer_blocks(const SanitizerTarget& target, const Words& tool,
                                const std::vector<std::size_t>& cases) {
  SanitizerRun run;
  for (const std::size_t index : cases) {
    // With CUDA 13.4, `--launch-skip` beside a filter of names did not skip the first, whole call.
    Words words = tool;
    words.insert(words.end(), {"--target-processes", "application-only"});
    for (const std::string& kernel : target.sequences.at(index).kernel_names()) {
      words.insert(words.end(), {"--kernel-name", "kne=" + tracer::nvidia::name_of_copy(kernel)});
    }
    run = target.run_outer_blocks(words, index);
    if (!is_clean(run)) break;
  }
  return run;
}

}  // namespace

bool wants_sanitizer(const Job& job, const Answer& answer) {
  return answer.verdict == Verdict::correct &&
         job.candidates.at(job.challenger()).language != Language::reference &&
         (job.sanitize || may_take_lead(job, answer.times));
}

std::vector<std::size_t> choose_racecheck_cases(const Job& job, const Answer& answer,
                                                const std::vector<LaunchSequence>& sequences) {
  std::vector<std::size_t> order(job.cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t index) { return microseconds_of(job, answer, index); });
  std::vector<std::size_t> chosen;
  std::set<std::string> covered;
  for (const std::size_t index : order) {
    const std::set<std::string> kernels = sequences.at(index).kernel_names();
    if (job.cases[index].scored && std::ranges::includes(covered, kernels)) continue;
    chosen.push_back(index);
    covered.insert(kernels.begin(), kernels.end());
  }
  return chosen;
}

void sanitize(const Job& job, const SanitizerTarget& target, GpuAccess& access, Answer& answer) {
  const auto program = find_cuda_tool("compute-sanitizer");
  if (!program) {
    answer.sanitizer = "not checked: compute-sanitizer is not installed on the GPU's machine; " +
                       how_to_install_nvidia_packages();
    return;
  }
  std::vector<std::string> results;
  // Returns false if the tool found an error.
  const auto check = [&](const std::string& tool, const char* scope, const auto& run_tool) {
    const Words words{*program,
                      "--tool",
                      tool,
                      "--report-api-errors",
                      "no",
                      "--error-exitcode",
                      std::to_string(faulted_status),
                      "--print-limit",
                      "2",
                      "--log-file",
                      target.log};
    remove(target.log);
    const SanitizerRun run = run_tool(words);
    if (is_clean(run)) {
      results.push_back(fmt::format("{} clean{}", tool, scope));
      return true;
    }
    // The sanitizer gives the same status on a machine that forbids it. A run that checks no kernel
    // tells the two apart.
    const std::string log = with_own_names(read_log(target.log), target.sequences);
    if (run.completion.exited_with(faulted_status) &&
        target.run(words, {}).completion.succeeded()) {
      answer = failure(Verdict::unsafe, fmt::format("compute-sanitizer's {}: {}", tool, log));
      answer.failed_candidate = job.challenger();
      return false;
    }
    results.push_back(fmt::format("{} not checked: {}", tool, explain_failure(run, log)));
    return true;
  };

  std::vector<std::size_t> cases(job.cases.size());
  std::iota(cases.begin(), cases.end(), 0);
  if (!check("memcheck", "", [&](const Words& words) { return target.run(words, cases); })) return;

  cases = choose_racecheck_cases(job, answer, target.sequences);
  const bool is_long = is_too_long_for_racecheck(job, answer, cases);
  const auto racecheck = [&](const Words& words) {
    SanitizerRun run;
    access.beside_few([&] {
      run = is_long ? check_outer_blocks(target, words, cases) : target.run(words, cases);
    });
    return run;
  };
  if (!check("racecheck", is_long ? in_outer_blocks : "", racecheck)) return;
  answer.sanitizer = fmt::format("{}", fmt::join(results, "; "));
}

}  // namespace tuner::harness
