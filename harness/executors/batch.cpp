#include "harness/executors/batch.hpp"

#include <fmt/core.h>

#include <mutex>

#include "harness/executors/target.hpp"
#include "platform/errors.hpp"
#include "platform/parallel.hpp"

namespace tuner::harness {
namespace {

/// An executor ends with its last job, and so do the processes that it keeps ready.
struct PlacedJob {
  const Job* job;
  std::shared_ptr<Executor> executor;
};

void answer_all(std::vector<PlacedJob> jobs, AnswerSet& answered,
                const std::function<void(const std::string&)>& on_progress) {
  if (jobs.empty()) return;
  std::mutex mutex;
  for_each_in_parallel(jobs.size(), jobs.front().executor->capacity(), [&](std::size_t index) {
    const Job& job = *jobs[index].job;
    const std::shared_ptr<Executor> executor = std::move(jobs[index].executor);
    try {
      Answer answer = executor->answer(job);
      const std::scoped_lock lock(mutex);
      const std::string line =
          fmt::format("{}  {}, in {:.1f} s\n", job.id, name_of(answer.verdict), answer.seconds);
      answered.outages.erase(job.id);
      answered.refused.erase(job.id);
      answered.answers[job.id] = std::move(answer);
      on_progress(line);
    } catch (const std::runtime_error& error) {
      const std::scoped_lock lock(mutex);
      answered.outages[job.id] = error.what();
      answered.refused.erase(job.id);
      if (dynamic_cast<const InputError*>(&error) != nullptr) answered.refused.insert(job.id);
      on_progress(fmt::format("{}  not answered: {}\n", job.id, error.what()));
    }
  });
}

}  // namespace

void answer_requests(const std::vector<JobRequest>& requests, const ExecutorSettings& settings,
                     AnswerSet& answered,
                     const std::function<void(const std::string&)>& on_progress) {
  std::map<std::string, std::vector<const JobRequest*>> by_task;
  for (const JobRequest& request : requests) by_task[request.task.fingerprint].push_back(&request);
  std::vector<PlacedJob> jobs;
  for (const auto& [fingerprint, batch] : by_task) {
    const std::shared_ptr<Executor> executor = make_executor(batch.front()->task, settings, [] {});
    if (!is_equivalent_gpu(answered.gpu, executor->gpu()) ||
        answered.recording != executor->recording()) {
      answered = {};
    }
    answered.gpu = executor->gpu();
    answered.recording = executor->recording();
    for (const JobRequest& request : requests) {
      if (request.job) answered.campaigns.insert(request.job->campaign);
    }
    for (const JobRequest* request : batch) {
      if (!request->job || answered.answers.contains(request->job->id)) continue;
      if (is_equivalent_gpu(request->planned_for, answered.gpu)) {
        jobs.push_back({&*request->job, executor});
      } else {
        on_progress(
            fmt::format("{}  was planned for another GPU; `tuner resume` will say what to do\n",
                        request->job->id));
      }
    }
  }
  answer_all(std::move(jobs), answered, on_progress);
}

}  // namespace tuner::harness
