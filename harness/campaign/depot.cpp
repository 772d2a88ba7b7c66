#include "harness/campaign/depot.hpp"

#include <fmt/core.h>

#include <atomic>
#include <future>

#include "harness/campaign/venue.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

void answer_all(const std::vector<const Job*>& jobs, Executor& executor, Delivery& delivery,
                const std::function<void(const std::string&)>& on_progress) {
  std::mutex mutex;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < jobs.size(); index = next++) {
      const Job& job = *jobs[index];
      try {
        Answer answer = executor.answer(job);
        const std::scoped_lock lock(mutex);
        const std::string line =
            fmt::format("{}  {}, in {:.1f} s\n", job.id, name_of(answer.verdict), answer.seconds);
        delivery.outages.erase(job.id);
        delivery.answers[job.id] = std::move(answer);
        on_progress(line);
      } catch (const std::runtime_error& error) {
        const std::scoped_lock lock(mutex);
        delivery.outages[job.id] = error.what();
        on_progress(fmt::format("{}  not answered: {}\n", job.id, error.what()));
      }
    }
  };
  std::vector<std::future<void>> threads(std::min(executor.capacity(), jobs.size()));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, work);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

void fill_orders(const std::vector<Order>& orders, const ExecutorSettings& settings,
                 Delivery& delivery, const std::function<void(const std::string&)>& on_progress) {
  std::map<std::string, std::vector<const Order*>> by_task;
  for (const Order& order : orders) by_task[order.task.fingerprint].push_back(&order);
  for (const auto& [fingerprint, batch] : by_task) {
    const auto executor = make_executor(batch.front()->task, settings, [] {});
    if (!stands_for(delivery.gpu, executor->gpu()) || delivery.recording != executor->recording()) {
      delivery = {};
    }
    delivery.gpu = executor->gpu();
    delivery.recording = executor->recording();
    for (const Order& order : orders) {
      if (order.job) delivery.campaigns.insert(order.job->campaign);
    }
    std::vector<const Job*> jobs;
    for (const Order* order : batch) {
      if (!order->job || delivery.answers.contains(order->job->id)) continue;
      if (stands_for(order->planned_for, delivery.gpu)) {
        jobs.push_back(&*order->job);
      } else {
        on_progress(
            fmt::format("{}  was planned for another GPU; `tuner resume` will say what to do\n",
                        order->job->id));
      }
    }
    answer_all(jobs, *executor, delivery, on_progress);
  }
}

}  // namespace tuner::harness
