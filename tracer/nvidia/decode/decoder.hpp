// Decodes with NVIDIA's own disassembler, and adds what only the cubin's tables tell.
#pragma once

#include <map>
#include <span>
#include <string>

#include "platform/files.hpp"
#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

using CodeByKernel = std::map<std::string, Code>;

/// Decodes the kernels in one run, since nvdisasm takes about 0.5 s to start. Throws InputError if
/// it rejects the cubin, and Unavailable if a needed older nvdisasm is missing (see nvdisasm.hpp).
CodeByKernel decode(const Cubin& cubin, std::span<const Kernel> kernels, const Path& nvdisasm);

/// Decodes every kernel of the cubin.
CodeByKernel decode(const Cubin& cubin, const Path& nvdisasm);

Code decode(const Cubin& cubin, const Kernel& kernel, const Path& nvdisasm);

}  // namespace tuner::tracer::nvidia
