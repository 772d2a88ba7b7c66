// Puts two rewritten forms of one kernel into the same section. Returns and indirect jumps count
// from an address that is relative to their own, so the second body works where it lands.
#pragma once

#include <optional>

#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

/// Both bodies share the constant bank's tables of jump targets and functions. This pads `first`
/// with NOPs, so that each entry has the same offset as with `second`.
void match_table_entries(const Cubin& cubin, const Kernel& kernel, const Code& code,
                         Insertions& first, const Insertions& second);

/// Appends the code of `second` to that of `first`, whose `sass::branch_placeholder` becomes a
/// branch to it. Attributes and symbols describe the first body. Returns nothing if the loader
/// patches the code, or if the two need different tables.
std::optional<Bytes> join_bodies(const Spliced& first, const Spliced& second,
                                 const std::string& kernel_name);

}  // namespace tuner::tracer::nvidia
