#include "harness/optimize/end_to_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

constexpr int choosing_rounds = 3;
constexpr std::size_t fewest_pairs = 6;
constexpr std::size_t most_pairs = 16;
constexpr double widest_final_interval = 1.02;
/// The interval of a large gain may be as wide as this share of the gain.
constexpr double widest_share_of_gain = 0.25;

using Names = std::vector<std::string>;

/// Returns how many of `fine`'s steps one step of `coarse` holds. Fewer steps alone do not show
/// that, since decoding may end sooner. So most kernels that both have must be launched as much
/// more often.
std::size_t steps_within(const RunTime& coarse, const RunTime& fine) {
  const std::size_t factor = (2 * fine.steps + coarse.steps) / (2 * coarse.steps);
  int votes = 0;
  for (const auto& [name, launches] : coarse.launches_in_step) {
    const auto found = fine.launches_in_step.find(name);
    if (found != fine.launches_in_step.end()) votes += launches == factor * found->second ? 1 : -1;
  }
  return votes > 0 ? factor : 1;
}

/// With other kernels, a step may be found to hold two of the other run's, or half of one.
double comparable_step(const RunTime& run, const RunTime& baseline) {
  return run.step_microseconds * static_cast<double>(steps_within(baseline, run)) /
         static_cast<double>(steps_within(run, baseline));
}

double speedup_of(const RunTime& run, const RunTime& over) {
  return run.steps > 0 && over.steps > 0 ? over.step_microseconds / comparable_step(run, over)
                                         : over.run_microseconds / run.run_microseconds;
}

/// Stopping as soon as a gain appears would produce false gains. So the interval must be narrow, or
/// lie several of its widths above 1.
bool is_precise(const Interval& gain) {
  return std::log(gain.high / gain.low) <=
         std::max(std::log(widest_final_interval), widest_share_of_gain * std::log(gain.estimate));
}

Names all_but(Names names, const std::string& left_out) {
  std::erase(names, left_out);
  return names;
}

class Check {
 public:
  Check(CheckProgress start, const ProgramUnderTest& program, const CheckListener& listener)
      : progress_(std::move(start)), program_(program), listener_(listener) {}

  EndToEnd run() {
    if (result_.iterations.empty()) return result_;
    if (progress_.next == CheckStage::outputs) {
      keep_right_winners();
      go_to(CheckStage::worth);
    }
    if (progress_.next == CheckStage::worth) {
      if (result_.kept().size() > 1) keep_helpful_winners();
      go_to(CheckStage::gain);
    }
    if (!result_.kept().empty()) measure_gain();
    if (has_winners_run_last_) require(program_.time({}));
    return result_;
  }

  OutputCheck run_outputs_only(const Names& tasks) {
    const OutputCheck outputs = check_outputs(tasks);
    require(program_.sample_outputs({}));
    return outputs;
  }

 private:
  void go_to(CheckStage stage) {
    progress_.next = stage;
    listener_.save(progress_);
  }

  template <class Value>
  Value require(OrFailedRun<Value> run) {
    has_winners_run_last_ = false;
    if (const auto* failed = std::get_if<FailedRun>(&run)) {
      throw Unavailable("without any winner, " + failed->reason);
    }
    return std::get<Value>(std::move(run));
  }

  void leave_out(const Names& tasks, const std::string& reason) {
    for (const std::string& task : tasks) result_.left_out[task] = reason;
    listener_.say(fmt::format("Left out {}: {}.\n", fmt::join(tasks, ", "), reason));
  }

  OutputCheck check_outputs(const Names& tasks) {
    while (plain_outputs_.size() < 2) {
      plain_outputs_.push_back(require(program_.sample_outputs({})));
    }
    has_winners_run_last_ = true;
    using enum WinnerSet::Code;
    std::map<WinnerSet::Code, OutputSamples> runs;
    for (const WinnerSet::Code code : {traced, perturbed, kernels}) {
      auto run = program_.sample_outputs({tasks, code});
      if (const auto* failed = std::get_if<FailedRun>(&run)) return {0, failed->reason};
      runs[code] = std::get<OutputSamples>(std::move(run));
    }
    const OutputSamples& expected = plain_outputs_.front();
    return compare_outputs(expected,
                           {{expected, plain_outputs_.back()}, {runs[traced], runs[perturbed]}},
                           runs[kernels]);
  }

  void require_right_together() {
    result_.outputs = check_outputs(result_.kept());
    if (!result_.outputs.mismatch.empty()) leave_out(result_.kept(), result_.outputs.mismatch);
  }

