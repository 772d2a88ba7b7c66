// Locates the probes in ptxas's output, and describes the phases between them as the splicer does.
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

/// The table's offsets refer to the recompiled code. Throws InputError if the sites there are not
/// in the same order as in the PTX.
ProbeTable describe_probes(Recompiled kernel, const ProbedModule& module, const SiteGraph& graph,
                           const StampLayout& layout);

}  // namespace tuner::tracer::nvidia::ptx
