#include "harness/campaign/examiner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/campaign/feedback.hpp"
#include "harness/jobs/secrets.hpp"
#include "platform/core_lease.hpp"
#include "platform/hash.hpp"

namespace tuner::harness {

namespace {

void add_weights(const TaskFile& task, std::vector<ShapeTimes>& shapes) {
  for (ShapeTimes& times : shapes) {
    const auto subject = std::ranges::find(task.cases, times.shape, &Case::label);
    if (subject == task.cases.end()) continue;
    times.weight = subject->weight;
    times.max_regression_percent = subject->max_regression_percent;
  }
}

}  // namespace

Examiner::Examiner(const TaskFile& task, const Toolchain& toolchain, Executor& executor,
                   std::string campaign)
    : task_(task),
      toolchain_(toolchain),
      executor_(executor),
      campaign_(std::move(campaign)),
      fingerprint_(task.fingerprint()) {}

Built Examiner::build(const agent::Candidate& candidate) const {
  return build(candidate, task_.cases);
}

Built Examiner::build(const agent::Candidate& candidate, const std::vector<Case>& cases) const {
  const CoreLease core;
  return build_candidate(toolchain_, task_, candidate, cases, executor_.gpu().device);
}

std::variant<Job, Answer> Examiner::prepare(const Errand& errand) const {
  const Examination& examination = errand.examination;
  Job job{.campaign = campaign_,
          .dtype = task_.dtype,
          .cases = task_.cases,
          .tolerance = task_.tolerance,
          .method = task_.method,
          .default_knobs = task_.seed_candidate().knobs,
          .launch_timeout_seconds = task_.launch_timeout_seconds,
          .input_seed = examination.input_seed.value_or(Secrets::new_seed()),
          .rounds = examination.rounds,
          .until_precise = examination.rounds == confirming_rounds,
          .sanitize = examination.sanitize,
          .tracer = examination.tracer,
          .trace_entrant = examination.trace_entrant,
          .trace_reference = examination.trace_reference,
          .depth = examination.depth,
          .times_all_distributions = examination.times_all_distributions,
          .returns_memos = examination.returns_memos,
          .memos = examination.memos};
  Secrets secrets(job.input_seed, "shapes");
  for (const HiddenShape& ranges : task_.hidden_shapes) {
    job.cases.push_back(draw_case(ranges, std::ref(secrets)));
  }
  std::vector<std::string> key{fingerprint_};
  for (const agent::Candidate& candidate : errand.candidates) {
    Built built = build(candidate, job.cases);
    if (auto* failed = std::get_if<Answer>(&built)) {
      failed->failed_entrant = job.entrants.size();
      return std::move(*failed);
    }
    job.entrants.push_back(std::get<Entrant>(std::move(built)));
    key.insert(key.end(), {candidate.source, agent::describe(candidate.knobs)});
  }
  if (errand.incumbent) {
    Built built = build(errand.incumbent->candidate);
    if (auto* entrant = std::get_if<Entrant>(&built)) {
      job.entrants.emplace_back(std::move(*entrant)).incumbent = errand.incumbent->iteration;
    }
  }
  for (Entrant& entrant : job.entrants) {
    if (job.tracer.kind != TracerChoice::Kind::ptx || entrant.incumbent) entrant.ptx.clear();
  }
  job.key = hash_of_parts(key);
  const Gpu& gpu = executor_.gpu();
  job.id = hash_of_parts(
               {campaign_, errand.step, job.key,
                fmt::format("{}{} {} {} {}", gpu.amd_target, gpu.sm_version, gpu.device.sm_count,
                            gpu.device.shared_bytes_per_block, gpu.device.l2_bytes)})
               .substr(0, 24);
  return job;
}

Examined Examiner::examine(const std::variant<Job, Answer>& prepared) const {
  if (const auto* failed = std::get_if<Answer>(&prepared)) return {*failed, {}, {}};
  const Job& job = std::get<Job>(prepared);
  Answer answer = executor_.answer(job);
  if (const auto incumbent = job.entrants.back().incumbent;
      incumbent && answer.failed_entrant == job.entrants.size() - 1) {
    answer.reason = fmt::format("{}, which runs beside this kernel, failed: {}",
                                name_of_incumbent(*incumbent), answer.reason);
  }
  add_weights(task_, answer.times);
  for (DistributionTimes& inputs : answer.other_distributions) {
    add_weights(task_, inputs.times);
    const auto& known = task_.method.distributions;
    const auto found = std::ranges::find(known, inputs.distribution, &Distribution::name);
    if (found != known.end()) inputs.max_regression_percent = found->max_regression_percent;
  }
  return {std::move(answer), job.key, task_.project ? "" : sha256(job.entrants.front().cubin)};
}

}  // namespace tuner::harness
