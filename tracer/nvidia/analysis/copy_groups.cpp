#include "tracer/nvidia/analysis/copy_groups.hpp"

#include <fmt/core.h>

namespace tuner::tracer::nvidia {
namespace {

/// `tcgen05.alloc` waits for a count of 54, which only keeps a scoreboard from overflowing.
bool counts_groups(const Instruction& instruction) {
  constexpr std::uint32_t most_groups_left = 48;
  return instruction.operation == Operation::counted_wait &&
         last_number(instruction) <= most_groups_left;
}

}  // namespace

CopyGroups::CopyGroups(const Code& code) {
  for (const Instruction& instruction : code) {
    const auto scoreboard = instruction.word.scoreboard(field::write_scoreboard);
    if (closes_copy_group(instruction) && scoreboard) counts_cp_async_.set(*scoreboard);
    has_bulk_stores_ = has_bulk_stores_ || instruction.operation == Operation::bulk_store ||
                       instruction.family() == "UTMACMDFLUSH";
  }
}

bool CopyGroups::awaits_cp_async(const Instruction& instruction) const {
  for (std::uint32_t number = 0; counts_groups(instruction) && number < scoreboard_count;
       ++number) {
    if (instruction.operands.starts_with(fmt::format("SB{}", number))) {
      return counts_cp_async_[number];
    }
  }
  return false;
}

bool CopyGroups::awaits_copies(const Instruction& instruction) const {
  return awaits_cp_async(instruction) || (has_bulk_stores_ && counts_groups(instruction));
}

}  // namespace tuner::tracer::nvidia
