// A capture has no type information, so this infers common float types from the bit patterns.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace tuner::tracer {

enum class RealType : std::uint8_t { bf16, fp16, fp32 };

constexpr auto names(RealType /*tag*/) { return std::array{"bf16", "fp16", "fp32"}; }

constexpr std::size_t bytes_of(RealType type) { return type == RealType::fp32 ? 4 : 2; }

/// Returns nothing for integers, doubles, noise, and data that is all zeros.
std::optional<RealType> guess_real_type(std::string_view bytes);

/// How strongly the bit patterns indicate floating-point data.
enum class Evidence : std::uint8_t {
  /// Integers can look the same: those near 10^9 are floats near 0.005.
  weak,
  /// There are many values of both signs and similar magnitudes. To look like this, integers would
  /// have to form two clusters that lie half of their range apart.
  strong,
};

Evidence evidence_for(RealType type, std::string_view bytes);

/// Reads the first element of `bytes`. It is inline, since the judge reads whole outputs with it.
inline float read_real(RealType type, std::string_view bytes) {
  if (type == RealType::fp32) {
    float value = 0;
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
  }
  std::uint16_t bits = 0;
  std::memcpy(&bits, bytes.data(), sizeof(bits));
  if (type == RealType::bf16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  // An fp16 whose fields are shifted into an fp32 is too small by 2^112, the difference in bias.
  const std::uint32_t moved = (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13;
  const bool is_finite = (bits & 0x7c00U) != 0x7c00U;
  return is_finite ? std::bit_cast<float>(moved) * 0x1p112F
                   : std::bit_cast<float>(moved | 0x7f800000U);
}

}  // namespace tuner::tracer
