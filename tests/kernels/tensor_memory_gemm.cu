// A warp-specialised GEMM for sm_100a. The kernel is only ever decoded, never run.
constexpr unsigned stages = 4;
constexpr unsigned stage_bytes = 49152;
// The instruction descriptor: fp16 inputs, fp32 sums, M = 128 and N = 256.
constexpr unsigned shape = 1U << 4 | 256U / 8 << 17 | 128U / 16 << 24;

__device__ __forceinline__ unsigned address_of(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void wait(const void* barrier, unsigned parity) {
  asm volatile(
      "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::
          "r"(address_of(barrier)),
      "r"(parity));
}

__device__ __forceinline__ bool is_elected() {
  unsigned elected = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm volatile("{ .reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

__device__ __forceinline__ void commit(const void* barrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
      address_of(barrier)));
}

extern "C" __global__ void gemm(const char* in, float* out, unsigned turns) {
  extern __shared__ __align__(1024) char buffers[];
  __shared__ unsigned long long full[stages];
  __shared__ unsigned long long empty[stages];
  __shared__ unsigned long long done;
  __shared__ unsigned columns;
  const unsigned warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp == 0) {
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 256;" ::"r"(
        address_of(&columns)));
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(&done)));
    for (unsigned stage = 0; stage < stages; ++stage) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(full + stage)));
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(empty + stage)));
    }
  }
  __syncthreads();
  const unsigned sums = columns;
  if (warp == 0) {
#pragma unroll 1
    for (unsigned turn = 0; turn < turns; ++turn) {
      const unsigned stage = turn % stages;
      wait(empty + stage, (turn / stages + 1) % 2);
      if (!is_elected()) continue;
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %2;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%3], %2, "
          "[%0];" ::"r"(address_of(full + stage)),
          "r"(address_of(buffers + stage * stage_bytes)), "n"(stage_bytes),
          "l"(in + size_t{turn} * stage_bytes));
    }
  } else if (warp == 1) {
#pragma unroll 1
    for (unsigned turn = 0; turn < turns; ++turn) {
      const unsigned stage = turn % stages;
      wait(full + stage, turn / stages % 2);
      if (!is_elected()) continue;
      const unsigned long long a = address_of(buffers + stage * stage_bytes) / 16;
#pragma unroll
      for (unsigned step = 0; step < 8; step += 2) {
        asm volatile("tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, 1;" ::"r"(sums),
                     "l"(a + step), "l"(a + 1024 + step), "r"(shape));
      }
      commit(empty + stage);
    }
    if (is_elected()) commit(&done);
  } else {
    wait(&done, 0);
#pragma unroll 1
    for (unsigned column = 0; column < 256; column += 2) {
      float2 sum{};  // NOLINT(misc-const-correctness): the asm writes it.
      asm volatile(
          "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%0, %1}, [%2]; tcgen05.wait::ld.sync.aligned;"
          : "=f"(sum.x), "=f"(sum.y)
          : "r"(sums + column));
      out[column * 64 + threadIdx.x] = sum.x + sum.y;
    }
  }
  __syncthreads();
  if (warp == 0) asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 256;" ::"r"(sums));
}
