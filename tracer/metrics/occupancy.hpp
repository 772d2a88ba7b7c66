#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>

namespace tuner::tracer {

/// The resource that stops an SM from holding one more block.
enum class OccupancyCap : std::uint8_t { warps, blocks, registers, shared_memory };

constexpr auto names(OccupancyCap /*tag*/) {
  return std::array{"warps", "blocks", "registers", "shared_memory"};
}

/// How many blocks of the unprobed kernel an SM can hold, as the driver says.
struct Occupancy {
  std::uint32_t sms = 0;
  std::uint32_t most_warps = 0;  ///< That an SM holds of any kernel.
  std::uint32_t blocks = 0;
  OccupancyCap cap = OccupancyCap::warps;
  std::uint32_t registers = 0;     ///< Of a thread.
  std::uint32_t shared_bytes = 0;  ///< Of a block: static and dynamic.
  std::uint32_t local_bytes = 0;   ///< Of a thread.
};

void to_json(nlohmann::json& json, const Occupancy& value);
void from_json(const nlohmann::json& json, Occupancy& value);

}  // namespace tuner::tracer
