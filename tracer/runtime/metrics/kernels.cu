// The kernels that measure a GPU's peaks, and those that help to time and to count.
#include <cstdint>

#include "tracer/runtime/metrics/kernel_work.hpp"

namespace {

using namespace tuner::tracer::kernel_work;

/// Independent dependency chains in a thread, which hide the latency of an operation.
constexpr unsigned chains = 8;

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ unsigned thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scramble(unsigned value) {
  value *= 0x9e3779b1U;
  return (value ^ value >> 15) * 0x85ebca6bU;
}

__device__ unsigned fold(uint4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

/// Stops the compiler from dropping the work that led to `value`. The store is harmless and rare.
template <class Value>
__device__ void keep(Value value, void* sink) {
  if (value == Value(123456789)) *static_cast<Value*>(sink) = value;
}

/// `count` must be a multiple of a block's tile.
template <unsigned unroll, bool reads, bool writes>
__device__ void stream(const uint4* __restrict__ from, uint4* __restrict__ to, unsigned count) {
  const unsigned tile = unroll * blockDim.x;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned at = blockIdx.x * tile + threadIdx.x; at < count; at += gridDim.x * tile) {
    uint4 values[unroll];
#pragma unroll
    for (unsigned step = 0; step < unroll; ++step) {
      const unsigned index = at + step * blockDim.x;
      const unsigned bits = scramble(index);
      values[step] = reads ? from[index] : uint4{bits, bits * 3, bits * 5, bits * 7};
    }
#pragma unroll
    for (unsigned step = 0; step < unroll; ++step) {
      if (writes) to[at + step * blockDim.x] = values[step];
      sum += fold(values[step]);
    }
  }
  if (!writes) keep(sum, to);
}

template <class Real, class Operation>
__device__ void repeat(unsigned iterations, void* sink, Operation operation) {
  Real values[chains];
#pragma unroll
  for (unsigned chain = 0; chain < chains; ++chain) values[chain] = Real(threadIdx.x + chain) / 512;
#pragma unroll 1
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
#pragma unroll
    for (unsigned step = 0; step < operations_of_thread; ++step) {
      values[step % chains] = operation(values[step % chains]);
    }
  }
  Real sum = 0;
#pragma unroll
  for (const Real value : values) sum += value;
  keep(sum, sink);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/// Two bf16 numbers of either sign, between 0.5 and 2.
__device__ unsigned random_pair(unsigned seed) {
  return (scramble(seed) & 0x80ff80ff) | 0x3f003f00;
}

#define FOUR(at) "+f"(d[at]), "+f"(d[at + 1]), "+f"(d[at + 2]), "+f"(d[at + 3])
#define SIXTEEN(at) FOUR(at), FOUR(at + 4), FOUR(at + 8), FOUR(at + 12)

__device__ void wgmma(float (&d)[64], const unsigned (&a)[4], std::uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
      "}, {%64, %65, %66, %67}, %68, 1, 1, 1, 0;"
      : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}

__device__ float multiply(unsigned iterations) {
  constexpr unsigned k_steps = 4;
  constexpr unsigned tile_words = 128 * 16 * k_steps / 2;
  constexpr unsigned flops_of_thread = 2 * 64 * 128 * 16 / 128;
  __shared__ alignas(1024) unsigned tile[tile_words];
  for (unsigned at = threadIdx.x; at < tile_words; at += blockDim.x) tile[at] = random_pair(at);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned a[k_steps][4];
#pragma unroll
  for (unsigned at = 0; at < 4 * k_steps; ++at) {
    a[at / 4][at % 4] = random_pair(16 * thread_in_grid() + at);
  }
  // A K-major tile with the 128-byte swizzle, and 1024 bytes between groups of 8 rows. See "Matrix
  // Descriptor Format" in the PTX manual.
  const std::uint64_t b = (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 1ULL << 16 |
                          (1024ULL >> 4) << 32 | 1ULL << 62;
  float d[64] = {};
#pragma unroll 1
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (unsigned step = 0; step < tensor_flops_of_thread / flops_of_thread; ++step) {
      wgmma(d, a[step % k_steps], b + 2 * (step % k_steps));
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
  float sum = 0;
#pragma unroll
  for (const float value : d) sum += value;
  return sum;
}

#else

/// Two fp16 numbers of either sign, between 0.5 and 2.
__device__ unsigned random_pair(unsigned seed) {
  return (scramble(seed) & 0x87ff87ff) | 0x38003800;
}

__device__ void mma(float (&d)[4], const unsigned* a, const unsigned* b) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (unsigned half = 0; half < 2; ++half) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
  }
#endif
}

__device__ float multiply(unsigned iterations) {
  constexpr unsigned flops_of_thread = 2 * 16 * 8 * 16 / 32;
  unsigned operands[4 + 2 * chains];
#pragma unroll
  for (unsigned at = 0; at < 4 + 2 * chains; ++at) {
    operands[at] = random_pair(32 * thread_in_grid() + at);
  }
  float d[chains][4] = {};
#pragma unroll 1
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
#pragma unroll
    for (unsigned step = 0; step < tensor_flops_of_thread / flops_of_thread; ++step) {
      mma(d[step % chains], operands, operands + 4 + 2 * (step % chains));
    }
  }
  float sum = 0;
#pragma unroll
  for (const auto& tile : d) sum += tile[0] + tile[1] + tile[2] + tile[3];
  return sum;
}

