// Measures overhead on the program's own later launches of a traced kernel, so that no launch is
// ever run twice. In each pair, one launch has probes and one has none. Before the pairs, one
// launch is sampled for stall reasons. A kernel that overlaps others is timed and sampled with its
// whole chain, since an event between two launches would end their overlap.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/cuda/pc_sampler.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/injected/delay_kernel.hpp"
#include "tracer/runtime/injected/pending_launches.hpp"

namespace tuner::tracer {

/// One run of a chain, which is timed or sampled for one of its kernels.
struct ChainRepeat {
  CUfunction kernel = nullptr;
  std::uint32_t traced_launch = 0;
  std::shared_ptr<Stopwatch> stopwatch;
  std::optional<std::uint32_t> run_index{};  ///< Index among the timed runs. Empty if sampled.
  std::uint32_t launches = 0;                ///< How often the run launched `kernel`.
  bool constants_are_fresh = true;
  bool is_valid = true;
};

class Repeats {
 public:
  Repeats(const Channel& channel, const protocol::Settings& settings, const SharedLibrary& cupti,
          DelayKernel& delay)
      : channel_(channel),
        delay_(delay),
        cupti_(cupti),
        launches_(settings.repeats / 2 * 2),
        samples_(settings.samples_stalls) {}

  /// Starts a series of repeats for the kernel, and replaces any earlier series.
  void expect(std::uint32_t traced_launch, const ObservedLaunch& launch,
              const ProbedFunction& probed_function, const PendingLaunch& pending);

  /// Returns null if the launch is neither timed nor sampled. Otherwise the caller must record the
  /// stop event after the launch.
  std::shared_ptr<Stopwatch> start(CUfunction original, const LaunchCall& launch);

  /// Call before a chain of these kernels. Returns nothing if none needs a repeat. Otherwise the
  /// caller records the start event before the chain and the stop event after it.
  std::optional<ChainRepeat> start_chain(const std::set<CUfunction>& kernels, CUstream stream);

  /// Call for each launch in the repeated chain.
  void join_chain(ChainRepeat& repeat, CUfunction original, const LaunchCall& launch) const;

  /// Call once the stop event is queued.
  void end_chain(const ChainRepeat& repeat);

  bool is_sampling() const { return sampled_.has_value(); }

  /// Whether a timed launch is queued or running.
  bool is_timing() const;

  /// Sends the samples and timed pairs that have ended. Returns whether any are outstanding.
  bool poll();

  /// Call before a module is unloaded or a context is destroyed.
  void forget();

  /// Call before a context is destroyed or the process exits.
  void release_counters();

 private:
  struct Series {
    std::uint32_t traced_launch;
    ObservedLaunch launch;
    ProbedFunction probed_function;
    std::shared_ptr<PooledBuffer> buffer;
    std::shared_ptr<const std::chrono::nanoseconds> span;
    std::uint32_t started = 0;
    std::deque<std::shared_ptr<Stopwatch>> unsent;
    bool was_sampled = false;
    std::uint32_t launches_in_chain = 0;  ///< 0 if the launches are timed alone.
    std::uint32_t chains_tried = 0;

    bool fits(const LaunchCall& call) const {
      return call.shape == launch.shape && call.shared_bytes == launch.shared_bytes;
    }
  };

  struct Sampled {
    std::uint32_t traced_launch;
    std::string kernel;
    CUcontext context;
    std::shared_ptr<Stopwatch> stopwatch;
  };

  std::shared_ptr<Stopwatch> start_sampling(Series& series);
  void finish_sampling();

  const Channel& channel_;
  DelayKernel& delay_;
  SharedLibrary cupti_;
  std::uint32_t launches_;
  bool samples_;
  std::uint32_t kernels_to_sample_ = 0;
  std::optional<Sampled> sampled_;
  std::map<CUcontext, PcSampler> samplers_;
  std::map<CUfunction, Series> series_;
};

}  // namespace tuner::tracer
