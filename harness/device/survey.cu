// Kernels that measure a chip's layout: SM placement and memory latencies.
#include <cstdint>

namespace {

constexpr int atomic_tries = 4;

__device__ uint32_t sm_id() {
  uint32_t id = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

__device__ uint32_t load(const char* address) {
  uint32_t value = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

/// Uses an exchange, since the compiler would first aggregate an atomic add across the warp.
__device__ uint32_t exchange(const char* address) {
  uint32_t value = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm volatile("atom.global.exch.b32 %0, [%1], 0;" : "=r"(value) : "l"(address) : "memory");
  return value;
}

/// Waits for the value, and keeps the access that produced it from being optimised away.
__device__ void consume(uint32_t value) {
  __shared__ uint32_t sink;
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(&sink));
  asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(address), "r"(value) : "memory");
}

__device__ uint32_t cycles_for(uint32_t (*access)(const char*), const char* address) {
  const uint32_t start = clock();
  consume(access(address));
  return static_cast<uint32_t>(clock()) - start;
}

}  // namespace

/// Records each block's SM. The block then spins, so that later blocks must go to other SMs.
extern "C" __global__ void note_sms(uint32_t* sm_of_block, uint32_t linger_cycles) {
  const long long start = clock64();
  sm_of_block[blockIdx.x] = sm_id();
  while (clock64() - start < linger_cycles) {
  }
}

/// Fills L2 with clean lines, whose eviction costs nothing.
extern "C" __global__ void sweep(const char* memory, uint64_t sectors) {
  const uint64_t threads = uint64_t{gridDim.x} * blockDim.x;
  uint32_t all = 0;
  for (uint64_t at = blockIdx.x * blockDim.x + threadIdx.x; at < sectors; at += threads) {
    all |= load(memory + 32 * at);
  }
  consume(all);
}

/// Only the first block to land on `sm` measures, so the chip is otherwise idle. It sets
/// `cycles[0]`, followed by three rows of `lines` latencies: memory, atomic and L2.
extern "C" __global__ void time_lines(uint32_t sm, const char* pages, uint32_t page_bytes,
                                      const uint32_t* offsets, uint32_t lines, uint32_t* cycles) {
  if (sm_id() != sm || atomicExch(cycles, 1) != 0) return;
  for (uint32_t line = 0; line < lines; ++line) {
    const uint32_t offset = offsets[line];
    // Load another line of the page first, to bring the page into the TLB.
    cycles_for(load, pages + (offset | (page_bytes - 4)));
    const uint32_t from_memory = cycles_for(load, pages + offset);
    uint32_t fastest = ~0U;
    for (int attempt = 0; attempt < atomic_tries; ++attempt) {
      fastest = min(fastest, cycles_for(exchange, pages + offset));
    }
    const uint32_t from_l2 = cycles_for(load, pages + offset);
    cycles[1 + line] = from_memory;
    cycles[1 + lines + line] = fastest;
    cycles[1 + 2 * lines + line] = from_l2;
  }
}
