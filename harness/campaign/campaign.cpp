#include "harness/campaign/campaign.hpp"

#include <utility>

#include "harness/campaign/feedback.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

class Campaign : public agent::Bench {
 public:
  Campaign(const Examiner& examiner, Store& store, const CampaignSettings& settings)
      : examiner_(examiner), store_(store), settings_(settings) {}

  int iterations_left() const override { return settings_.iterations + 1 - next_number_; }

  /// The first submission of a campaign is its seed.
  std::vector<agent::Feedback> submit(const std::vector<agent::Submission>& submissions) override {
    if (std::cmp_greater(submissions.size(), iterations_left())) {
      throw std::logic_error("an agent submitted more than its iterations");
    }
    std::vector<agent::Candidate> candidates;
    candidates.reserve(submissions.size());
    for (const agent::Submission& submission : submissions) {
      candidates.push_back(submission.candidate);
    }
    const std::vector<Built> built = examiner_.build(candidates);
    std::vector<agent::Feedback> feedback;
    feedback.reserve(submissions.size());
    for (std::size_t index = 0; index < submissions.size(); ++index) {
      feedback.push_back(screen(submissions[index], built[index]));
    }
    return feedback;
  }

  void keep_message(const std::string& role, const std::string& json) override {
    store_.add_message(role, json);
  }

  /// The leader is the best of many noisy scores, so its gain counts only on new samples.
  void confirm_leader() {
    if (leader_.number == 0) return;
    settings_.on_confirming();
    const std::vector pair{seed_.candidate, leader_.candidate};
    const Examined result =
        examiner_.examine(pair, examiner_.build(pair), {.rounds = confirming_rounds});
    store_.add_confirmation(result.answer, result.job_key);
  }

 private:
  agent::Feedback screen(const agent::Submission& submission, const Built& built) {
    const bool is_seed = next_number_ == 0;
    Examined result = examiner_.examine({submission.candidate}, {built},
                                        {.rounds = screening_rounds,
                                         .trace_entrant = settings_.trace,
                                         .trace_reference = settings_.trace && is_seed});
    Iteration iteration{.number = next_number_++,
                        .candidate = submission.candidate,
                        .hypothesis = submission.hypothesis,
                        .cubin_sha256 = result.cubin_sha256,
                        .answer = std::move(result.answer),
                        .report = {}};
    iteration.report = write_report(iteration.answer, is_seed ? iteration.answer : seed_.answer);
    store_.add(iteration, result.job_key);
    settings_.on_iteration(iteration);
    if (is_seed) seed_ = iteration;
    if (is_seed || iteration.score() > leader_.score()) leader_ = iteration;
    return {iteration.number, iteration.score(), iteration.report,
            mean_stall_shares(iteration.answer)};
  }

  const Examiner& examiner_;
  Store& store_;
  const CampaignSettings& settings_;
  int next_number_ = 0;
  Iteration seed_;
  Iteration leader_;
};

}  // namespace

std::optional<std::string> run_campaign(const TaskFile& task, const Examiner& examiner,
                                        agent::Agent& agent, Store& store,
                                        const CampaignSettings& settings) {
  Campaign campaign(examiner, store, settings);
  std::optional<std::string> outage;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Unavailable& error) {
      if (!outage) outage = error.what();
    }
  };
  std::string stopped = "the seed failed";
  attempt([&] {
    const agent::Candidate seed = task.seed_candidate();
    const agent::Feedback feedback = campaign.submit({{seed, "the seed"}}).front();
    if (feedback.score) stopped = agent.run({describe(task), task.knobs, seed, feedback}, campaign);
  });
  attempt([&] { campaign.confirm_leader(); });
  store.finish(outage.value_or(stopped));
  return outage;
}

}  // namespace tuner::harness