  void keep_right_winners() {
    listener_.say("Comparing the program's outputs with and without the winners.\n");
    if (result_.kept().size() == 1) {
      require_right_together();
      return;
    }
    result_.outputs = check_outputs(result_.kept());
    if (result_.outputs.mismatch.empty()) return;
    for (const std::string& task : result_.kept()) {
      const OutputCheck alone = check_outputs({task});
      if (!alone.mismatch.empty()) leave_out({task}, alone.mismatch);
    }
    if (!result_.kept().empty()) require_right_together();
  }

  /// Returns nullopt, with all winners left out, if the run fails.
  std::optional<RunTime> time_with(const Names& tasks) {
    has_winners_run_last_ = true;
    const auto run = program_.time({tasks});
    if (const auto* time = std::get_if<RunTime>(&run)) return *time;
    leave_out(result_.kept(), std::get<FailedRun>(run).reason);
    return std::nullopt;
  }

  /// Each winner is taken out in turn, since one function's forward and backward kernels may help
  /// only together. One whose effect is lost in the noise stays.
  void keep_helpful_winners() {
    const Names tasks = result_.kept();
    listener_.say(fmt::format("Timing the program without each of {} winners.\n", tasks.size()));
    Names useless = tasks;
    for (int round = 0; round < choosing_rounds && !useless.empty(); ++round) {
      const auto with_all = time_with(tasks);
      if (!with_all) return;
      for (const std::string& task : Names(useless)) {
        const auto without = time_with(all_but(tasks, task));
        if (!without) return;
        if (speedup_of(*without, *with_all) < 1) std::erase(useless, task);
      }
    }
    // Winners that all seem useless may only be too small to tell apart, so the last test decides.
    if (useless.empty() || useless == tasks) return;
    leave_out(useless, "the program is no faster with it");
    require_right_together();
  }

  void store_times() {
    const std::vector<RunPair>& pairs = progress_.pairs;
    result_.is_by_step = std::ranges::all_of(
        pairs, [](const RunPair& pair) { return pair.without.steps > 0 && pair.with.steps > 0; });
    result_.microseconds_without.clear();
    result_.microseconds_with.clear();
    const RunTime& first = pairs.front().without;
    for (const auto& [without, with] : pairs) {
      const bool by_step = result_.is_by_step;
      result_.microseconds_without.push_back(by_step ? comparable_step(without, first)
                                                     : without.run_microseconds);
      result_.microseconds_with.push_back(by_step ? comparable_step(with, first)
                                                  : with.run_microseconds);
    }
  }

  /// These runs are new, since those that chose the winners would favour them.
  void measure_gain() {
    listener_.say("Timing the program with and without the winners, in turn.\n");
    std::vector<RunPair>& pairs = progress_.pairs;
    Interval gain;
    for (;;) {
      const RunTime before = require(program_.time({}));
      const auto first = time_with(result_.kept());
      const auto second = first ? time_with(result_.kept()) : std::nullopt;
      if (!first || !second) return;
      pairs.push_back({before, *first});
      pairs.push_back({require(program_.time({})), *second});
      store_times();
      gain = result_.speedup().value_or(Interval());
      listener_.say(fmt::format(
          "  after {} pairs: {}\n", pairs.size(),
          pairs.size() < fewest_pairs ? fmt::format("{:.3f}x", gain.estimate) : describe(gain)));
      if (pairs.size() >= most_pairs || (pairs.size() >= fewest_pairs && is_precise(gain))) break;
      listener_.save(progress_);
    }
    if (gain.comparison() != Comparison::better) {
      leave_out(result_.kept(), "the program is not measurably faster with the winners");
    }
  }

  CheckProgress progress_;
  EndToEnd& result_ = progress_.so_far;
  const ProgramUnderTest& program_;
  const CheckListener& listener_;
  std::vector<OutputSamples> plain_outputs_;
  /// A check that goes on may have been stopped in any run.
  bool has_winners_run_last_ = true;
};

}  // namespace

EndToEnd check_end_to_end(const CheckProgress& start, const ProgramUnderTest& program,
                          const CheckListener& listener) {
  return Check(start, program, listener).run();
}

OutputCheck check_outputs_again(const Names& tasks, const ProgramUnderTest& program) {
  const CheckListener unused;
  return Check({}, program, unused).run_outputs_only(tasks);
}

}  // namespace tuner::harness
