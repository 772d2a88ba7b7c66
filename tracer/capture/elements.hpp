// A capture knows no types. This tells the common ones from the look of the data.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tuner::tracer {

enum class RealType : std::uint8_t { bf16, fp16, fp32 };

constexpr auto names(RealType /*tag*/) { return std::array{"bf16", "fp16", "fp32"}; }

constexpr std::size_t bytes_of(RealType type) { return type == RealType::fp32 ? 4 : 2; }

/// Nothing for integers, doubles, noise, and data that is all zeros.
std::optional<RealType> guess_real_type(std::string_view bytes);

/// The one at the start of `bytes`.
float read_real(RealType type, std::string_view bytes);

}  // namespace tuner::tracer
