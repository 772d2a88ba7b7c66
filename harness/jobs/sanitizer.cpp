#include "harness/jobs/sanitizer.hpp"

#include <fmt/format.h>

#include "harness/jobs/statistics.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr int faulted_status = 12;
constexpr const char* log_file = "sanitizer.log";

/// The leader is chosen by scores from different jobs, which vary by about half as much.
constexpr double least_share_of_lead = 0.98;

struct Check {
  const char* tool;
  bool with_scored_shapes;
};

/// The search for races is too slow for full-size shapes.
constexpr std::array checks{Check{"memcheck", true}, Check{"racecheck", false}};

/// Less the mark that begins each line, and the frames of the host's stack.
std::string read_log(const Workplace& workplace) {
  const Path file = workplace.folder() / log_file;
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

}  // namespace

bool wants_sanitizer(const Job& job, const Answer& answer) {
  if (answer.verdict != Verdict::correct) return false;
  if (job.sanitize) return true;
  const Entrant& rival = job.entrants.back();
  if (job.campaign.empty() || !rival.incumbent || rival.source == job.entrants.front().source) {
    return false;
  }
  return speedup_vs_reference(answer.times, 0) >=
         least_share_of_lead * speedup_vs_reference(answer.times, job.entrants.size() - 1);
}

void sanitize(const Workplace& workplace, Answer& answer) {
  if (workplace.vendor() == Vendor::amd) {
    answer.sanitizer = "not checked: compute-sanitizer needs an NVIDIA GPU";
    return;
  }
  const auto program = find_cuda_tool("compute-sanitizer");
  if (!program) {
    answer.sanitizer = "not checked: compute-sanitizer is not installed";
    return;
  }
  const Job& job = workplace.job();
  std::vector<std::string> results;
  for (const Check& check : checks) {
    std::vector<std::size_t> cases;
    for (std::size_t index = 0; index < job.cases.size(); ++index) {
      if (check.with_scored_shapes || !job.cases[index].scored) cases.push_back(index);
    }
    const auto run_on = [&](const std::vector<std::size_t>& chosen) {
      return workplace.exercise(
          {*program, "--tool", check.tool, "--report-api-errors", "no", "--error-exitcode",
           std::to_string(faulted_status), "--print-limit", "2", "--log-file", log_file},
          std::to_string(job.challenger()), chosen);
    };
    if (cases.empty()) {
      results.push_back(fmt::format("{} not checked: the task has no small shape", check.tool));
      continue;
    }
    const Completion result = run_on(cases);
    if (result.succeeded()) {
      results.push_back(fmt::format("{} clean", check.tool));
      continue;
    }
    // It reports a machine that forbids it as an error too. Only a run with no kernel tells.
    const std::string log = read_log(workplace);
    if (result.exited_with(faulted_status) && run_on({}).succeeded()) {
      answer = failure(Verdict::unsafe, fmt::format("compute-sanitizer's {}: {}", check.tool, log));
      return;
    }
    results.push_back(fmt::format("{} not checked: it {}. {}", check.tool, result.describe(),
                                  split(log, "\n").front()));
  }
  answer.sanitizer = fmt::format("{}", fmt::join(results, "; "));
}

}  // namespace tuner::harness
