#include "harness/campaign/evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/job/secret_rng.hpp"
#include "harness/report/feedback.hpp"
#include "platform/hash.hpp"
#include "platform/json.hpp"
#include "platform/storage/core_lease.hpp"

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

Evaluator::Evaluator(const TaskFile& task, const Toolchain& toolchain, Executor& executor,
                     std::string campaign)
    : task_(task),
      toolchain_(toolchain),
      executor_(executor),
      campaign_(std::move(campaign)),
      fingerprint_(task.fingerprint()) {}

Built Evaluator::build(const agent::Candidate& candidate) const {
  return build(candidate, task_.cases);
}

Built Evaluator::build(const agent::Candidate& candidate, const std::vector<Case>& cases) const {
  const CoreLease core;
  return build_candidate(toolchain_, task_, candidate, cases, executor_.gpu().device);
}

std::variant<Job, Answer> Evaluator::prepare(const EvaluationRequest& request) const {
  const JobOptions& options = request.options;
  Job job{.campaign = campaign_,
          .dtype = task_.dtype,
          .cases = task_.cases,
          .tolerance = task_.tolerance,
          .method = task_.method_for_jobs(),
          .default_knobs = task_.seed_candidate().knobs,
          .launch_timeout_seconds = task_.launch_timeout_seconds,
          .input_seed = options.input_seed.value_or(SecretRng::new_seed()),
          .rounds = options.kind == JobKind::confirming ? confirming_rounds : screening_rounds,
          .until_precise = options.kind == JobKind::confirming,
          .sanitize = options.sanitize,
          .tracer = options.tracer,
          .trace_candidate = options.trace_candidate,
          .trace_reference = options.trace_reference,
          .depth = options.depth,
          .times_all_distributions = options.times_all_distributions,
          .returns_memos = options.returns_memos,
          .memos = options.memos,
          .experiments = options.experiments,
          .memory_bytes = task_.pytorch ? task_.pytorch->job_memory_bytes() : 0};
  SecretRng rng(job.input_seed, "shapes");
  for (const HiddenShape& ranges : task_.hidden_shapes) {
    job.cases.push_back(draw_case(ranges, std::ref(rng)));
    job.cases.back().shape.reals = task_.cases.front().shape.reals;
  }
  std::vector<std::string> key{fingerprint_};
  for (const agent::Candidate& candidate : request.candidates) {
    Built built = build(candidate, job.cases);
    if (auto* failed = std::get_if<Answer>(&built)) {
      failed->failed_candidate = job.candidates.size();
      return std::move(*failed);
    }
    job.candidates.push_back(std::get<BuiltCandidate>(std::move(built)));
    key.insert(key.end(), {candidate.source, agent::describe(candidate.knobs)});
  }
  if (request.incumbent) {
    Built built = build(request.incumbent->candidate);
    if (auto* candidate = std::get_if<BuiltCandidate>(&built)) {
      job.candidates.emplace_back(std::move(*candidate)).incumbent = request.incumbent->iteration;
    }
  }
  job.generates_seed = options.is_seed && job.candidates.front().language == Language::reference;
  for (BuiltCandidate& candidate : job.candidates) {
    if (candidate.source == options.trusted_source) candidate.may_call_libraries = true;
    if (job.tracer.kind != TracerChoice::Kind::ptx || candidate.incumbent) candidate.ptx.clear();
  }
  // A replay must not answer an experiment with the recording of an iteration.
  if (!job.experiments.empty()) key.push_back(dump(Json(job.experiments)));
  job.key = hash_of_parts(key);
  const Gpu& gpu = executor_.gpu();
  job.id = hash_of_parts(
               {campaign_, request.step, job.key,
                fmt::format("{}{} {} {} {}", gpu.amd_target, gpu.sm_version, gpu.device.sm_count,
                            gpu.device.shared_bytes_per_block, gpu.device.l2_bytes)})
               .substr(0, 24);
  return job;
}

Evaluation Evaluator::evaluate(const std::variant<Job, Answer>& prepared) const {
  if (const auto* failed = std::get_if<Answer>(&prepared)) return {*failed, {}, {}};
  const Job& job = std::get<Job>(prepared);
  return complete(job, executor_.answer(job));
}

Job Evaluator::merge_sweep(const std::vector<Job>& points) {
  Job merged = points.front();
  merged.is_sweep = true;
  merged.candidates.clear();
  std::vector<std::string> ids;
  for (const Job& point : points) {
    merged.candidates.push_back(point.candidates.front());
    ids.push_back(point.id);
  }
  merged.key = hash_of_parts(ids);
  merged.id = merged.key.substr(0, points.front().id.size());
  return merged;
}

std::vector<Evaluation> Evaluator::evaluate_sweep(const Job& merged,
                                                  const std::vector<Job>& points) const {
  Answer all = executor_.answer(merged);
  // An executor fails a whole job if its worker keeps dying.
  if (all.verdict != Verdict::correct) {
    all.points.assign(points.size(), failure(all.verdict, all.reason));
  }
  if (all.points.size() != points.size()) {
    throw Unavailable("the worker did not answer each point of a sweep; update tuner there");
  }
  std::vector<Evaluation> evaluations;
  for (std::size_t index = 0; index < points.size(); ++index) {
    Answer& answer = all.points[index];
    answer.seconds = all.seconds / static_cast<double>(points.size());
    answer.compile_seconds = all.compile_seconds / static_cast<double>(points.size());
    evaluations.push_back(complete(points[index], std::move(answer)));
  }
  return evaluations;
}

Evaluation Evaluator::complete(const Job& job, Answer answer) const {
  if (const auto incumbent = job.candidates.back().incumbent;
      incumbent && answer.failed_candidate == job.candidates.size() - 1) {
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
  const Bytes& cubin = job.candidates.front().cubin;
  return {std::move(answer), job.key, cubin.empty() ? "" : sha256(cubin)};
}

}  // namespace tuner::harness
