// A chain is a kernel and the programmatic dependent launches that follow it, each of which may
// start before the one in front has ended. They overlap only if the host queues them in time, and
// nothing lies between them in the stream. So whatever the tracer has to queue goes in front of the
// chain or behind it.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "tracer/runtime/injected/repeats.hpp"

namespace tuner::tracer {

/// Whether it may start before the kernel in front of it in its stream has ended.
bool is_dependent(const LaunchCall& launch);

/// The event through which a launch in another stream can depend on it, if it has one.
CUevent programmatic_event(const LaunchCall& launch);

struct Chain {
  using Clock = std::chrono::steady_clock;

  CUfunction head = nullptr;
  std::uint64_t launches = 0;
  Clock::time_point last_launch{};
  /// For how long in all the tracer had held the program, at the last launch.
  Clock::duration held{};
  /// Until then a delay kernel keeps it from starting, so the host cannot be late.
  Clock::time_point delayed_until{};
  /// The kernels whose prepared twins got their constants in front of it. A copy by the program
  /// may change those, and empties this.
  std::set<CUfunction> fresh_constants{};
  bool is_cut = false;  ///< We have queued an event behind its last launch.
  std::optional<ChainRepeat> repeat{};
};

/// What one stream's part of a chain leaves to be queued behind it.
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

  /// On entering a call. Takes out the chains that nothing can follow after it.
  std::vector<ChainEnd> ended_by(const DriverCall& call);

  std::vector<ChainEnd> end_all();

  /// Takes the work of chains that the program has neither gone on with nor ended, and of those
  /// that never end. They go on.
  std::vector<ChainEnd> take_overdue_work();

  /// After `ended_by`, in the launch's context. The result lasts until the next call of these.
  ChainEnd& add(const LaunchCall& launch, CUfunction kernel);

  /// For a launch that was added, once it is queued. Null if another thread has ended its chain.
  ChainEnd* find(CUstream stream);

  bool has_work() const;

  /// The kernels of the chains that began with `head`. Null if nothing has ever followed it.
  const std::set<CUfunction>* kernels_from(CUfunction head) const;

  /// Whether it has ever been in a chain with others.
  bool overlaps(CUfunction kernel) const { return overlapping_.contains(kernel); }

  /// Handles are used again after their module is unloaded.
  void forget();

 private:
  /// The handles of the default streams mean another stream in each context, or each thread.
  struct Key {
    CUstream stream = nullptr;
    CUcontext context = nullptr;
    std::thread::id thread{};

    auto operator<=>(const Key&) const = default;
  };

  struct Open {
    ChainEnd end;
    std::thread::id launcher{};
    bool awaits_event = false;           ///< Its next launch follows a kernel of another stream.
    Chain::Clock::time_point idle_at{};  ///< When it was last seen to have no work.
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
