#include "harness/report/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/report/feedback.hpp"
#include "harness/report/limits.hpp"
#include "harness/report/outcome.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/target.hpp"

namespace tuner::harness {
namespace {

std::string time_and_rate(double microseconds, double operations) {
  if (operations <= 0) return fmt::format("{:>17}", microseconds_text(microseconds));
  const double teraflops = operations / microseconds / 1e6;
  return fmt::format("{:>9} {:>7.{}f}", microseconds_text(microseconds), teraflops,
                     teraflops < 10 ? 2 : 0);
}

std::string list_refuted(const CampaignRecord& record) {
  std::string text;
  for (const int number : record.refuted) {
    text += fmt::format("Iteration {} led, but {}\n", number,
                        record.history.at(static_cast<std::size_t>(number)).complaint);
  }
  return text;
}

std::string describe_gain(const CampaignRecord& record, const Outcome& outcome) {
  const Iteration& leader = record.leader;
  if (leader.number == 0) {
    return fmt::format("No {}candidate beat the seed.\n", record.refuted.empty() ? "" : "other ");
  }
  const agent::KnobValues& knobs = leader.candidate.knobs;
  const std::string name =
      knobs.empty() ? fmt::format("Iteration {} ", leader.number)
                    : fmt::format("Iteration {} ({})\n", leader.number, agent::describe(knobs));
  const std::string doubt = outcome.unconfirmed.value_or("");
  if (const auto& gain = outcome.leader_gain) {
    std::string verdict = outcome.confirmed ? "confirmed" : "unconfirmed, as " + doubt;
    if (outcome.best != &leader) {
      verdict = name_of(gain->comparison()) + " and not confirmed, so the seed stands";
    }
    return fmt::format(
        "{}is {:.3f}x the seed on a second measurement (99% interval {:.3f} to {:.3f}): {}.\n",
        name, gain->estimate, gain->low, gain->high, verdict);
  }
  if (record.confirmation && outcome.best != &leader) {
    return fmt::format("{}led, but failed its second check, so the seed stands: {}\n", name,
                       headline(record.confirmation->reason));
  }
  return fmt::format("{}is {:.3f}x the seed: unconfirmed, as {}.\n", name, outcome.speedup_vs_seed,
                     doubt);
}

}  // namespace

std::string describe(const Gpu& gpu) {
  if (gpu.name.empty()) return "a GPU that has not answered yet";
  if (gpu.vendor() == Vendor::nvidia) return fmt::format("{} (driver {})", gpu.name, gpu.driver);
  return fmt::format("{} ({}, {}; {})", gpu.name, gpu.amd_target, gpu.driver,
                     tracer::amd::never_run_notice);
}

std::string recording_notice(const Header& header) {
  if (!header.recording) return {};
  return fmt::format("Replay, with no GPU in use: every time and trace was recorded on {}, {}.\n",
                     describe(header.gpu), *header.recording);
}

std::string progress_line(const Iteration& iteration) {
  const Answer& answer = iteration.answer;
  const std::string number = iteration.number == 0 ? "seed" : std::to_string(iteration.number);
  const std::string idea = iteration.number == 0 ? agent::describe(iteration.candidate.knobs)
                                                 : headline(iteration.hypothesis);
  const auto score = iteration.score();
  if (!score) {
    const Answer& failed = iteration.refutation ? *iteration.refutation : answer;
    return fmt::format("{:>5}  {:<26} {}\n{:7}{}\n", number, name_of(failed.verdict), idea, "",
                       headline(failed.reason));
  }
  std::string line = fmt::format("{:>5}  {:.3f}x {:>4} sites {:>5.1f} s  {}\n", number, *score,
                                 answer.sites_spliced, answer.seconds, idea);
  if (answer.sharing == Sharing::shared) {
    line += fmt::format("{:7}{}\n", "", "timed beside another process on the GPU");
  }
  if (!answer.tracing_problems.empty()) {
    line += fmt::format("{:7}{}\n", "", headline(answer.tracing_problems.front()));
  }
  return line;
}

std::string closing_table(const CampaignRecord& record) {
  std::string text = describe_state(record);
  const auto outcome = find_outcome(record);
  if (!outcome) return text + record.seed.report;

  const Answer& seed = record.seed.answer;
  const WeakestShape weakest = weakest_shape(outcome->best->answer, seed, "best");
  if (!weakest.traces.empty()) {
    text += fmt::format("\nOn the weakest shape, {}:\n{}", weakest.shape,
                        compare_stalls(weakest.traces));
  }
  text += fmt::format("\n  {:<28}{:>17}{:>17}{:>17}\n", "", "seed", "best", seed.reference);
  const bool has_rates = outcome->shapes.at(0).operations > 0;
  text += fmt::format("  {0:<28}{1:>17}{1:>17}{1:>17} {2:>9}\n", "shape",
                      has_rates ? "us TFLOP/s" : "us", "speed-up");
  for (const ShapeOutcome& row : outcome->shapes) {
    text += fmt::format("  {:<28}{}{}{} {:>8.3f}x\n", row.shape,
                        time_and_rate(row.seed_microseconds, row.operations),
                        time_and_rate(row.best_microseconds, row.operations),
                        time_and_rate(row.reference_microseconds, row.operations),
                        row.speedup_vs_reference);
  }
  text += fmt::format("  {:<28}{:>16.3f}x{:>16.3f}x\n\n", "geometric mean",
                      outcome->seed_speedup_vs_reference, outcome->speedup_vs_reference);
  const std::string limits =
      describe_reference_choices(seed) + describe_limits(outcome->best->answer);
  if (!limits.empty()) text += limits + '\n';
  return text + describe_result(record, *outcome);
}

std::string describe_result(const CampaignRecord& record, const Outcome& outcome) {
  const bool has_second = record.confirmation && record.confirmation->verdict == Verdict::correct;
  const Answer& measured = has_second ? *record.confirmation : outcome.best->answer;
  return list_refuted(record) + describe_gain(record, outcome) +
         describe(outcome.other_distributions, measured.reference, "the seed") +
         (measured.timed_all_distributions || measured.less_trusted
              ? ""
              : "That holds for the first distribution; no other was timed.\n") +
         describe_conditions(measured);
}

std::string describe_state(const CampaignRecord& record) {
  if (record.running) return "It is running.\n";
  return fmt::format("Stopped: {}.\n",
                     record.stopped.value_or("it was cut short; `tuner resume` goes on"));
}

std::string describe_spending(const CampaignRecord& record) {
  const Budget& budget = record.setup.budget;
  const Spending& spent = record.spending;
  const agent::Usage& usage = spent.total.usage;
  const auto row = [](const char* name, const std::string& amount, const auto& limit,
                      const std::string& note = "") {
    return fmt::format("  {:<13} {:>10}{}{}\n", name, amount,
                       limit ? fmt::format(" of {}", *limit) : "", note);
  };
  std::string text =
      row("iterations", std::to_string(std::max<std::size_t>(record.history.size(), 1) - 1),
          budget.iterations) +
      row("sweep points", std::to_string(record.sweep_points), budget.sweep_points) +
      row("hours", fmt::format("{:.2f}", spent.seconds / 3600), budget.hours) +
      row("GPU minutes", fmt::format("{:.1f}", spent.total.gpu_seconds / 60), budget.gpu_minutes);
  if (spent.requests == 0) return text;
  text +=
      row("tokens", std::to_string(usage.tokens()), budget.tokens,
          fmt::format(", in {} requests: {} in, {} read from the cache, {} written to it, {} out",
                      spent.requests, usage.input_tokens, usage.cache_read_tokens,
                      usage.cache_write_tokens, usage.output_tokens));
  text += row("dollars", usage.dollars > 0 ? fmt::format("{:.2f}", usage.dollars) : "no prices",
              budget.dollars);
  if (spent.estimated_tokens == 0) return text;
  return text + fmt::format(
                    "  Of these, {} tokens and {:.2f} dollars are estimates, for requests whose "
                    "cost no server stated.\n",
                    spent.estimated_tokens, spent.estimated_dollars);
}

}  // namespace tuner::harness
