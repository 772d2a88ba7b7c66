#pragma once

#include <vector>

#include "tracer/nvidia/analysis/liveness.hpp"
#include "tracer/nvidia/isa/architecture.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::tracer::nvidia {

/// A spliced kernel that has passed `compare_with_original`.
struct Subject {
  const ProbedCode& probed;
  ControlFlow flow;
  const Code& original;
  std::vector<RegisterUse> use;  ///< Indexed by original instruction.
  const Architecture& architecture;

  /// wgmma fences, calls and USETMAXREG can clobber registers that are not among their operands.
  Registers may_write(std::size_t at) const {
    const Operation operation = probed.code[at].operation;
    Registers written = probed.code[at].writes;
    if (operation == Operation::tensor_begin || operation == Operation::call ||
        operation == Operation::set_register_ceiling) {
      written.general |= use[probed.original[at]].touched;
    }
    return written;
  }
};

}  // namespace tuner::tracer::nvidia
