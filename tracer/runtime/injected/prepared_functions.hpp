// Splicing takes far longer than a kernel runs. So the twin of a dependent launch is made at an
// earlier launch of the same kernel, and waits with its rings cleared.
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
    CUstream stream;  ///< Where its rings were cleared. The flight's event lies behind that.
    std::optional<std::uint32_t> replaces{};
  };

  PreparedFunctions(const Selector& selector, PendingLaunches& pending_launches)
      : selector_(selector), pending_launches_(pending_launches) {}

  /// For each dependent launch, before the others.
  void note(CUfunction kernel, const protocol::Decision& decision);

  /// The twin for a launch that is wanted, or that can replace one which lost its overlap.
  /// `fresh` are the kernels whose twins have their constants.
  std::optional<Prepared> take(const ObservedLaunch& launch, CUstream stream, bool is_wanted,
                               const std::set<CUfunction>& fresh);

  /// This launch was traced without its overlap, so a later one of its shape is to replace it.
  void replace_later(const ObservedLaunch& launch, std::uint32_t traced_launch);

  /// Has twins made for the kernel's coming launches, if it has none. Returns whether it tried.
  bool prepare(const ObservedLaunch& launch, CUstream stream);

  /// Those of the kernels that are soon to take a twin. Their twins get their constants.
  std::set<CUfunction> expect(const std::set<CUfunction>& kernels, CUstream stream);

  /// Before a module or a context goes.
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

  const Selector& selector_;
  PendingLaunches& pending_launches_;
  std::map<CUfunction, Kernel> kernels_;
};

}  // namespace tuner::tracer
