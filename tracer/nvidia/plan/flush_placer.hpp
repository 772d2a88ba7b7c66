// Sinks a flush's instructions below its site, to where the kernel's code hides their latency.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

class FlushPlacer {
 public:
  FlushPlacer(const SplicePlan& plan, const ControlFlow& flow);

  /// `flush` must start at its site. `held` holds the record's registers. It stays before `end`.
  void place(Flush& flush, const RegisterSet& held, std::size_t end) const;

 private:
  bool can_pass(std::size_t at, const RegisterSet& held) const;

  const SplicePlan& plan_;
  const ControlFlow& flow_;
  std::vector<RegisterSet> live_predicates_;
};

}  // namespace tuner::tracer::nvidia
