#include "tracer/session/splice_queue.hpp"

#include <algorithm>
#include <thread>

#include "platform/scope_exit.hpp"

namespace tuner::tracer {
namespace {

/// Each decoder takes up to a few hundred MB.
constexpr unsigned most_splices_at_once = 16;

}  // namespace

SpliceQueue::SpliceQueue(LaunchTracer& tracer)
    : tracer_(tracer),
      free_cores_(std::clamp(std::thread::hardware_concurrency(), 1U, most_splices_at_once)) {}

SpliceQueue::~SpliceQueue() {
  is_closing_ = true;
  for (const auto& each : started_) each.wait();
}

SpliceQueue::Result SpliceQueue::splice(const Job& job) {
  std::unique_lock alone(amd_mutex_, std::defer_lock);
  if (!needs_nvdisasm(job.binary->bytes)) alone.lock();
  return tracer_.add_probes(job.binary->bytes, job.kernel, job.rings, job.options);
}

std::shared_future<SpliceQueue::Result> SpliceQueue::start(Job job) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(started_, [](const auto& each) {
    return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  return started_.emplace_back(std::async(std::launch::async, [this, job = std::move(job)] {
    free_cores_.acquire();
    const ScopeExit release([&] { free_cores_.release(); });
    return is_closing_ ? Refusal{"the run was stopped"} : splice(job);
  }));
}

}  // namespace tuner::tracer
