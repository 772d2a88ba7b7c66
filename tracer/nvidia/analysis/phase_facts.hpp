#pragma once

#include "tracer/model/phase.hpp"
#include "tracer/model/regions.hpp"
#include "tracer/nvidia/analysis/copy_groups.hpp"
#include "tracer/nvidia/analysis/lowest_values.hpp"

namespace tuner::tracer::nvidia {

/// Fills in every fact except `source` and the calls. `first` is the instruction at the region's
/// first site.
PhaseFacts gather_facts(const Code& code, const ControlFlow& flow, const CopyGroups& copies,
                        LowestValues& values, const Region& region, std::size_t first,
                        PhaseKind kind);

/// Returns the code whose source lines best locate the phase. `first` is as in `gather_facts`.
std::vector<CodeRange> representative_code(const Code& code, const Phase& phase, std::size_t first);

}  // namespace tuner::tracer::nvidia
