// Runs NVIDIA's assembler, with the options that nvcc gives it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/files.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia::ptx {

/// Compiles only `kernel`, for the module's own target. Throws InputError if ptxas rejects the
/// module or times out.
Cubin assemble(const std::string& module, const std::string& kernel, const Path& ptxas,
               std::optional<std::uint32_t> most_registers = std::nullopt);

}  // namespace tuner::tracer::nvidia::ptx
