// Kernels for all of AMD's targets. Each takes 1,024 words of input, an output and a count. They
// use whole numbers only, which keeps the tests' interpreter small.
#include <tuner/v1/hip.hpp>

#define KERNEL(name) \
  extern "C" __global__ void name(const uint32_t* in, uint32_t* out, uint32_t turns)

__device__ uint32_t weights[4] = {3, 5, 7, 11};

__device__ static uint32_t thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ static uint32_t thread_in_grid() {
  const uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return block * blockDim.x * blockDim.y * blockDim.z + thread_in_block();
}

/// LDS, barriers, a variable, and lanes that part.
KERNEL(exchange) {
  __shared__ uint32_t shared[256];
  const uint32_t thread = thread_in_block();
  uint32_t value = in[thread_in_grid()];
#pragma nounroll
  for (uint32_t turn = 0; turn < turns; ++turn) {
    shared[thread] = value;
    __syncthreads();
    value += shared[thread ^ 65] * weights[turn & 3];
    __syncthreads();
    if (value & 4) value ^= in[value & 1023];
  }
  out[thread_in_grid()] = value;
}

/// Each lane leaves the loop in its own turn, and some waves return early.
KERNEL(ragged) {
  if (thread_in_block() >= 70) return;
  uint32_t value = in[thread_in_grid()];
#pragma nounroll
  for (uint32_t left = value & turns; left > 0; --left) value += in[value & 1023];
  out[thread_in_grid()] = value;
}

template <class Number, int count>
using Vector [[clang::ext_vector_type(count)]] = Number;

KERNEL(products) {
  const uint32_t at = thread_in_grid();
#if defined(__GFX9__) || defined(WIDE)
  Vector<int, 4> sums = 0;
#else
  Vector<int, 8> sums = 0;
#endif
#pragma nounroll
  for (uint32_t turn = 0; turn < turns; ++turn) {
    const int first = in[(at + turn) & 1023], second = in[(at - turn) & 1023];
#if defined(__GFX9__)
    sums = __builtin_amdgcn_mfma_i32_4x4x4i8(first, second, sums, 0, 0, 0);
#elif defined(__GFX10__) || defined(WIDE)
    sums += first * second;
#elif defined(__GFX11__)
    using Bytes = Vector<int, 4>;
    sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(1, Bytes(first), 1, Bytes(second), sums, 0);
#elif defined(__GFX12__)
    using Bytes = Vector<int, 2>;
    sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(1, Bytes(first), 1, Bytes(second), sums,
                                                            0);
#endif
  }
  out[at] = sums[0] ^ sums[1] ^ sums[3];
}

/// It asks for no index but the thread's first, so its probes must ask for the others.
KERNEL(unaware) {
  __hip_atomic_fetch_add(&out[threadIdx.x], in[threadIdx.x] + turns, __ATOMIC_RELAXED,
                         __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL(buffered) {
  const auto buffer =
      __builtin_amdgcn_make_buffer_rsrc(const_cast<uint32_t*>(in), 0, 4096, 0x27000);
  const uint32_t at = thread_in_grid();
  out[at] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 4 * at, 4 * turns, 0) +
            __builtin_amdgcn_raw_buffer_load_b32(buffer, 4 * at + 8, 0, 0);
}

__device__ __attribute__((noinline)) uint32_t scramble(uint32_t value) {
  return value * 2654435761U + weights[value & 3];
}

KERNEL(calling) {
  uint32_t value = in[thread_in_grid()];
#pragma nounroll
  for (uint32_t turn = 0; turn < turns; ++turn) value = scramble(value);
  out[thread_in_grid()] = value;
}

#ifdef __GFX9__
#define LAST_SCALAR "101"
#else
#define LAST_SCALAR "105"
#endif

#pragma clang diagnostic ignored "-Winline-asm"
/// Every SGPR holds a value across a wait.
KERNEL(crowded) {
  auto* to = (__attribute__((address_space(1))) uint32_t*)&out[thread_in_grid()];
  uint32_t value = in[thread_in_grid()];
  asm volatile(".set n, 0\n.rept " LAST_SCALAR
               " + 1\ns_mov_b32 s[n], 100 + n\n.set n, n + 1\n.endr\n"
               "s_waitcnt lgkmcnt(0)\n"
               ".set n, 1\n.rept " LAST_SCALAR
               "\ns_add_u32 s0, s0, s[n]\n.set n, n + 1\n.endr\n"
               "v_xor_b32 %0, s0, %0"
               : "+v"(value), "+v"(to)
               :
               : "s" LAST_SCALAR, "scc");
  *to = value;
}

#ifdef FAR
/// Its loop's branch only just reaches, and with probes no longer does.
KERNEL(far) {
  uint32_t value = in[thread_in_grid()];
#pragma nounroll
  for (uint32_t turn = 0; turn < turns; ++turn) {
    asm volatile(".rept 32735\ns_nop 0\n.endr");
    value += in[value & 1023];
  }
  out[thread_in_grid()] = value;
}
#endif
