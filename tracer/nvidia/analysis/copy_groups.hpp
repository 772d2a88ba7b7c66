// A DEPBAR waits until a scoreboard has counted down to some number. ptxas uses it for groups of
// `cp.async` and of TMA stores, but also for ordinary loads.
#pragma once

#include <bitset>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

class CopyGroups {
 public:
  explicit CopyGroups(const Code& code);

  bool awaits_cp_async(const Instruction& instruction) const;

  /// Whether it waits for `cp.async` or for TMA stores.
  bool awaits_copies(const Instruction& instruction) const;

 private:
  std::bitset<scoreboard_count> counts_cp_async_;
  bool has_bulk_stores_ = false;
};

}  // namespace tuner::tracer::nvidia
