#pragma once

#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// The cost of a taken branch depends on the target's position in its 128-byte cache line. On an
/// H100, moving a whole attention kernel by 48 bytes changed its time by 2%. So NOPs before each
/// long loop keep its head at its original position in the line. If phase timestamps shift the
/// loop's body anyway, the head goes to the middle of the line, which was the best of the eight
/// positions over seven kernels.
void align_loops(const Code& code, const ControlFlow& flow, ProbeKind kind, Insertions& insertions);

}  // namespace tuner::tracer::nvidia
