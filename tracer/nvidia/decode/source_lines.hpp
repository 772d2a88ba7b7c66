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

/// Returns a chain for each instruction of the kernel's section, empty where there is no line
/// information. Pass the original cubin, since splicing does not update the line tables. Throws as
/// `decode` does.
std::vector<InlineChain> read_source_lines(const Cubin& cubin, const Kernel& kernel,
                                           const Path& nvdisasm);

/// Returns each instruction's 1-based line in the PTX that ptxas compiled, or 0 if it is unknown.
std::vector<std::uint32_t> read_ptx_lines(const Cubin& cubin, const Kernel& kernel,
                                          const Path& nvdisasm);

}  // namespace tuner::tracer::nvidia
