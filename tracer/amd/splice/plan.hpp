// Decides where probes go and what they may use. It changes no bytes.
#pragma once

#include "tracer/amd/splice/accesses.hpp"
#include "tracer/model/records.hpp"
#include "tracer/model/site.hpp"

namespace tuner::tracer::amd {

/// VGPRs that the kernel never touches, by number.
struct Cursor {
  std::uint32_t address_pair = 0;  ///< Each lane aims at its own word of the next slot.
  std::uint32_t bytes_written = 0;
  std::uint32_t words = 0;  ///< A record, one word a lane. Lanes behind it keep single values.
};

/// Two SGPRs, for the length of one probe.
struct ScratchSgprs {
  enum class Availability : std::uint8_t {
    untouched,
    dead,   ///< A load of the kernel's may still be on its way to them.
    saved,  ///< In the cursor's lanes, and put back.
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
  Kernel kernel;  ///< With the descriptor and the counts that the probes need.
  Cursor cursor;
  std::vector<SitePlan>
      sites;  ///< Each flushes a record of its own, whose tag is its number from 1.
  ProbeTable table;
};

/// Throws InputError, with the reason, if there is no room.
Plan plan_splice(const Body& body, ProbeKind kind, const LaunchShape& shape,
                 const std::vector<std::size_t>& requested_sites);

/// What the hardware puts into SGPRs behind the user's, in order: the block's indices as 0 to 2,
/// then two more words as 3 and 4.
std::vector<std::uint32_t> system_scalars(const Target& target, const Descriptor& descriptor);

}  // namespace tuner::tracer::amd
