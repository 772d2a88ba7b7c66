#pragma once

#include <optional>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// Decodes only the few kinds of instruction that probes use. This saves the verifier a second run
/// of nvdisasm, and shares no code with the encoder.
std::optional<Instruction> read_probe_instruction(Word word, std::uint32_t sm_version);

}  // namespace tuner::tracer::nvidia
