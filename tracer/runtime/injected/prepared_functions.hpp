// Splicing takes far longer than a kernel runs. So the probed function for a dependent launch is
// prepared, and its rings are cleared, at an earlier launch of the same kernel.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "tracer/runtime/injected/selector.hpp"

namespace tuner::tracer {

class PreparedFunctions {
 public:
  struct Prepared {
    ProbedFunction probed_function;
    std::shared_ptr<PendingLaunch> pending;
    CUstream stream;  ///< The stream that clears the rings and then records `pending->end`.
    std::optional<std::uint32_t> replaces{};
  };

  PreparedFunctions(Selector& selector, PendingLaunches& pending_launches)
      : selector_(selector), pending_launches_(pending_launches) {}

  /// Call for each launch, before the other methods.
  void note(CUfunction kernel, const protocol::Decision& decision);

  /// Returns a prepared function if the launch is wanted, or can replace one that lost its overlap.
  /// `fresh` lists the kernels whose prepared functions have up-to-date constants.
  std::optional<Prepared> take(const ObservedLaunch& launch, CUstream stream, bool is_wanted,
                               const std::set<CUfunction>& fresh);

  /// This launch was traced without its overlap, so a later one of its shape is to replace it.
  void replace_later(const ObservedLaunch& launch, std::uint32_t traced_launch);

  /// Prepares functions for the kernel's later launches, if it has none. Returns whether it tried.
  bool prepare(const ObservedLaunch& launch, CUstream stream);

  /// Returns the number of the launch that the kernel's next prepared function will trace.
  std::optional<std::uint32_t> next_launch(CUfunction kernel) const;

  /// Returns those of `kernels` that will soon use a prepared function, and copies their constants.
  std::set<CUfunction> expect(const std::set<CUfunction>& kernels, CUstream stream);

  /// Call before a module is unloaded or a context is destroyed.
  void forget() { kernels_.clear(); }

 private:
  struct Kernel {
    protocol::Decision decision;
    LaunchShape shape;
    std::uint32_t shared_bytes = 0;
    std::deque<Prepared> functions;
    std::deque<std::uint32_t> to_replace;
    std::uint32_t times_expected = 0;
    bool is_refused = false;

    bool fits(const ObservedLaunch& launch) const {
      return launch.shape == shape && launch.shared_bytes == shared_bytes;
    }
  };

  Selector& selector_;
  PendingLaunches& pending_launches_;
  std::map<CUfunction, Kernel> kernels_;
};

}  // namespace tuner::tracer
