#include "harness/report/experiment_report.hpp"

#include <fmt/core.h>

#include "platform/text.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/report/limit_text.hpp"

namespace tuner::harness {
namespace {

std::string describe_requested(const tracer::Trace& trace) {
  if (!trace.metrics) {
    return fmt::format("  not run: {}\n", trace.metrics_problem.empty()
                                              ? "this worker runs no experiments"
                                              : trace.metrics_problem);
  }
  std::string text;
  for (const tracer::Experiment& experiment : trace.metrics->experiments) {
    if (experiment.subject != "requested") continue;
    text += "  " + describe_experiment(experiment);
    if (experiment.dropped.empty()) {
      text += fmt::format(" ({:+.1f}% time)", -100 * experiment.gain_share());
    }
    text += '\n';
  }
  return text.empty()
             ? "  not run: only the first shape gets experiments, and their time is limited\n"
             : text;
}

}  // namespace

std::string write_experiment_report(const Answer& answer, int iteration) {
  if (answer.verdict != Verdict::correct) {
    return fmt::format("The experiment on iteration {} did not run. {}: {}\n", iteration,
                       name_of(answer.verdict), answer.reason);
  }
  std::string launches;
  for (const ShapeTrace& each : answer.traces) {
    if (each.of_reference) continue;
    launches += fmt::format("{} on {}:\n{}", clip(tracer::short_name(each.trace.kernel), 120),
                            each.shape, describe_requested(each.trace));
  }
  std::string text = fmt::format("The experiment on iteration {}:\n{}", iteration,
                                 launches.empty() ? "  not run: no launch was traced\n" : launches);
  for (const std::string& problem : answer.tracing_problems) {
    text += fmt::format("note: {}\n", problem);
  }
  return text;
}

}  // namespace tuner::harness
