#pragma once

#include <string>

#include "agent/agent.hpp"
#include "tracer/isa/nvidia/decoder.hpp"

namespace tuner::test {

/// Through the same cache as candidates.
tracer::Cubin compile(const std::string& source, const agent::KnobValues& knobs = {},
                      const std::string& architecture = "sm_90a");

/// The attention seed, with some knobs changed from their defaults.
tracer::Cubin compile_attention(const agent::KnobValues& changes = {});

tracer::CodeByKernel decode(const tracer::Cubin& cubin);

}  // namespace tuner::test
