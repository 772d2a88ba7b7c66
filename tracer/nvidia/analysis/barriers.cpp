#include "tracer/nvidia/analysis/barriers.hpp"

#include <algorithm>

#include "platform/text.hpp"

namespace tuner::tracer::nvidia {

bool arrives(const Instruction& instruction) {
  return std::ranges::any_of(
      std::array{"SYNCS.ARRIVE", "ARRIVES", "UTCBAR", "BAR.ARV", "BAR.SYNC", "BAR.RED",
                 "UCGABAR_ARV"},
      [&](const char* start) { return instruction.mnemonic.starts_with(start); });
}

/// The suffix "A1T0" means one arrival and no expected transaction bytes.
bool announces_copy(const Instruction& arrival) {
  return arrival.family() == "ARRIVES" ||
         (arrival.family() == "SYNCS" && !arrival.mnemonic.ends_with("T0"));
}

Barrier barrier_of(const Code& code, LowestValues& values, std::size_t at) {
  // The top byte of a shared address is the block's number in its cluster.
  constexpr std::int64_t shared_address_mask = 0xffffff;
  const Instruction& instruction = code[at];
  if (instruction.mnemonic.starts_with("UCGABAR")) return {Barrier::Kind::cluster, std::nullopt};
  const std::vector<std::string_view> operands = split(instruction.operands, ", ");
  if (instruction.family() == "BAR") {
    const auto number = values.of(operands.front(), at);
    return {Barrier::Kind::named,
            number.exact ? std::optional(static_cast<std::uint32_t>(number.lowest)) : std::nullopt};
  }
  const auto address =
      std::ranges::find_if(operands, [](std::string_view text) { return text.starts_with('['); });
  if (address == operands.end()) return {Barrier::Kind::memory, std::nullopt};
  return {Barrier::Kind::memory,
          static_cast<std::uint32_t>(values.of(*address, at).lowest & shared_address_mask)};
}

}  // namespace tuner::tracer::nvidia
