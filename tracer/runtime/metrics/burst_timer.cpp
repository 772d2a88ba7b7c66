#include "tracer/runtime/metrics/burst_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "platform/scope_exit.hpp"

namespace tuner::tracer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr double burst_span_microseconds = 500;
/// A whole burst must fit in the driver's queue while the stream waits at the gate.
constexpr int most_launches_in_burst = 32;
constexpr int most_single_launches = 5;
/// A longer launch gains nothing that shows from warm caches.
constexpr double longest_warmed_microseconds = 5000;

constexpr auto time_for_rounds = 50ms;
constexpr auto time_for_brief_rounds = 5ms;
constexpr int least_rounds = 3;
constexpr int most_rounds = 20;

constexpr std::uint64_t longest_gate_nanoseconds = 200'000'000;
/// Another process can take the GPU for a while, which is no hang.
constexpr BurstTimer::Timeout least_patience = 250ms;
constexpr BurstTimer::Timeout patience_with_original = 30s;

int launches_for(double expected_microseconds, int most) {
  return static_cast<int>(std::clamp<double>(
      std::ceil(burst_span_microseconds / std::max(expected_microseconds, 1.0)), 1, most));
}

/// Single launches of a short kernel differ by a microsecond or two.
bool exceeds(double microseconds, double factor, double other_microseconds) {
  return microseconds > factor * other_microseconds + 2;
}

}  // namespace

