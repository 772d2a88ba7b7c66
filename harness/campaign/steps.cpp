#include "harness/campaign/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/job/regressions.hpp"
#include "harness/job/secret_rng.hpp"
#include "harness/job/statistics.hpp"
#include "harness/report/feedback.hpp"
#include "harness/report/inspection.hpp"
#include "harness/report/limits.hpp"
#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// Returns the reference algorithms of `answer` and `seed` on the first shape where they differ.
std::optional<std::pair<std::string, std::string>> find_other_algorithm(const Answer& answer,
                                                                        const Answer& seed) {
  for (const ShapeTimes& now : answer.times) {
    const auto first = std::ranges::find(seed.times, now.shape, &ShapeTimes::shape);
    if (first == seed.times.end() || first->reference_algorithm == now.reference_algorithm) {
      continue;
    }
    return std::pair(fmt::format("'{}' on {}", now.reference_algorithm, now.shape),
                     fmt::format("'{}'", first->reference_algorithm));
  }
  return std::nullopt;
}

/// A confirmation that reliably measured no gain is not repeated, even if it lacks a check.
bool wants_another_try(const Answer& confirmation) {
  if (confirmation.verdict != Verdict::correct) return !refutes_leader(confirmation);
  return find_missing_check(confirmation) &&
         (confirmation.sharing == Sharing::shared ||
          speedup_over(confirmation.times, leader_index, seed_index).comparison() ==
              Comparison::better);
}

std::string trusted_source(const CampaignState& state) {
  const std::optional<GeneratedSeed>& seed = state.seed().generated_seed;
  return seed ? seed->source : "";
}

}  // namespace

std::vector<EvaluationRequest> plan_jobs(const agent::Proposal& proposal,
                                         const CampaignState& state, const Setup& setup) {
  JobOptions options{.memos = state.seed().memos, .trusted_source = trusted_source(state)};
  std::optional<Incumbent> incumbent;
  if (proposal.kind == agent::Proposal::Kind::iterations) {
    const agent::Trial* leader = state.leader();
    const bool is_seed = leader == nullptr;
    if (!is_seed) incumbent = {leader->number, state.candidate(leader->number)};
    options.tracer = setup.tracer;
    options.trace_candidate =
        setup.tracer.kind != TracerChoice::Kind::none && (is_seed || !setup.is_single_step);
    if (setup.tracer.kind == TracerChoice::Kind::splice) options.depth = Depth::sampled;
    // Later jobs are compared with the seed's job, so only that job measures the reference in full.
    options.trace_reference = is_seed && options.trace_candidate;
    options.times_all_distributions = options.returns_memos = options.is_seed = is_seed;
    // A study scores only kernels that have passed the sanitizer.
    options.sanitize = !is_seed && !setup.study.empty();
  } else if (proposal.kind == agent::Proposal::Kind::experiment) {
    options.tracer = setup.tracer;
    options.trace_candidate = true;
  } else if (!proposal.submissions.empty() &&
             state.has_slow_start(proposal.submissions.front().candidate)) {
    options.is_sweep_point = true;
    options.input_seed = SecretRng::new_seed();
  }
  std::vector<EvaluationRequest> requests;
  requests.reserve(proposal.submissions.size());
  for (const agent::Submission& submission : proposal.submissions) {
    if (submission.experiment) options.experiments = {as_request(*submission.experiment)};
    requests.push_back({{submission.candidate}, options, step_of(submission), incumbent});
  }
  return requests;
}

std::optional<EvaluationRequest> plan_confirmation(const CampaignState& state,
                                                   const std::optional<Answer>& earlier) {
  const agent::Trial* leader = state.leader();
  if (leader == nullptr || leader->number == 0 || (earlier && !wants_another_try(*earlier))) {
    return std::nullopt;
  }
  std::string step = fmt::format("confirm {}", leader->number);
  if (earlier) step += fmt::format(" after {}", earlier->input_seed);
  return EvaluationRequest{{state.candidate(0), state.candidate(leader->number)},
                           {.kind = JobKind::confirming,
                            .sanitize = true,
                            .times_all_distributions = true,
                            .memos = state.seed().memos,
                            .trusted_source = trusted_source(state)},
                           step};
}

void require_same_reference(const Answer& answer, const CampaignState& state,
                            const Header& header) {
  if (state.history().empty() || answer.verdict != Verdict::correct) return;
  const Answer& seed = state.seed();
  // Campaigns from release 0.1 have no memos to pin the algorithm, so they skip this check.
  auto other = header.task_files.empty() ? std::nullopt : find_other_algorithm(answer, seed);
  if (answer.reference != seed.reference) other = {answer.reference, seed.reference};
  if (!other) return;
  throw Unavailable(
      fmt::format("the reference is now {}, and this campaign's figures are against {}. Bring that "
                  "back, or start a new campaign",
                  other->first, other->second));
}

Iteration diagnose(const agent::Submission& submission, const Evaluation& evaluation,
                   const CampaignState& state, const TracerChoice& tracer) {
  const bool is_seed = state.history().empty();
  Iteration iteration{static_cast<int>(state.history().size()),
                      submission.candidate,
                      submission.hypothesis,
                      evaluation.cubin_sha256,
                      evaluation.answer,
                      {}};
  if (const auto& seed = evaluation.answer.generated_seed; seed && is_seed) {
    iteration.candidate = seed->candidate();
  }
  if (!is_seed) refuse_regression(iteration.answer, state.seed());
  iteration.report =
      write_report(iteration.answer, is_seed ? iteration.answer : state.seed(), tracer);
  return iteration;
}

agent::Trial summarize(const Iteration& iteration, const agent::Submission& submission) {
  std::string hypothesis = clip(iteration.hypothesis, 400);
  std::ranges::replace(hypothesis, '\n', ' ');
  return {.number = iteration.number,
          .parent = submission.parent,
          .lineage = submission.lineage.value_or(iteration.number),
          .source_sha256 = sha256(iteration.candidate.source),
          .knobs = iteration.candidate.knobs,
          .hypothesis = hypothesis,
          .predicted_gain_percent = submission.predicted_gain_percent,
          .verdict = iteration.answer.verdict,
          .complaint = headline(iteration.answer.reason),
          .score = iteration.score(),
          .stall_shares = mean_stall_shares(iteration.answer),
          .cause_gains = mean_cause_gains(iteration.answer)};
}

}  // namespace tuner::harness
