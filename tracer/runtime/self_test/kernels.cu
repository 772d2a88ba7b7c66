// The kernels of the self-test, in CUDA and in HIP. Each thread stores one word. They use only
// integers, so that two runs agree bit for bit.
#ifdef __HIP__
#include <tuner/v1/hip.hpp>
#endif

#include <cstdint>

#include "tracer/runtime/protocol/self_test_launches.hpp"

using tuner::tracer::self_test::input_words;
using tuner::tracer::self_test::threads_in_block;

#define KERNEL(name) \
  extern "C" __global__ void name(const uint32_t* in, uint32_t* out, uint32_t turns)

namespace {

__device__ uint32_t thread_in_grid() { return blockIdx.x * threads_in_block + threadIdx.x; }

}  // namespace

/// Shared memory and barriers, with many values live across them.
KERNEL(barriers) {
  __shared__ uint32_t shared[threads_in_block];
  constexpr uint32_t count = 12;
  uint32_t values[count];
#pragma unroll
  for (uint32_t at = 0; at < count; ++at) {
    values[at] = in[(thread_in_grid() + 7 * at) % input_words];
  }
#pragma unroll 1
  for (uint32_t turn = 0; turn < turns; ++turn) {
    shared[threadIdx.x] = values[count - 1];
    __syncthreads();
    uint32_t carried = shared[threadIdx.x ^ 65];
    __syncthreads();
#pragma unroll
    for (uint32_t& value : values) carried = value += carried;
  }
  out[thread_in_grid()] = values[count - 1];
}

/// Lanes leave the loop in different iterations.
KERNEL(divergence) {
  uint32_t value = in[thread_in_grid()];
#pragma unroll 1
  for (uint32_t left = value & turns; left > 0; --left) value += in[value % input_words];
  out[thread_in_grid()] = value;
}

#ifdef __HIP__
template <int count>
using Words [[clang::ext_vector_type(count)]] = int;
#endif

KERNEL(mma) {
#if defined(__GFX11__) || defined(__GFX12__)
  Words<8> sums = 0;
#elif defined(__HIP__)
  Words<4> sums = 0;
#else
  int sums[2] = {};  // NOLINT(misc-const-correctness): the asm writes it.
#endif
#pragma unroll 1
  for (uint32_t turn = 0; turn < turns; ++turn) {
    const int a = in[(thread_in_grid() + turn) % input_words];
    const int b = in[(thread_in_grid() - turn) % input_words];
#ifdef __GFX9__
    sums = __builtin_amdgcn_mfma_i32_4x4x4i8(a, b, sums, 0, 0, 0);
#elif defined(__GFX11__)
    sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(1, Words<4>(a), 1, Words<4>(b), sums, 0);
#elif defined(__GFX12__)
    sums =
        __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(1, Words<2>(a), 1, Words<2>(b), sums, 0);
#elif defined(__HIP__)
    sums += a * b;  // gfx10 has no matrix instructions.
#else
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[0]), "+r"(sums[1])
        : "r"(a), "r"(b));
#endif
  }
  out[thread_in_grid()] = sums[0] ^ sums[1];
}

/// Loads into shared memory with the target's newest mechanism: a TMA bulk load that completes on
/// an mbarrier, `cp.async`, or a plain load.
KERNEL(copies) {
  __shared__ __attribute__((aligned(128))) uint32_t tile[threads_in_block];
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(&tile[threadIdx.x]));
#endif
#if __CUDA_ARCH__ >= 900
  __shared__ uint64_t landed;
  const auto mbarrier = static_cast<uint32_t>(__cvta_generic_to_shared(&landed));
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(mbarrier) : "memory");
  }
  __syncthreads();
#endif
  uint32_t value = 0;
#pragma unroll 1
  for (uint32_t turn = 0; turn < turns; ++turn) {
    const uint32_t* from = &in[(thread_in_grid() + turn * threads_in_block) % input_words];
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) {
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%2], %3;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %3, [%2];"
          :
          : "r"(to), "l"(from), "r"(mbarrier), "n"(sizeof(tile))
          : "memory");
    }
    for (uint32_t done = 0; done == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(mbarrier), "r"(turn % 2)
          : "memory");
    }
#elif __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(to), "l"(from)
                 : "memory");
#else
    tile[threadIdx.x] = *from;
#endif
    __syncthreads();
    value += value + tile[threadIdx.x ^ 65];
    __syncthreads();
  }
  out[thread_in_grid()] = value;
}

__device__ uint32_t weights[4] = {3, 5, 7, 11};

__device__ __attribute__((noinline)) uint32_t scramble(uint32_t value) {
  return value * 2654435761U + weights[value % 4];
}

/// Uses a call and a global variable, whose addresses must survive the splice.
KERNEL(calls) {
  uint32_t value = in[thread_in_grid()];
#pragma unroll 1
  for (uint32_t turn = 0; turn < turns; ++turn) value = scramble(value);
  out[thread_in_grid()] = value;
}
