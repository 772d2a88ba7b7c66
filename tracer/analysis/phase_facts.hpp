#pragma once

#include "tracer/analysis/lowest_values.hpp"
#include "tracer/analysis/phase.hpp"
#include "tracer/analysis/stretches.hpp"

namespace tuner::tracer {

/// All but the source lines. `first` is the instruction at the stretch's first site.
PhaseFacts gather_facts(const Code& code, const ControlFlow& flow, LowestValues& values,
                        const Stretch& stretch, std::size_t first, PhaseKind kind);

/// The part of its code whose source lines say best where a phase is. `first` is as above.
std::vector<CodeRange> telling_code(const Code& code, const Phase& phase, std::size_t first);

}  // namespace tuner::tracer
