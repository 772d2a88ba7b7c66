// The result of a splice, for any vendor.
#pragma once

#include "platform/files.hpp"
#include "tracer/model/records.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer {

/// Why a kernel is left untouched.
struct Refusal {
  std::string reason;
};

struct ProbedBinary {
  /// How many warps fit in an SM's register file, before and after the splice.
  struct ResidentWarps {
    std::uint32_t before = 1;
    std::uint32_t after = 1;

    double lost_percent() const { return after < before ? 100.0 * (before - after) / before : 0; }
  };

  Bytes binary;
  std::string kernel;
  std::string original_sha256;
  std::string amd_target;  ///< Empty for an NVIDIA kernel.
  ProbeTable table;
  RingLayout rings;  ///< It lies within the memory of the layout that was asked for.
  Listing listing;
  std::vector<std::uint32_t> inserted;  ///< Byte offsets in the new code.
  double preserved_percent = 0;
  std::uint32_t registers_added = 0;
  std::uint32_t sites_dropped = 0;
  ResidentWarps resident_warps;
  bool triggers_dependents = false;  ///< It has a `griddepcontrol.launch_dependents`.
};

}  // namespace tuner::tracer
