// The probe of `tuner capture`: in front of each access, it marks the address in a page map.
#pragma once

#include <string>
#include <variant>

#include "tracer/model/source_map.hpp"
#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

struct CheckedKernel {
  Spliced spliced;
  std::uint32_t checked = 0;
  /// Counts accesses that lack spare registers or lie in callees, and calls out of the section.
  std::uint32_t unchecked = 0;
};

std::variant<CheckedKernel, Refusal> splice_access_checks(const Cubin& cubin, const Kernel& kernel,
                                                          Code code, std::uint64_t map_address,
                                                          std::uint32_t warps_to_hold);

/// Texture and surface accesses go through the driver's own tables, where no probe sees them.
bool uses_textures(const Code& code);
bool uses_textures(const Listing& listing);

}  // namespace tuner::tracer::nvidia
