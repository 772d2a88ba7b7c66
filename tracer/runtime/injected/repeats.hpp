// Measures overhead on the program's own later launches of a traced kernel, so that no launch is
// ever run twice. Of each two, one runs with probes and one without. Before those, one
// is sampled for its stall reasons. A kernel that overlaps others is timed and sampled with its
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
  std::optional<std::uint32_t> turn{};  ///< Among the timed ones. Nothing if it is sampled.
  std::uint32_t launches = 0;           ///< Of that kernel.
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

  /// It takes the place of any earlier twin of the same kernel.
  void expect(std::uint32_t traced_launch, const ObservedLaunch& launch,
              const ProbedFunction& probed_function, std::shared_ptr<PooledBuffer> buffer);

  /// Null if this launch is neither timed nor sampled. Otherwise the stop must be queued behind it.
  std::shared_ptr<Stopwatch> start(CUfunction original, const LaunchCall& launch);

  /// In front of a chain with these kernels. Nothing if none of them needs it. Otherwise the caller
  /// queues the stopwatch's start, and its stop behind the chain.
  std::optional<ChainRepeat> start_chain(const std::set<CUfunction>& kernels, CUstream stream);

  /// For each launch in that chain.
  void join_chain(ChainRepeat& repeat, CUfunction original, const LaunchCall& launch) const;

  /// Once the stop is queued.
  void end_chain(const ChainRepeat& repeat);

  bool is_sampling() const { return sampled_.has_value(); }

  /// Sends the pairs that have ended. Returns whether any are left.
  bool poll();

  /// Before a module or a context goes.
  void forget();

  /// Before a context goes, or the process.
  void release_counters();

 private:
  struct Series {
    std::uint32_t traced_launch;
    ObservedLaunch launch;
    ProbedFunction probed_function;
    std::shared_ptr<PooledBuffer> buffer;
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
  std::optional<Sampled> sampled_;
  std::map<CUcontext, PcSampler> samplers_;
  std::map<CUfunction, Series> series_;
};

}  // namespace tuner::tracer
