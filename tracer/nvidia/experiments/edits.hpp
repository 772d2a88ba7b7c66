// Edits a kernel in place for an experiment. The result computes nonsense, so it may run only on a
// private copy of a launch.
#pragma once

#include "tracer/model/experiment.hpp"
#include "tracer/model/instruction_counts.hpp"
#include "tracer/nvidia/plan/plan.hpp"

namespace tuner::tracer::nvidia {

/// For checking the path, removed instructions become NOPs, so that all others stay where they
/// were.
enum class Purpose : std::uint8_t { timing, checking };

/// Returns code of the same length as `plan.code`.
/// `rows` holds the original's counts. Loads that are to hit L1 read from the address in
/// `plan.cursor.address_pair`. Instructions that steer are left as they are.
std::variant<Code, Refusal> edit_code(const Cubin& cubin, const SplicePlan& plan,
                                      const std::vector<InstructionCounts>& rows,
                                      const Experiment& experiment, Purpose purpose);

}  // namespace tuner::tracer::nvidia
