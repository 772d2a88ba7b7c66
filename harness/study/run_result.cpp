#include "harness/study/run_result.hpp"

#include <algorithm>
#include <numeric>

#include "harness/report/outcome.hpp"
#include "harness/store/campaign_file.hpp"
#include "harness/store/ledger.hpp"
#include "harness/store/store.hpp"
#include "platform/hash.hpp"

namespace tuner::harness {
namespace {

/// The seed is exempt as part of the task. A replay is exempt because it has no sanitizer and
/// yields no study verdict. AMD's GPUs have none either.
bool has_passed(const CampaignRecord& record, int number, const Answer& answer) {
  if (number == 0 || record.header.recording) return true;
  if (number == record.leader.number && record.confirmation) {
    if (refutes_leader(record.confirmation)) return false;
    if (passed_sanitizer(*record.confirmation)) return true;
  }
  return passed_sanitizer(answer) || record.header.gpu.vendor() == Vendor::amd;
}

/// Answers are stored in the order in which the agent got them.
void take_answers(const CampaignFile& file, const CampaignRecord& record, RunResult& run) {
  const agent::History& history = record.history;
  const std::vector<std::int64_t> tokens = read_tokens_by_iteration(file);
  if (tokens.size() <= history.size()) file.fail("its spending lacks an iteration");
  for (const Database::Row& row :
       file.query("SELECT json, id IN (SELECT answer FROM sweep_points), "
                  "id IN (SELECT answer FROM iterations) FROM answers ORDER BY id")) {
    const auto answer = file.parse<Answer>(row[0]);
    for (const ShapeTimes& times : answer.times) {
      const std::string& plan = times.reference_algorithm;
      run.reference_plans[times.shape].insert(answer.reference + (plan.empty() ? "" : ", " + plan));
    }
    run.spent.gpu_seconds += answer.seconds;
    if (row[1] == "1") ++run.spent.sweep_points;
    // A running process may have added iterations since the history was read.
    if (const std::size_t number = run.steps.size(); row[2] == "1" && number < history.size()) {
      run.spent.iterations = history[number].number;
      run.spent.tokens = tokens[number];
      const agent::Trial& trial = history[number];
      run.has_shared_gpu |= answer.sharing == Sharing::shared;
      const bool counts = trial.score && has_passed(record, trial.number, answer);
      if (trial.score && !counts && std::ranges::count(run.refuted, trial.number) == 0) {
        run.unsanitized.push_back(trial.number);
        const auto is_slower = [&](const auto& step) { return step.score < trial.score; };
        if (answer.sanitizer.empty() && std::ranges::all_of(run.steps, is_slower)) {
          run.has_unchecked_leader = true;
        }
      }
      run.steps.push_back({counts ? trial.score : std::nullopt, run.spent, trial.score});
    }
  }
  run.spent.tokens = tokens.back();
}

}  // namespace

double amount_of(const Effort& effort, Measure measure) {
  const std::array amounts{static_cast<double>(effort.iterations),
                           static_cast<double>(effort.sweep_points),
                           static_cast<double>(effort.tokens), effort.gpu_seconds};
  return amounts.at(static_cast<std::size_t>(measure));
}

std::optional<Effort> RunResult::arrival(double target) const {
  const auto step =
      std::ranges::find_if(steps, [&](const Step& each) { return each.score >= target; });
  return step == steps.end() ? std::nullopt : std::optional(step->effort);
}

Bounds RunResult::cost_to(double target, Measure measure) const {
  if (const auto effort = arrival(target)) {
    return {amount_of(*effort, measure), amount_of(*effort, measure)};
  }
  if (status.has_ended()) return {unbounded, unbounded};
  Effort soonest = spent;
  soonest.iterations = std::ssize(steps);
  return {amount_of(soonest, measure), unbounded};
}

std::vector<double> RunResult::best_so_far(int iterations) const {
  std::vector<double> curve;
  double best = 0;
  for (const Step& step : steps) {
    best = std::max(best, step.score.value_or(0));
    curve.push_back(best);
  }
  if (status.has_ended()) curve.resize(static_cast<std::size_t>(iterations) + 1, best);
  return curve;
}

Bounds RunResult::area(int iterations) const {
  std::vector<double> curve = best_so_far(iterations);
  const bool is_whole = std::ssize(curve) > iterations;
  const double best = curve.empty() ? 0 : curve.back();
  curve.resize(static_cast<std::size_t>(iterations) + 1, best);
  const double mean = std::accumulate(curve.begin() + 1, curve.end(), 0.0) / iterations;
  return {mean, is_whole ? mean : unbounded};
}

RunResult load_run(const Path& folder) {
  RunResult run;
  run.name = folder.filename();
  run.status = read_run_status(folder);
  if (!Store::is_in(folder)) return run;
  const Store store = Store::open(folder);
  const CampaignRecord record = store.load();
  if (record.history.empty()) return run;
  run.header = record.header;
  run.refuted = record.refuted;
  if (refutes_leader(record.confirmation)) run.refuted.push_back(record.leader.number);
  take_answers(store.file(), record, run);
  run.has_estimated_tokens = record.spending.estimated_tokens > 0;
  if (const auto outcome = find_outcome(record); outcome && run.status.has_ended()) {
    if (outcome->leader_gain && (outcome->confirmed || outcome->best->number == 0)) {
      run.remeasured = outcome->speedup_vs_reference;
    }
  }
  std::vector<std::string> path;
  for (const agent::Trial& trial : record.history) {
    path.insert(path.end(), {trial.source_sha256, agent::describe(trial.knobs)});
  }
  run.path_sha256 = hash_of_parts(path);
  return run;
}

}  // namespace tuner::harness
