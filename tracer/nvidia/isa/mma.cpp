#include "tracer/nvidia/isa/mma.hpp"

#include <algorithm>
#include <array>
#include <bit>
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
                                                                    {"8832", "8x8x32"},
                                                                    {"88128", "8x8x128"},
                                                                    {"168128", "16x8x128"},
                                                                    {"168256", "16x8x256"},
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

/// The rate relative to a dense 16-bit MMA, from NVIDIA's peak rates for the A100 and the H100.
/// Only the A100's is published for 1-bit MMAs.
double relative_rate(const Instruction& mma, const std::vector<std::string_view>& words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  const double sparsity = has("SP") ? 2 : 1;
  switch (mma.mnemonic.front()) {
    case 'D':
      return 1.0 / 16;
    case 'H':
      return sparsity * (has("TF32") ? 0.5 : 1);
    case 'Q':
      return sparsity * 2;
    case 'I':
      return sparsity * (has("S4") || has("U4") ? 4 : 2);
    case 'B':
      return 16;
    default:
      return 0;
  }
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

MmaCost mma_cost_with_callee(const Code& code, std::size_t at) {
  if (code[at].operation != Operation::call || code[at].targets.size() != 1) {
    return mma_cost(code[at]);
  }
  MmaCost sum;
  for (at = code[at].targets.front();
       at < code.size() && code[at].operation != Operation::return_from_call; ++at) {
    const MmaCost cost = mma_cost(code[at]);
    sum = {sum.flops + cost.flops, sum.cycles + cost.cycles};
  }
  return sum;
}

MmaKind mma_kind(const Instruction& instruction) {
  if (instruction.operation == Operation::warp_mma) return MmaKind::warp;
  if (instruction.operation == Operation::async_mma) return MmaKind::warpgroup;
  return instruction.operation == Operation::tensor_memory_mma ? MmaKind::tensor_memory
                                                               : MmaKind::none;
}

/// The fields are those of the PTX ISA's "Instruction descriptor" tables.
std::uint64_t tensor_memory_flops(const Instruction& mma, std::uint32_t descriptor) {
  constexpr Field is_sparse{2, 1};
  constexpr Field type_of_a{7, 3};
  constexpr Field n_by_8{17, 6};
  constexpr Field m_by_16{24, 5};
  constexpr Field has_k_of_96{31, 1};
  constexpr std::uint64_t tf32 = 2;
  const Word fields(descriptor, 0);
  const std::uint64_t m = 16 * fields.get(m_by_16);
  const std::uint64_t n = 8 * fields.get(n_by_8);
  if (m < 32 || !std::has_single_bit(m) || n > 256) return 0;
  std::uint64_t k = 32;
  if (mma.family() == "UTCHMMA") k = fields.get(type_of_a) == tf32 ? 8 : 16;
  if (mma.family() == "UTCOMMA") k = fields.get(has_k_of_96) != 0 ? 96 : 64;
  return 2 * m * n * (k << fields.get(is_sparse));
}

}  // namespace tuner::tracer::nvidia
