// Finds the probes again in what ptxas made, and describes the phases between them as the splicer
// describes its own.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/baselines/probe_text.hpp"
#include "tracer/model/records.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"

namespace tuner::tracer::nvidia::ptx {

struct Recompiled {
  Code code;
  std::vector<std::uint32_t> ptx_lines;  ///< For each instruction.
  Annotations annotations;
};

/// Its offsets are those of the recompiled code. Throws InputError if the sites do not follow each
/// other there as they do in the text.
ProbeTable describe_probes(Recompiled kernel, const ProbedModule& module, const SiteGraph& graph,
                           const StampLayout& layout);

}  // namespace tuner::tracer::nvidia::ptx
