#pragma once

#include <variant>

#include "tracer/model/records.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer {

/// A byte offset into the kernel, or a source line whose file is matched by path suffix.
using SiteRequest = std::variant<std::uint64_t, SourceLine>;

struct SpliceOptions {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<SiteRequest> sites{};
  bool reads_source = false;  ///< Read the source for line text and `tuner phase:` comments.
  std::uint32_t warps_to_hold = 1;
  SourceFiles sources{};                ///< See `find_sources`.
  std::optional<std::uint64_t> home{};  ///< See `amd::Placement`.
  bool full = false;                    ///< Every block records, and every loop has a site.

  bool operator==(const SpliceOptions&) const = default;
};

/// A layout for a binary that is spliced only for inspection: one warp, and rings at address 0.
inline RingLayout placeholder_rings(ProbeKind kind = ProbeKind::pipeline,
                                    std::uint32_t lanes = lanes_in_warp) {
  return plan_rings(kind, {.lanes = lanes}, 1U << 20);
}

}  // namespace tuner::tracer
