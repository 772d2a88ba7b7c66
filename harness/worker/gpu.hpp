#pragma once

#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// Makes the first visible GPU current, and returns its number of SMs.
std::uint32_t open_gpu();

/// Opens it too, which shows that it works.
Gpu describe_gpu();

}  // namespace tuner::harness
