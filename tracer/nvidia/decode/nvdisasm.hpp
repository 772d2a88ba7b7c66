// Runs NVIDIA's disassembler.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "platform/files.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

/// CUDA 13 dropped sm_70 and sm_72. For those, this finds `cu12/bin/nvdisasm` or
/// `cuda-12/bin/nvdisasm` beside the toolkit that holds `nvdisasm`, or throws Unavailable.
Path nvdisasm_for(std::uint32_t sm_version, const Path& nvdisasm);

/// Returns the listing of the sections that hold the functions with these symbol indices. Throws
/// InputError if nvdisasm rejects the cubin.
std::string disassemble(const Cubin& cubin, const std::set<std::uint32_t>& functions,
                        std::vector<std::string> options, const Path& nvdisasm);

}  // namespace tuner::tracer::nvidia
