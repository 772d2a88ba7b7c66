#pragma once

#include "tracer/amd/splice/body.hpp"
#include "tracer/model/probed_binary.hpp"
#include "tracer/model/splice_options.hpp"

namespace tuner::tracer::amd {

/// Plans, applies and verifies the probes of one kernel. The code object's other kernels may
/// already have probes. Throws Unavailable in a build without the AMD back end.
std::variant<ProbedBinary, Refusal> splice(const CodeObject& object, const std::string& kernel,
                                           const RingLayout& rings, const SpliceOptions& options);

}  // namespace tuner::tracer::amd
