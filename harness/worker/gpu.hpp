#pragma once

#include "harness/jobs/job.hpp"

namespace tuner::harness {

/// Makes the first visible GPU current. Its `driver` is only the version of CUDA that that
/// supports.
Gpu open_gpu();

/// Opens it too, which shows that it works.
Gpu describe_gpu();

}  // namespace tuner::harness
