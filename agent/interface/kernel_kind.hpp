// What decides which guides a model gets.
#pragma once

#include <cstdint>
#include <set>

namespace tuner::agent {

struct KernelKind {
  enum class Limit : std::uint8_t { memory, tensor, compute, launch };

  /// The seed's limits on all shapes. It is empty unless the agent's own tracer found them.
  std::set<Limit> limits;
  /// The seed has MMAs of any kind, or its task is one for tensor cores.
  bool multiplies_matrices = false;
  bool has_mma_sync = false;
};

/// What the driver says of the GPU.
struct ChipSizes {
  std::uint32_t sms = 0;
  std::uint32_t shared_bytes_per_block = 0;
  std::uint64_t l2_bytes = 0;
};

}  // namespace tuner::agent
