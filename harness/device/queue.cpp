#include "harness/device/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>
#include <utility>

namespace tuner::harness {
namespace {

constexpr double burst_microseconds = 2000;
constexpr double most_runs_in_burst = 16;
constexpr double rest_per_burst = 4;

}  // namespace

void Queue::wait() const {
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  while (!runtime().is_idle(stream_)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Hang(fmt::format("it did not finish within {} s", timeout_.count()));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

double Queue::microseconds_of(const Work& work, const Work& before, const Work& after) {
  // The stream waits at a gate until everything is queued, so the events include no host time.
  const std::uint32_t open = *gate_ + 1;
  runtime().wait_at(gate_, open, stream_);
  if (before) before();
  runtime().record(start_, stream_);
  work();
  runtime().record(stop_, stream_);
  if (after) after();
  std::atomic_ref(*gate_).store(open);
  wait();
  return runtime().microseconds_between(start_, stop_);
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
