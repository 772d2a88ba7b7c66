// Where each instruction came from, for kernels built with -lineinfo or -G.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/files.hpp"
#include "tracer/model/source_map.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

/// An instruction's own line, and then each call that it was inlined through, outward.
using InlineChain = std::vector<SourceLine>;

/// One chain for each instruction of the kernel's section, empty where the binary does not say.
/// Give it the original cubin: moving the code leaves the line tables as they were. Throws as
/// `decode` does.
std::vector<InlineChain> read_source_lines(const Cubin& cubin, const Kernel& kernel,
                                           const Path& nvdisasm);

/// The same for the lines of the PTX that ptxas was given, from 1. Where the binary does not say,
/// 0.
std::vector<std::uint32_t> read_ptx_lines(const Cubin& cubin, const Kernel& kernel,
                                          const Path& nvdisasm);

}  // namespace tuner::tracer::nvidia
