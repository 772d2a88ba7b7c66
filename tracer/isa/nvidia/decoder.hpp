// Decodes with NVIDIA's own disassembler. Its life-range table is the source of each instruction's
// reads and writes, since the operand text hides widths: an HGMMA names one of its 64 registers.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "platform/files.hpp"
#include "tracer/binary/cubin.hpp"
#include "tracer/isa/nvidia/instruction.hpp"

namespace tuner::tracer {

using CodeByKernel = std::map<std::string, Code>;

/// Every kernel, in one call of nvdisasm. Throws InputError if nvdisasm rejects the cubin.
CodeByKernel decode(const Cubin& cubin, const Path& nvdisasm);

}  // namespace tuner::tracer
