#include "harness/optimize/end_to_end.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

constexpr int choosing_rounds = 3;
constexpr std::size_t fewest_pairs = 6;
constexpr std::size_t most_pairs = 16;
/// More pairs are run while the interval is wider than this. Only the width counts, since stopping
/// when a gain appears would produce false gains.
constexpr double widest_final_interval = 1.02;

using Names = std::vector<std::string>;
using Say = std::function<void(const std::string&)>;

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

Names all_but(Names names, const std::string& left_out) {
  std::erase(names, left_out);
  return names;
}

class Check {
 public:
  Check(const std::map<std::string, int>& iterations, const ProgramUnderTest& program,
        const Say& say)
      : result_{iterations}, program_(program), say_(say) {}

  EndToEnd run() {
    if (result_.iterations.empty()) return result_;
    say_("Comparing the program's outputs with and without the winners.\n");
    expected_ = require(program_.sample_outputs({}));
    repeated_ = require(program_.sample_outputs({}));
    keep_right_winners();
    if (result_.kept().size() > 1) keep_helpful_winners();
    if (!result_.kept().empty()) measure_gain();
    if (has_winners_run_last_) require(program_.time({}));
    return result_;
  }

 private:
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
    say_(fmt::format("Left out {}: {}.\n", fmt::join(tasks, ", "), reason));
  }

  OutputCheck check_outputs(const Names& tasks) {
    has_winners_run_last_ = true;
    using enum WinnerSet::Code;
    std::map<WinnerSet::Code, OutputSamples> runs;
    for (const WinnerSet::Code code : {traced, perturbed, kernels}) {
      auto run = program_.sample_outputs({tasks, code});
      if (const auto* failed = std::get_if<FailedRun>(&run)) return {0, failed->reason};
      runs[code] = std::get<OutputSamples>(std::move(run));
    }
    return compare_outputs(expected_, {{expected_, repeated_}, {runs[traced], runs[perturbed]}},
                           runs[kernels]);
  }

  void require_right_together() {
    result_.outputs = check_outputs(result_.kept());
    if (!result_.outputs.mismatch.empty()) leave_out(result_.kept(), result_.outputs.mismatch);
  }

  void keep_right_winners() {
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
    say_(fmt::format("Timing the program without each of {} winners.\n", tasks.size()));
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

  void store_times(const std::vector<std::pair<RunTime, RunTime>>& pairs) {
    result_.is_by_step = std::ranges::all_of(
        pairs, [](const auto& pair) { return pair.first.steps > 0 && pair.second.steps > 0; });
    result_.microseconds_without.clear();
    result_.microseconds_with.clear();
    const RunTime& first = pairs.front().first;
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
    say_("Timing the program with and without the winners, in turn.\n");
    std::vector<std::pair<RunTime, RunTime>> pairs;
    Interval gain;
    do {
      const RunTime before = require(program_.time({}));
      const auto first = time_with(result_.kept());
      const auto second = first ? time_with(result_.kept()) : std::nullopt;
      if (!first || !second) return;
      pairs.emplace_back(before, *first);
      pairs.emplace_back(require(program_.time({})), *second);
      store_times(pairs);
      gain = result_.speedup().value_or(Interval());
      say_(fmt::format("  after {} pairs: {:.3f}x\n", pairs.size(), gain.estimate));
    } while (pairs.size() < fewest_pairs ||
             (pairs.size() < most_pairs && gain.high > widest_final_interval * gain.low));
    if (gain.comparison() != Comparison::better) {
      leave_out(result_.kept(), "the program is not measurably faster with the winners");
    }
  }

  EndToEnd result_;
  const ProgramUnderTest& program_;
  const Say& say_;
  OutputSamples expected_;
  OutputSamples repeated_;
  bool has_winners_run_last_ = false;
};

}  // namespace

EndToEnd check_end_to_end(const std::map<std::string, int>& iterations,
                          const ProgramUnderTest& program, const Say& say) {
  return Check(iterations, program, say).run();
}

}  // namespace tuner::harness
