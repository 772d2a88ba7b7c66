#include "harness/worker/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <thread>
#include <utility>

namespace tuner::harness {
namespace {

constexpr double burst_microseconds = 2000;
constexpr double most_runs_in_burst = 16;
constexpr double rest_per_burst = 4;

}  // namespace

Queue::Queue(std::chrono::seconds timeout) : timeout_(timeout) {
  TUNER_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  void* mapped = nullptr;
  TUNER_CUDA(cuMemHostAlloc, &mapped, sizeof(*gate_), CU_MEMHOSTALLOC_DEVICEMAP);
  gate_ = static_cast<std::uint32_t*>(mapped);
  *gate_ = 0;
}

void Queue::wait() const {
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  CUresult status = CUDA_SUCCESS;
  while ((status = TUNER_CUDA_STATUS(cuStreamQuery, stream_)) == CUDA_ERROR_NOT_READY) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Hang(fmt::format("it did not finish within {} s", timeout_.count()));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  tracer::require_success(status, "the kernel");
}

double Queue::microseconds_of(const Work& work, const Work& before, const Work& after) {
  // The stream stands at a gate until all is queued, so no host time falls between the events.
  const std::uint32_t open = *gate_ + 1;
  TUNER_CUDA(cuStreamWaitValue32, stream_, std::bit_cast<CUdeviceptr>(gate_), open,
             CU_STREAM_WAIT_VALUE_GEQ);
  if (before) before();
  start_.record(stream_);
  work();
  stop_.record(stream_);
  if (after) after();
  std::atomic_ref(*gate_).store(open);
  wait();
  return stop_.microseconds_since(start_);
}

std::vector<Samples> Queue::time_bursts(const std::vector<Work>& works, int rounds) {
  double slowest = 1;
  for (const Work& work : works) slowest = std::max(slowest, microseconds_of(work));
  const double runs = std::clamp(std::round(burst_microseconds / slowest), 1.0, most_runs_in_burst);
  const std::chrono::duration<double, std::micro> rest(rest_per_burst * runs * slowest);

  std::vector<Samples> samples(works.size());
  for (std::size_t round = 0; std::cmp_less(round, rounds); ++round) {
    for (std::size_t turn = 0; turn < works.size(); ++turn) {
      const std::size_t index = (round + turn) % works.size();
      const auto burst = [&] {
        for (int run = 0; run < static_cast<int>(runs); ++run) works[index]();
      };
      std::this_thread::sleep_for(rest);
      samples[index].push_back(microseconds_of(burst) / runs);
    }
  }
  return samples;
}

}  // namespace tuner::harness
