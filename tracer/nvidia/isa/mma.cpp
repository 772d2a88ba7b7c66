#include "tracer/nvidia/isa/mma.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "platform/text.hpp"
#include "tracer/nvidia/isa/architecture.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::uint64_t warps_in_group = 4;

/// Returns M * N * K for a shape such as "64x128x16" or "16816" (`mma.sync`), and otherwise 0.
std::uint64_t multiplications(std::string_view shape) {
  constexpr auto packed =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"884", "8x8x4"},
                                                                    {"8816", "8x8x16"},
                                                                    {"1684", "16x8x4"},
                                                                    {"1688", "16x8x8"},
                                                                    {"16816", "16x8x16"},
                                                                    {"16832", "16x8x32"},
                                                                    {"16864", "16x8x64"}});
  for (const auto& [digits, sides] : packed) {
    if (shape == digits) shape = sides;
  }
  const std::vector<std::string_view> sides = split(shape, "x");
  std::uint64_t count = sides.size() == 3 ? 1 : 0;
  for (const std::string_view side : sides) {
    std::uint16_t length = 0;
    std::from_chars(side.data(), side.data() + side.size(), length);
    count *= length;
  }
  return count;
}

/// The rate relative to a dense 16-bit MMA, or 0 for types whose ratio differs between chips.
double relative_rate(const Instruction& mma, const std::vector<std::string_view>& words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  const double sparsity = has("SP") ? 2 : 1;
  if (mma.mnemonic.starts_with('H')) return sparsity * (has("TF32") ? 0.5 : 1);
  const bool is_8_bit = mma.mnemonic.starts_with('Q') || has("S8") || has("U8");
  return is_8_bit ? sparsity * 2 : 0;
}

}  // namespace

MmaCost mma_cost(const Instruction& instruction) {
  const bool of_group = instruction.operation == Operation::async_mma;
  if (!of_group && instruction.operation != Operation::warp_mma) return {};
  const std::vector<std::string_view> words = split(instruction.mnemonic, ".");
  std::uint64_t flops = 0;
  for (const std::string_view word : words) flops = std::max(flops, 2 * multiplications(word));
  if (of_group) flops /= warps_in_group;
  const Architecture* chip = find_architecture(instruction.sm_version);
  const double rate =
      chip == nullptr ? 0 : chip->tensor_flops_per_cycle * relative_rate(instruction, words);
  return {flops, rate > 0 ? static_cast<double>(flops) / rate : 0};
}

}  // namespace tuner::tracer::nvidia
