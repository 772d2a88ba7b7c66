#include "tracer/capture/elements.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tuner::tracer {
namespace {

constexpr std::size_t most_samples = 4096;

/// Statistics of the 8 bits below a 16-bit word's sign: bf16's exponent, or fp16's and 3 more bits.
class Exponents {
 public:
  void add(std::uint32_t half) {
    if ((half & 0x7fff) == 0) return;
    const double exponent = half >> 7 & 0xff;
    count_ += 1;
    sum_ += exponent;
    squares_ += exponent * exponent;
  }

  double count() const { return count_; }
  double mean() const { return sum_ / count_; }
  double deviation() const { return std::sqrt(std::max(squares_ / count_ - mean() * mean(), 0.0)); }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace

// For normally distributed values, those 8 bits have a standard deviation of 1.6 in bf16 and 13 in
// fp16. For noise, such as the lower half of an fp32, it is 74.
std::optional<RealType> guess_real_type(std::string_view bytes) {
  constexpr double widest_bf16 = 5;
  constexpr double widest_real = 40;
  Exponents lower;
  Exponents upper;
  double words = 0;
  const std::size_t step = (bytes.size() / 4 / most_samples | 1) * 4;
  for (std::size_t at = 0; at + 4 <= bytes.size(); at += step) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof(word));
    words += word != 0 ? 1 : 0;
    lower.add(word & 0xffff);
    upper.add(word >> 16);
  }
  if (upper.count() <= words / 4 || upper.deviation() > widest_real || upper.mean() < 40 ||
      upper.mean() > 220) {
    return std::nullopt;
  }
  const bool halves_are_alike = lower.count() > upper.count() / 2 &&
                                lower.deviation() <= widest_real &&
                                std::abs(lower.mean() - upper.mean()) < 8;
  if (!halves_are_alike) return RealType::fp32;
  return upper.deviation() <= widest_bf16 ? RealType::bf16 : RealType::fp16;
}

Evidence evidence_for(RealType type, std::string_view bytes) {
  constexpr double fewest_of_a_sign = 8;
  constexpr double widest_gap_in_deviations = 2;
  std::array<Exponents, 2> by_sign;
  Exponents lowest_bits;
  for (std::size_t at = 0; at + bytes_of(type) <= bytes.size(); at += bytes_of(type)) {
    std::uint16_t half = 0;
    std::memcpy(&half, &bytes[at + bytes_of(type) - 2], sizeof(half));
    by_sign.at(half >> 15).add(half);
    if ((half & 0x7fff) != 0) {
      lowest_bits.add((static_cast<std::uint8_t>(bytes[at]) & 0x7fU) << 8 | 1);
    }
    // Small integers read as subnormal floats or, if they are negative, as NaN.
    const float value = read_real(type, bytes.substr(at));
    if (std::isnan(value) || std::fpclassify(value) == FP_SUBNORMAL) return Evidence::weak;
  }
  const auto& [positive, negative] = by_sign;
  if (std::min(positive.count(), negative.count()) < fewest_of_a_sign) return Evidence::weak;
  const bool are_alike =
      std::abs(positive.mean() - negative.mean()) <=
      widest_gap_in_deviations * std::max(positive.deviation(), negative.deviation());
  // Rounding leaves noise in a float's lowest bits. Data with one-byte elements lacks that noise.
  constexpr double narrowest_noise = 60;
  return are_alike && lowest_bits.deviation() >= narrowest_noise ? Evidence::strong
                                                                 : Evidence::weak;
}

}  // namespace tuner::tracer
