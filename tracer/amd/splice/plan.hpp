// Decides where probes go and what they may use. It changes no bytes.
#pragma once

#include "tracer/amd/splice/accesses.hpp"
#include "tracer/model/records.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

/// VGPRs that the kernel never touches, by number.
struct Cursor {
  std::uint32_t address_pair = 0;  ///< Each lane points to its own word of the next slot.
  std::uint32_t bytes_written = 0;
  std::uint32_t words = 0;  ///< A record, one word per lane. Higher lanes hold saved scalars.
};

/// A pair of SGPRs that one probe uses as scratch.
struct ScratchSgprs {
  enum class Availability : std::uint8_t {
    untouched,
    dead,   ///< One of the kernel's loads may still be outstanding to them.
    saved,  ///< Live, so the probe saves them in the cursor's lanes and restores them.
  };

  std::uint32_t pair = 0;
  Availability availability = Availability::untouched;
};

struct SitePlan {
  Site site;
  ScratchSgprs scratch_sgprs;
  std::optional<MemoryAccess> access;
};

struct Plan {
  Kernel kernel;  ///< Has the descriptor and register counts that the probes need.
  Cursor cursor;
  std::vector<SitePlan>
      sites;  ///< Each site flushes its own record, whose tag is the site's index plus 1.
  ProbeTable table;
};

/// Throws InputError, with the reason, if the kernel cannot take the probes.
Plan plan_splice(const Body& body, ProbeKind kind, const LaunchShape& shape,
                 const std::vector<std::size_t>& requested_sites);

/// Lists the system SGPRs that follow the user SGPRs, in order. 0 to 2 stand for the block indices,
/// 3 for the workgroup info word, and 4 for the wave's scratch offset.
std::vector<std::uint32_t> system_scalars(const Target& target, const Descriptor& descriptor);

}  // namespace tuner::tracer::amd
