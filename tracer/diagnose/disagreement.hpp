// Finds where two tracers' traces of the same kernel disagree.
#pragma once

#include <cmath>
#include <vector>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

struct Disagreement {
  Role role = Role::worker;
  PhaseKind kind = PhaseKind::math;
  /// Shares of the role's time in each trace, from 0 to 1; 0 if a trace lacks the role or phase.
  double first_share = 0;
  double second_share = 0;

  double size() const { return std::abs(first_share - second_share); }
};

/// One for each role and kind of phase that either trace has, the largest first.
std::vector<Disagreement> find_disagreements(const Trace& first, const Trace& second);

}  // namespace tuner::tracer