BurstTimer::BurstTimer(CUstream stream) : stream_(stream), patience_(patience_with_original) {
  void* mapped = nullptr;  // NOLINT(misc-const-correctness): the driver writes it.
  TUNER_CUDA(cuMemHostAlloc, &mapped, sizeof(std::uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
  gate_ = new (mapped) std::uint32_t(0);
}

void BurstTimer::mark() {
  if (marks_used_ == marks_.size()) marks_.emplace_back();
  marks_[marks_used_++].record(stream_);
}

void BurstTimer::wait(double expected_microseconds) {
  const Timeout limit = patience_ + Microseconds(2 * expected_microseconds);
  const auto start = Clock::now();
  idle_.record(stream_);
  for (;;) {
    // The clock is read first, so that a pause of this thread cannot look like a hang.
    const auto waited = Clock::now() - start;
    const CUresult status = idle_.status();
    if (status != CUDA_ERROR_NOT_READY) {
      require_success(status, "the kernel");
      return;
    }
    if (waited > limit) {
      failure_ = {fmt::format("a kernel did not finish within {:.2g} s", limit.count())};
      throw std::runtime_error(failure_->reason);
    }
    if (waited > 2ms) std::this_thread::sleep_for(100us);
  }
}

void BurstTimer::run_behind_gate(const Enqueue& work, double expected_microseconds) {
  marks_used_ = 0;
  {
    const std::uint32_t open = *gate_ + 1;
    const ScopeExit open_gate([&] { std::atomic_ref(*gate_).store(open); });
    wait_at_gate_.launch(1, 1, stream_, gate_, open, longest_gate_nanoseconds);
    work();
  }
  wait(expected_microseconds);
}

double BurstTimer::burst_microseconds(const Enqueue& launch, double expected_microseconds) {
  const int launches = launches_for(expected_microseconds, most_launches_in_burst);
  run_behind_gate(
      [&] {
        if (expected_microseconds < longest_warmed_microseconds) launch();
        mark();
        for (int count = 0; count < launches; ++count) launch();
        mark();
      },
      (launches + 1) * expected_microseconds);
  return marks_[1].microseconds_since(marks_[0]) / launches;
}

double BurstTimer::launch_microseconds() {
  if (!launch_microseconds_) {
    Samples samples(least_rounds);
    std::ranges::generate(
        samples, [&] { return burst_microseconds([&] { empty_.launch(1, 1, stream_); }, 0); });
    launch_microseconds_ = median(samples);
  }
  return *launch_microseconds_;
}

/// Returns the median time between the events around each launch.
double BurstTimer::single_microseconds(const Enqueue& launch, const Method& method, int launches) {
  run_behind_gate(
      [&] {
        for (int count = 0; count < launches; ++count) {
          if (method.before_each) method.before_each();
          if (!method.marks_launch) mark();
          launch();
          if (!method.marks_launch) mark();
        }
      },
      launches * method.expected_microseconds);
  if (marks_used_ != 2 * static_cast<std::size_t>(launches)) {
    throw std::runtime_error("the launch to time did not take place");
  }
  Samples samples;
  for (std::size_t at = 0; at < marks_used_; at += 2) {
    samples.push_back(marks_[at + 1].microseconds_since(marks_[at]));
  }
  return median(samples);
}

/// A persistent kernel that finds its tile counter used up does next to nothing, so the original is
/// tried with and without restoring. Only a large change counts against `restore`, which also
/// evicts from L2.
BurstTimer::Method BurstTimer::choose_method(const Turns& turns) {
  Method method{.marks_launch = turns.marks_launch};
  const auto time_after = [&](const Enqueue& step, int launches) {
    method.before_each = step;
    return single_microseconds(turns.original, method, launches);
  };
  {
    const Timeout usual = std::exchange(patience_, std::max(patience_, patience_with_original));
    const ScopeExit end_patience([&] { patience_ = usual; });
    turns.restore();
    method.expected_microseconds = time_after({}, 1);
  }
  const int launches = launches_for(method.expected_microseconds, least_rounds);
  const double restored = time_after(turns.restore, launches);
  const double repeated = time_after({}, launches);
  const double reset = turns.reset ? time_after(turns.reset, launches) : repeated;
  const bool needs_all = turns.must_restore && (!turns.reset || exceeds(restored, 1.1, reset));
  if (needs_all || exceeds(restored, 3, reset) || exceeds(reset, 1.5, restored)) {
    method.before_each = turns.restore;
    method.expected_microseconds = restored;
  } else if (turns.must_restore || exceeds(reset, 1.2, repeated) || exceeds(repeated, 1.2, reset)) {
    method.before_each = turns.reset;
    method.expected_microseconds = reset;
  } else {
    method.before_each = {};
    method.expected_microseconds = repeated;
  }
  if (method.times_singly()) {
    const double marked = single_microseconds([&] { empty_.launch(1, 1, stream_); },
                                              {method.before_each}, most_single_launches);
    method.marks_microseconds = marked - launch_microseconds();
  }
  return method;
}

double BurstTimer::time_turn(const Enqueue& launch, const Enqueue& restore, const Method& method) {
  const double expected = method.expected_microseconds;
  restore();
  if (!method.times_singly()) return burst_microseconds(launch, expected);
  if (expected < longest_warmed_microseconds) launch();
  const double marked =
      single_microseconds(launch, method, launches_for(expected, most_single_launches));
  return std::max(marked - method.marks_microseconds, launch_microseconds());
}

std::optional<Refusal> BurstTimer::attempt(const std::function<void()>& steps, Timeout timeout) {
  if (failure_) return Refusal{"it follows a failure: " + failure_->reason};
  patience_ = std::max(timeout, least_patience);
  const ScopeExit end_attempt([&] { patience_ = patience_with_original; });
  try {
    steps();
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    // A launch that the driver rejects leaves the GPU usable, and a fault does not.
    try {
      if (!failure_) wait(0);
    } catch (const std::runtime_error& lasting) {
      failure_ = {lasting.what()};
    }
    return Refusal{error.what()};
  }
}

std::optional<Refusal> BurstTimer::run(const Enqueue& work, Timeout timeout) {
  return attempt(
      [&] {
        marks_used_ = 0;
        work();
        wait(0);
      },
      timeout);
}

std::variant<PrivateLaunch::Times, Refusal> BurstTimer::time_in_turns(const Turns& turns,
                                                                      Timeout timeout) {
  PrivateLaunch::Times times;
  const auto enough = turns.is_brief ? time_for_brief_rounds : time_for_rounds;
  const auto take_turns = [&] {
    const auto start = Clock::now();
    Method method = choose_method(turns);
    // The rewritten kernel first runs alone, since a hang could fill the driver's queue and block
    // this thread. The slower kernel sets the length of both bursts.
    turns.restore();
    const double first = single_microseconds(turns.rewritten, method, 1);
    if (exceeds(first, 4, method.expected_microseconds)) method.expected_microseconds = first;
    for (int round = 1; round <= most_rounds; ++round) {
      times.original_microseconds.push_back(time_turn(turns.original, turns.restore, method));
      times.microseconds.push_back(time_turn(turns.rewritten, turns.restore, method));
      const auto spent = Clock::now() - start;
      if (spent > patience_ || (round >= least_rounds && spent > enough)) break;
    }
  };
  if (auto refusal = attempt(take_turns, timeout)) return *std::move(refusal);
  return times;
}

}  // namespace tuner::tracer
