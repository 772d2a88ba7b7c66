#pragma once

#include <optional>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Decodes an instruction of the few kinds that probes are made of, and nothing else. It spares the
/// verifier a second call of nvdisasm, and shares no code with the encoder.
std::optional<Instruction> read_probe_instruction(Word word, std::uint32_t sm_version);

}  // namespace tuner::tracer::nvidia
