#pragma once

#include "tracer/model/phase.hpp"
#include "tracer/model/regions.hpp"
#include "tracer/nvidia/analysis/lowest_values.hpp"

namespace tuner::tracer::nvidia {

/// All but the source lines. `first` is the instruction at the stretch's first site.
PhaseFacts gather_facts(const Code& code, const ControlFlow& flow, LowestValues& values,
                        const Region& region, std::size_t first, PhaseKind kind);

/// The part of its code whose source lines say best where a phase is. `first` is as above.
std::vector<CodeRange> telling_code(const Code& code, const Phase& phase, std::size_t first);

}  // namespace tuner::tracer::nvidia
