// Finds the probes again in what ptxas made, and describes the phases between them as the splicer
// describes its own.
#pragma once

#include <vector>

#include "tracer/analysis/source_map.hpp"
#include "tracer/isa/nvidia/instruction.hpp"
#include "tracer/isa/nvidia/source_lines.hpp"
#include "tracer/ptx/stamp_layout.hpp"
#include "tracer/splice/records.hpp"

namespace tuner::tracer::ptx {

struct Description {
  ProbeTable table;  ///< Its offsets are those of the recompiled code.
  SourceMap source;
};

/// Throws InputError if the code's sites do not follow each other as the text's do.
Description describe_probes(Code code, std::vector<InlineChain> lines, const SourceFiles& sources,
                            const SiteGraph& graph, const StampLayout& layout);

}  // namespace tuner::tracer::ptx
