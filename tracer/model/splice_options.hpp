#pragma once

#include <variant>

#include "tracer/model/records.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer {

/// An offset into the kernel, or a line in a file whose path ends so.
using SiteRequest = std::variant<std::uint64_t, SourceLine>;

struct SpliceOptions {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<SiteRequest> sites{};
  bool reads_source = false;  ///< For its lines, and the comments that name phases.
  std::uint32_t warps_to_hold = 1;
  SourceFiles sources{};                ///< See `find_sources`.
  std::optional<std::uint64_t> home{};  ///< See `amd::Placement`.

  bool operator==(const SpliceOptions&) const = default;
};

/// For a binary that is spliced to be looked at, and never run: one warp, and rings at address 0.
inline RingLayout rings_for_show(ProbeKind kind = ProbeKind::pipeline,
                                 std::uint32_t lanes = lanes_in_warp) {
  return plan_rings(kind, {.lanes = lanes}, 1U << 20);
}

}  // namespace tuner::tracer