#endif

}  // namespace

#define STREAM(name, unroll, reads, writes)                                                     \
  extern "C" __global__ void __launch_bounds__(1024, 1)                                         \
      name##_##unroll(const uint4* __restrict__ from, uint4* __restrict__ to, unsigned count) { \
    stream<unroll, reads, writes>(from, to, count);                                             \
  }
#define STREAMS(unroll)             \
  STREAM(read, unroll, true, false) \
  STREAM(copy, unroll, true, true)  \
  STREAM(write, unroll, false, true)

STREAMS(1)
STREAMS(2)
STREAMS(4)
STREAMS(8)

extern "C" __global__ void empty() {}

/// Holds the stream until the host opens the gate. The time-out prevents a deadlock if the host
/// waits for the stream first.
extern "C" __global__ void wait_at_gate(const volatile unsigned* gate, unsigned open,
                                        std::uint64_t most_nanoseconds) {
  const std::uint64_t end = nanoseconds_now() + most_nanoseconds;
  while (*gate < open && nanoseconds_now() < end) {
  }
}

/// The driver pauses a kernel to give another process its turn on the GPU.
extern "C" __global__ void find_longest_pause(std::uint64_t nanoseconds, std::uint64_t* longest) {
  std::uint64_t pause = 0;
  for (std::uint64_t last = nanoseconds_now(), end = last + nanoseconds; last < end;) {
    const std::uint64_t now = nanoseconds_now();
    if (now > last + pause) pause = now - last;
    last = now;
  }
  *longest = pause;
}

extern "C" __global__ void count_nonzero_bytes(const uint4* bytes, unsigned count,
                                               unsigned* total) {
  unsigned bits = 0;
  for (unsigned at = thread_in_grid(); at < count; at += gridDim.x * blockDim.x) {
    const uint4 value = bytes[at];
    bits += __popc(__vcmpne4(value.x, 0)) + __popc(__vcmpne4(value.y, 0)) +
            __popc(__vcmpne4(value.z, 0)) + __popc(__vcmpne4(value.w, 0));
  }
  for (unsigned lanes = 16; lanes > 0; lanes /= 2) bits += __shfl_xor_sync(~0U, bits, lanes);
  if (threadIdx.x % 32 == 0 && bits != 0) atomicAdd(total, bits / 8);
}

// The host gives each of the remaining kernels the same arguments, of which it takes the first few.

/// `count` must be a power of 2.
extern "C" __global__ void l2_rate(unsigned iterations, uint4* data, unsigned count) {
  const unsigned stride = gridDim.x * blockDim.x;
  unsigned at = thread_in_grid();
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
    uint4 values[l2_loads_of_thread];
#pragma unroll
    for (uint4& value : values) {
      value = __ldcg(data + (at & (count - 1)));
      at += stride;
    }
#pragma unroll
    for (const uint4& value : values) sum += fold(value);
  }
  keep(sum, data);
}

extern "C" __global__ void fp32_rate(unsigned iterations, void* data) {
  repeat<float>(iterations, data, [](float value) { return fmaf(value, value, -1.5F); });
}

extern "C" __global__ void fp64_rate(unsigned iterations, void* data) {
  repeat<double>(iterations, data, [](double value) { return fma(value, value, -1.5); });
}

/// Leaves the SM's clock rate, in megahertz, in `data[0]`. This kernel draws too little power to
/// lower it.
extern "C" __global__ void special_rate(unsigned iterations, float* data) {
  const std::uint64_t start = nanoseconds_now();
  const long long start_cycles = clock64();
  repeat<float>(iterations, data + 1, [](float value) {
    asm volatile("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(-value));
    return value;
  });
  if (thread_in_grid() != 0) return;
  data[0] = 1e3F * float(clock64() - start_cycles) / float(nanoseconds_now() - start + 1);
}

extern "C" __global__ void __launch_bounds__(threads_in_block, 2)
    tensor_rate(unsigned iterations, void* data) {
  keep(multiply(iterations), data);
}
