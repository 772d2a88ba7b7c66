// An mbarrier wait takes several instructions: a test and a branch, perhaps a second such pair, and
// a retry loop that ptxas usually moves to the end of the kernel. The first test can lie far ahead
// of its branch; the warp waits at the branch.
#pragma once

#include <cstddef>
#include <vector>

#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

struct MbarrierWait {
  std::size_t first_branch;
  std::size_t end;  ///< Where the warp continues once the test succeeds.
};

std::vector<MbarrierWait> find_mbarrier_waits(const Code& code, const ControlFlow& flow);

}  // namespace tuner::tracer::nvidia
