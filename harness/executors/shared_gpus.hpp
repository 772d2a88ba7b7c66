// Campaigns that run side by side each have an executor, since each has its own task. They use the
// same GPUs, so they must agree on which those are, and on which have a job.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tuner::harness {

struct GpuOccupancy {
  struct Slot {
    std::size_t jobs = 0;
    std::chrono::steady_clock::time_point suspect_until{};
  };

  std::mutex mutex;
  std::condition_variable freed;
  std::map<std::size_t, Slot> slots;
};

template <class Description>
struct SharedGpus : GpuOccupancy {
  explicit SharedGpus(Description found) : description(std::move(found)) {}

  const Description description;
};

/// Returns what this process's other executors with that key hold. `describe` runs only if there
/// are none, since it opens each GPU, and would disturb a job there.
template <class Description>
std::shared_ptr<SharedGpus<Description>> share_gpus(const std::string& key,
                                                    const std::function<Description()>& describe) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<SharedGpus<Description>>> by_key;
  const std::scoped_lock lock(mutex);
  auto gpus = by_key[key].lock();
  if (!gpus) by_key[key] = gpus = std::make_shared<SharedGpus<Description>>(describe());
  return gpus;
}

}  // namespace tuner::harness
