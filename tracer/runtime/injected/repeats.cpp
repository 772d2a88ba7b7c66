#include "tracer/runtime/injected/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/errors.hpp"
#include "platform/timed_step.hpp"

namespace tuner::tracer {
namespace {

/// The delay is long enough for the host to queue the launch and its events.
constexpr std::chrono::microseconds launch_delay{200};
/// A run of a chain is discarded if the host ends it late, or if it does not launch the kernel.
constexpr std::uint32_t tries_for_each_chain = 3;

/// Sampling holds the program for 20 ms or more. So after this many kernels, short ones go without.
constexpr std::uint32_t kernels_always_sampled = 16;
constexpr std::chrono::microseconds shortest_always_sampled{50};

/// The order plain, probed, probed, plain cancels both drift and a workload with a period of two.
bool is_probed(std::size_t run_index) { return run_index % 4 == 1 || run_index % 4 == 2; }

}  // namespace

void Repeats::expect(std::uint32_t traced_launch, const ObservedLaunch& launch,
                     const ProbedFunction& probed_function, const PendingLaunch& pending) {
  if (launches_ == 0 && !samples_) return;
  series_.insert_or_assign(
      launch.kernel.function,
      Series{traced_launch, launch, probed_function, pending.buffer, pending.span, 0, {}});
}

std::shared_ptr<Stopwatch> Repeats::start(CUfunction original, const LaunchCall& launch) {
  const auto found = series_.find(original);
  if (found == series_.end()) return nullptr;
  Series& series = found->second;
  if (sampled_ || !series.buffer->pending.expired() || !series.fits(launch)) return nullptr;
  if (samples_ && !series.was_sampled) return start_sampling(series);
  if (series.started == launches_) return nullptr;
  auto stopwatch = std::make_shared<Stopwatch>();
  series.probed_function.copy_constants(launch.stream);
  delay_.launch(launch.stream, launch_delay);
  stopwatch->start.record(launch.stream);
  series.unsent.push_back(stopwatch);
  if (is_probed(series.started++)) {
    series.buffer->timed_writers.push_back(stopwatch);
    *launch.function = series.probed_function.function();
  }
  return stopwatch;
}

std::optional<ChainRepeat> Repeats::start_chain(const std::set<CUfunction>& kernels,
                                                CUstream stream) {
  if (sampled_) return std::nullopt;
  Series* chosen = nullptr;
  for (auto& [kernel, series] : series_) {
    if (!kernels.contains(kernel) || !series.buffer->pending.expired()) continue;
    if (samples_ && !series.was_sampled) {
      if (auto stopwatch = start_sampling(series)) {
        return ChainRepeat{kernel, series.traced_launch, std::move(stopwatch)};
      }
    }
    const bool is_done =
        series.started == launches_ || series.chains_tried >= tries_for_each_chain * launches_;
    if (!is_done && (chosen == nullptr || series.chains_tried < chosen->chains_tried)) {
      chosen = &series;
    }
  }
  if (chosen == nullptr) return std::nullopt;
  ++chosen->chains_tried;
  chosen->probed_function.copy_constants(stream);
  auto stopwatch = std::make_shared<Stopwatch>();
  if (is_probed(chosen->started)) chosen->buffer->timed_writers.push_back(stopwatch);
  return ChainRepeat{chosen->launch.kernel.function, chosen->traced_launch, std::move(stopwatch),
                     chosen->started};
}

void Repeats::join_chain(ChainRepeat& repeat, CUfunction original, const LaunchCall& launch) const {
  const auto found = series_.find(original);
  if (!repeat.run_index || original != repeat.kernel || found == series_.end()) return;
  const Series& series = found->second;
  if (series.traced_launch != repeat.traced_launch || !series.fits(launch)) return;
  if (!repeat.constants_are_fresh && !series.probed_function.constants().empty()) {
    repeat.is_valid = false;
    return;
  }
  ++repeat.launches;
  if (is_probed(*repeat.run_index)) *launch.function = series.probed_function.function();
}

void Repeats::end_chain(const ChainRepeat& repeat) {
  const auto found = series_.find(repeat.kernel);
  if (!repeat.is_valid || repeat.launches == 0 || found == series_.end()) return;
  Series& series = found->second;
  if (series.traced_launch != repeat.traced_launch || series.started != repeat.run_index) return;
  if (series.started == 0) series.launches_in_chain = repeat.launches;
  if (series.launches_in_chain != repeat.launches) return;
  series.unsent.push_back(repeat.stopwatch);
  ++series.started;
}

std::shared_ptr<Stopwatch> Repeats::start_sampling(Series& series) {
  series.was_sampled = true;
  try {
    if (*series.span > PcSampler::longest_launch) {
      throw Unavailable(PcSampler::too_long);
    }
    if (++kernels_to_sample_ > kernels_always_sampled && *series.span < shortest_always_sampled) {
      throw Unavailable(fmt::format(
          "after {} kernels, those under {} us are not sampled; choose this one with --kernel",
          kernels_always_sampled, shortest_always_sampled.count()));
    }
    const TimedStep step("program: start the sampler");
    samplers_.try_emplace(current_context(), cupti_).first->second.start();
    sampled_ = {series.traced_launch, series.launch.kernel.name, current_context(),
                std::make_shared<Stopwatch>()};
    return sampled_->stopwatch;
  } catch (const Unavailable& error) {
    protocol::send(channel_, protocol::Sampled{series.traced_launch, {{}, error.what()}});
    return nullptr;
  }
}

void Repeats::finish_sampling() {
  if (!sampled_ || !sampled_->stopwatch->has_ended()) return;
  const TimedStep step("program: stop the sampler");
  const ContextScope scope(sampled_->context);
  const protocol::Sampled message{sampled_->traced_launch,
                                  samplers_.at(sampled_->context).stop(sampled_->kernel)};
  sampled_.reset();
  protocol::send(channel_, message);
}

bool Repeats::is_timing() const {
  return std::ranges::any_of(series_, [](const auto& entry) {
    return std::ranges::any_of(entry.second.unsent, [](const auto& stopwatch) {
      return stopwatch->stop_is_queued && !stopwatch->has_ended();
    });
  });
}

bool Repeats::poll() {
  finish_sampling();
  bool any_left = is_sampling();
  for (auto& [function, series] : series_) {
    auto& unsent = series.unsent;
    protocol::Timed timed{series.traced_launch, {}, {}, series.launches_in_chain};
    while (unsent.size() >= 2 && unsent[0]->has_ended() && unsent[1]->has_ended()) {
      const bool faulted =
          unsent[0]->stop.status() != CUDA_SUCCESS || unsent[1]->stop.status() != CUDA_SUCCESS;
      for (int half = 0; half < 2; ++half, unsent.pop_front()) {
        if (faulted) continue;
        (is_probed(series.started - unsent.size()) ? timed.probed_microseconds
                                                   : timed.plain_microseconds)
            .push_back(unsent[0]->stop.microseconds_since(unsent[0]->start));
      }
    }
    if (!timed.plain_microseconds.empty()) protocol::send(channel_, timed);
    any_left = any_left || unsent.size() >= 2;
  }
  return any_left;
}

void Repeats::release_counters() {
  sampled_.reset();
  samplers_.clear();
}

void Repeats::forget() { series_.clear(); }

}  // namespace tuner::tracer
