// Edits a kernel in place for an experiment. The result computes nonsense, so it may run only on a
// private copy of a launch.
#pragma once

#include "tracer/metrics/experiment.hpp"
#include "tracer/metrics/instruction_counts.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// Returns code of the same length as `plan.code`, in which each basic block starts where it did.
/// `rows` holds the original's counts. Loads that are to hit L1 read from the address in
/// `plan.cursor.address_pair`. Instructions that steer are left as they are.
std::variant<Code, Refusal> edit_code(const Cubin& cubin, const SplicePlan& plan,
                                      const std::vector<InstructionCounts>& rows,
                                      const Experiment& experiment);

}  // namespace tuner::tracer::nvidia
