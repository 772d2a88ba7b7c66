#pragma once

#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// What a taken branch costs depends on where in its 128-byte line the target lies. On an H100,
/// moving a whole attention kernel by 48 bytes changed its time by 2%. So NOPs in front of each
/// long loop keep its head at the place in its line that it had. Where stamps shift all that
/// follows anyway, it goes to the middle of the line, which did best of the eight places over seven
/// kernels.
void align_loops(const Code& code, const ControlFlow& flow, ProbeKind kind, Insertions& insertions);

}  // namespace tuner::tracer::nvidia
