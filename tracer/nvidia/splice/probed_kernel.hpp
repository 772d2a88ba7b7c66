#pragma once

#include <memory>
#include <string>

#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// A probed NVIDIA kernel, with its splice plan.
struct ProbedKernel {
  std::string original_sha256;
  std::shared_ptr<const SplicePlan> plan;
  Spliced spliced;
  RingLayout rings{};
};

Listing listing_of(const Code& code, SourceMap source = {});

ProbedBinary to_probed_binary(const ProbedKernel& kernel);
std::variant<ProbedBinary, Refusal> to_probed_binary(
    const std::variant<ProbedKernel, Refusal>& result);

}  // namespace tuner::tracer::nvidia
