#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tuner::harness {

enum class Vendor : std::uint8_t { nvidia, amd };
constexpr auto names(Vendor /*tag*/) { return std::array{"nvidia", "amd"}; }

/// The `architecture` value of a task that runs on any AMD GPU.
constexpr std::string_view any_amd_target = "amd";

constexpr Vendor vendor_of(std::string_view architecture) {
  return architecture == any_amd_target || architecture.starts_with("gfx") ? Vendor::amd
                                                                           : Vendor::nvidia;
}

}  // namespace tuner::harness
