#pragma once

#include <variant>

#include "tracer/model/records.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer {

/// A byte offset into the kernel, or a source line whose file is matched by path suffix.
using SiteRequest = std::variant<std::uint64_t, SourceLine>;

struct RegisterName {
  bool is_uniform = false;
  std::uint32_t number = 0;

  std::string text() const { return (is_uniform ? "UR" : "R") + std::to_string(number); }
  bool operator==(const RegisterName&) const = default;
};

/// One more site, which also records a register as it is before the site's instruction.
struct ValueRequest {
  SiteRequest site;
  RegisterName name;

  bool operator==(const ValueRequest&) const = default;
};

struct SpliceOptions {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<SiteRequest> sites{};
  bool reads_source = false;  ///< Read the source for line text and `tuner phase:` comments.
  std::uint32_t warps_to_hold = 1;
  SourceFiles sources{};                ///< See `find_sources`.
  std::optional<std::uint64_t> home{};  ///< See `amd::Placement`.
  /// Every block records, every loop has a site, and no site is dropped to keep occupancy.
  bool full = false;
  std::vector<ValueRequest> values{};
  /// How many of the launch's warps an SM holds. If unknown, as many as the registers allow.
  std::optional<std::uint32_t> resident_warps{};

  bool operator==(const SpliceOptions&) const = default;
};

/// A layout for a binary that is spliced only for inspection: one warp, and rings at address 0.
inline RingLayout placeholder_rings(ProbeKind kind = ProbeKind::pipeline,
                                    std::uint32_t lanes = lanes_in_warp) {
  return plan_rings(kind, {.lanes = lanes}, 1U << 20);
}

}  // namespace tuner::tracer
