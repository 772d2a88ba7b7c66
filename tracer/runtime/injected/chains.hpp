// A chain is a kernel and the programmatic dependent launches that follow it, each of which may
// start before its predecessor has ended. They overlap only if the host queues them in time and
// nothing lies between them in the stream. So the tracer queues its own work only before or after a
// chain.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "tracer/runtime/injected/repeats.hpp"

namespace tuner::tracer {

/// Whether the launch may start before the previous kernel in its stream has ended.
bool is_dependent(const LaunchCall& launch);

/// Returns the event through which a launch in another stream can depend on this one, or null.
CUevent programmatic_event(const LaunchCall& launch);

struct Chain {
  using Clock = std::chrono::steady_clock;

  CUfunction head = nullptr;
  std::uint64_t launches = 0;
  Clock::time_point last_launch{};
  /// The total time for which the tracer had blocked the program, as of the last launch.
  Clock::duration held{};
  /// A delay kernel holds the chain back until this time, so earlier launches are queued in time.
  Clock::time_point delayed_until{};
  /// The kernels whose prepared functions had their constants copied before the chain. A memory
  /// copy by the program may change the constants, so it clears this set.
  std::set<CUfunction> fresh_constants{};
  bool is_cut = false;  ///< The tracer has queued an event after the last launch.
  std::optional<ChainRepeat> repeat{};
};

/// The work that the tracer must queue after the part of a chain that runs in one stream.
struct ChainEnd {
  std::shared_ptr<Chain> chain;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::vector<std::shared_ptr<PendingLaunch>> pending_launches{};
  bool stops_repeat = false;

  bool has_work() const { return !pending_launches.empty() || stops_repeat; }
};

class Chains {
 public:
  /// Whether `ended_by` has anything to do for the call.
  static bool cares_for(const DriverCall& call);

  /// Call on entry to a driver call. Removes and returns the chains that the call ends.
  std::vector<ChainEnd> ended_by(const DriverCall& call);

  std::vector<ChainEnd> end_all();

  /// Takes the work of chains that have been paused or running for too long. They stay open.
  std::vector<ChainEnd> take_overdue_work();

  /// Call after `ended_by`, in the launch's context. The next call may invalidate the result.
  ChainEnd& add(const LaunchCall& launch, CUfunction kernel);

  /// Call once an added launch is queued. Returns null if another thread has ended its chain.
  ChainEnd* find(CUstream stream);

  bool has_work() const;

  /// Returns the kernels of all chains that began with `head`, or null if none ever followed it.
  const std::set<CUfunction>* kernels_from(CUfunction head) const;

  /// Whether the kernel has ever been in a chain of several launches.
  bool overlaps(CUfunction kernel) const { return overlapping_.contains(kernel); }

  /// Call before a module is unloaded, since the driver reuses its handles.
  void forget();

 private:
  /// A default stream's handle names a different stream in each context, or in each thread.
  struct Key {
    CUstream stream = nullptr;
    CUcontext context = nullptr;
    std::thread::id thread{};

    auto operator<=>(const Key&) const = default;
  };

  struct Open {
    ChainEnd end;
    std::thread::id launcher{};
    bool awaits_event = false;           ///< The next launch follows another stream's kernel.
    Chain::Clock::time_point idle_at{};  ///< When `end` was last seen to have no work.
  };

  static Key key_of(CUstream stream);
  std::vector<ChainEnd> end_if(const std::function<bool(const Key&, const Open&)>& ends);
  std::vector<ChainEnd> await_event(const DriverCall& call);

  std::map<Key, Open> open_;
  std::map<CUevent, std::shared_ptr<Chain>> events_;
  std::map<CUfunction, std::set<CUfunction>> kernels_;
  std::set<CUfunction> overlapping_;
};

}  // namespace tuner::tracer
