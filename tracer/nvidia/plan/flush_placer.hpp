// Moves a flush's instructions on from its site, to where the kernel's own cover their latencies.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

class FlushPlacer {
 public:
  FlushPlacer(const SplicePlan& plan, const ControlFlow& flow);

  /// The flush starts out at its site. Its words are in `held`, and it stays in front of `end`.
  void place(Flush& flush, const RegisterSet& held, std::size_t end) const;

 private:
  bool can_pass(std::size_t at, const RegisterSet& held) const;

  const SplicePlan& plan_;
  const ControlFlow& flow_;
  std::vector<RegisterSet> live_predicates_;
};

}  // namespace tuner::tracer::nvidia
