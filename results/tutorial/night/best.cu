// tuner knobs: CL=1 EF=1 KC=2 PF=2 PROMO=2 WARM=2
// Fused router: TMA + wgmma scores for 64 tokens a block, then top-4 and softmax in registers.
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <tuner/v1/launch.hpp>

constexpr int kStages = 16 / KC;  // a stage has KC chunks of 64 columns
constexpr int kSlots = 14 / KC;
constexpr int kHalf = KC * 8192;  // bytes of one operand in a stage
constexpr int kReuse = kStages - kSlots;
constexpr int kLead = KC == 1 ? 2 : 1;
constexpr int kSmem = kSlots * 2 * kHalf + 256 + 1024;

__device__ __forceinline__ void bar_wait(uint32_t b) {
  asm volatile(
      "{\n.reg .pred p;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0;\n@!p bra "
      "again;\n}" ::"r"(b)
      : "memory");
}
__device__ __forceinline__ bool elect() {
  uint32_t r;
  asm volatile("{\n.reg .pred p;\nelect.sync _|p, 0xffffffff;\nselp.u32 %0, 1, 0, p;\n}" : "=r"(r));
  return r;
}
__device__ __forceinline__ void tma(uint32_t dst, const CUtensorMap* m, uint32_t bar, int chunk,
                                    int group, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%3, %3, %4, %5}], [%2], %6;" ::"r"(dst),
      "l"(m), "r"(bar), "r"(0), "r"(chunk), "r"(group), "l"(policy)
      : "memory");
}
__device__ __forceinline__ void tma_both(uint32_t dst, const CUtensorMap* m, uint32_t bar,
                                         int chunk, int group) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
      "cluster [%0], [%1, {%3, %3, %4, %5}], [%2], %6;" ::"r"(dst),
      "l"(m), "r"(bar), "r"(0), "r"(chunk), "r"(group), "h"((uint16_t)3)
      : "memory");
}
__device__ __forceinline__ void cluster_arrive() {
  if (CL > 1) asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}
__device__ __forceinline__ void cluster_wait() {
  if (CL > 1) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

__device__ __forceinline__ void mma(float (&d)[32], uint32_t a, uint32_t b) {
  constexpr uint64_t hi = (1ull << 62) | (uint64_t(KC * 64) << 32);
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, "
      "%9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, "
      "%27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]),
        "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]), "+f"(d[12]), "+f"(d[13]),
        "+f"(d[14]), "+f"(d[15]), "+f"(d[16]), "+f"(d[17]), "+f"(d[18]), "+f"(d[19]), "+f"(d[20]),
        "+f"(d[21]), "+f"(d[22]), "+f"(d[23]), "+f"(d[24]), "+f"(d[25]), "+f"(d[26]), "+f"(d[27]),
        "+f"(d[28]), "+f"(d[29]), "+f"(d[30]), "+f"(d[31])
      : "l"(hi | a), "l"(hi | b)
      : "memory");
}
__device__ __forceinline__ void pin(float (&d)[32]) {
#pragma unroll
  for (int i = 0; i < 32; i++) asm volatile("" : "+f"(d[i])::"memory");
}
__device__ __forceinline__ void stage(float (&d)[32], uint32_t a, uint32_t bar) {
  bar_wait(bar);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 4 * KC; k++) {
    const uint32_t o = (k / 4) * 64 + (k % 4) * 2;
    mma(d, a + o, a + o + kHalf / 16);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
__device__ __forceinline__ float mx(float a, float b) {
  float r;
  asm("max.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
  return r;
}
__device__ __forceinline__ float mn(float a, float b) {
  float r;
  asm("min.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
  return r;
}
__device__ __forceinline__ void order(float& a, float& b) {
  float h = mx(a, b);
  b = mn(a, b);
  a = h;
}
// The four largest of two descending lists, descending, into a.
__device__ __forceinline__ void merge(float (&a)[4], const float (&b)[4]) {
#pragma unroll
  for (int i = 0; i < 4; i++) a[i] = mx(a[i], b[3 - i]);
  order(a[0], a[2]);
  order(a[1], a[3]);
  order(a[0], a[1]);
  order(a[2], a[3]);
}
__device__ __forceinline__ float ex2(float a) {
  float r;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(a));
  return r;
}

__global__ void __launch_bounds__(160, 1)
#if CL > 1
    __cluster_dims__(2, 1, 1)
#endif
        router(const char* __restrict__ x, const char* __restrict__ w, float* probs,
               long long* chosen, int first_pass, uint32_t mask,
               const __grid_constant__ CUtensorMap map_x,
               const __grid_constant__ CUtensorMap map_w) {
  extern __shared__ char raw[];
  const uint32_t base = ((uint32_t)__cvta_generic_to_shared(raw) + 1023) & ~1023u;
  const uint32_t full = base + kSlots * 2 * kHalf, empty = full + 8 * kStages;
  const int tid = threadIdx.x, lane = tid & 31;
  const int warp = __shfl_sync(0xffffffffu, tid >> 5, 0);
  constexpr uint64_t normal = 0x1000000000000000ull;
  constexpr uint64_t policy = EF ? 0x12F0000000000000ull : normal;
  const int group = blockIdx.x * 8, rank = blockIdx.x % CL;
  if (warp == 4) {
    if (elect()) {
      asm volatile("prefetch.tensormap [%0];" ::"l"(&map_x) : "memory");
      asm volatile("prefetch.tensormap [%0];" ::"l"(&map_w) : "memory");
#pragma unroll
      for (int s = 0; s < kStages + kReuse; s++)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(full + 8 * s),
                     "r"(s < kStages ? 1 : 128)
                     : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncwarp();
  } else {
    // Start the memory while the tensor maps are still being fetched.
    if (tid < 16 && blockIdx.x < 128)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(w + blockIdx.x * 1024 + tid * 64));
    constexpr int kPieces = PF > 0 ? 2 * PF : 1;
#pragma unroll
    for (int i = 0; i < PF; i++) {
      const unsigned j = i * 128 + tid;
      asm volatile("prefetch.global.L2 [%0];" ::"l"(
          x + size_t(blockIdx.x * 64 + j / kPieces) * 2048 + j % kPieces * 64));
    }
  }
  __syncthreads();
  cluster_arrive();

  if (__builtin_expect(warp == 4, 1)) {
    auto load_x = [&](uint32_t dst, int s) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full + 8 * s),
                   "r"(2 * kHalf)
                   : "memory");
      tma(dst, &map_x, full + 8 * s, s * KC, group, policy);
    };
    if (elect()) {
#pragma unroll
      for (int s = 0; s < kLead; s++) load_x(base + s * 2 * kHalf, s);
    }
    __syncwarp();
    cluster_wait();
    if (elect()) {
#pragma unroll 1
      for (int s = 0; s < kSlots; s++) {
        const uint32_t dst = base + s * 2 * kHalf;
        if (s >= kLead) load_x(dst, s);
        if (CL > 1)
          tma_both(dst + kHalf + rank * (kHalf / 2), &map_w, full + 8 * s, s * KC, rank * 4);
        else
          tma(dst + kHalf, &map_w, full + 8 * s, s * KC, 0, normal);
      }
#pragma unroll 1
      for (int s = kSlots; s < kStages; s++) {
        const uint32_t dst = base + (s - kSlots) * 2 * kHalf;
        bar_wait(empty + 8 * (s - kSlots));
        load_x(dst, s);
#pragma unroll
        for (int r = 0; r < CL; r++)
          tma(dst + kHalf + r * (kHalf / 2), &map_w, full + 8 * s, s * KC, r * 4, normal);
      }
    }
    __syncwarp();
    if (CL > 1) {  // Stay until both blocks have received every multicast.
#pragma unroll 1
      for (int s = 0; s < kSlots; s++) bar_wait(full + 8 * s);
      cluster_arrive();
      cluster_wait();
    }
  }
  if (__shfl_sync(0xffffffffu, tid >> 7, 0)) return;

  cluster_wait();
  cluster_arrive();

  float d[32];
#pragma unroll
  for (int i = 0; i < 32; i++) d[i] = 0.f;
  const bool odd = lane & 1, upper = lane & 2;
  const int at = (blockIdx.x * 64 + warp * 16 + (lane >> 2) + (odd ? 8 : 0)) * 4 + (lane & 2);
  const uint32_t desc = ((base & 0x3ffff) >> 4) | (1u << 16);
  // Pass 0 runs only the epilogue, while the first loads fly, to bring its code into the cache.
#pragma unroll 1
  for (int pass = first_pass; pass < 2; pass++) {
    pin(d);
    if (pass) {
#pragma unroll 1
      for (int s = 0; s < kStages; s++) {
        stage(d, desc + (s < kSlots ? s : s - kSlots) * (2 * kHalf / 16), full + 8 * s);
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (s >= 1 && s <= kReuse)
          asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(empty + 8 * (s - 1))
                       : "memory");
      }
      asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    pin(d);
    // A key is a score with the expert in its six lowest bits.
    float v[2][4][4];
#pragma unroll
    for (int r = 0; r < 2; r++) {
#pragma unroll
      for (int g = 0; g < 4; g++) {
        float (&a)[4] = v[r][g];
#pragma unroll
        for (int i = 0; i < 4; i++) {
          const int j = 2 * g + i / 2;
          a[i] =
              __uint_as_float((__float_as_uint(d[4 * j + 2 * r + i % 2]) & mask) | (8 * j + i % 2));
        }
        order(a[0], a[1]);
        order(a[2], a[3]);
        order(a[0], a[2]);
        order(a[1], a[3]);
        order(a[1], a[2]);
      }
      merge(v[r][0], v[r][1]);
      merge(v[r][2], v[r][3]);
      merge(v[r][0], v[r][2]);
    }
    float a[4], b[4];
    const uint32_t column = (lane & 3) * 2;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float p = __uint_as_float(__float_as_uint(v[0][0][i]) | column),
                  q = __uint_as_float(__float_as_uint(v[1][0][i]) | column);
      b[i] = __shfl_xor_sync(0xffffffffu, odd ? p : q, 1);
      a[i] = odd ? q : p;
    }
    merge(a, b);
#pragma unroll
    for (int i = 0; i < 4; i++) b[i] = __shfl_xor_sync(0xffffffffu, a[i], 2);
    merge(a, b);
    const float e1 = ex2((a[1] - a[0]) * 1.44269504f), e2 = ex2((a[2] - a[0]) * 1.44269504f),
                e3 = ex2((a[3] - a[0]) * 1.44269504f);
    float inv;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inv) : "f"((1.f + e1) + (e2 + e3)));
    const uint32_t i0 = __float_as_uint(upper ? a[2] : a[0]) & 63,
                   i1 = __float_as_uint(upper ? a[3] : a[1]) & 63;
    const int store = WARM == 2 ? 1 : pass;
    asm volatile(
        "{\n.reg .pred p;\nsetp.ne.s32 p, %4, 0;\n@p st.global.v4.u32 [%0], {%1, %3, %2, %3};\n}" ::
            "l"(chosen + at),
        "r"(i0), "r"(i1), "r"(0), "r"(store)
        : "memory");
    asm volatile(
        "{\n.reg .pred p;\nsetp.ne.s32 p, %3, 0;\n@p st.global.v2.f32 [%0], {%1, %2};\n}" ::"l"(
            probs + at),
        "f"((upper ? e2 : 1.f) * inv), "f"((upper ? e3 : e1) * inv), "r"(store)
        : "memory");
  }
  cluster_wait();
}

static CUtensorMap make_map(const void* p, int rows, int box_rows, int promotion) {
  void* fn = nullptr;
  cudaDriverEntryPointQueryResult found;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &fn, 12000, cudaEnableDefault, &found);
  CUtensorMap m;
  cuuint64_t dims[4] = {64, 8, 16, cuuint64_t(rows / 8)}, strides[3] = {2048, 128, 16384};
  cuuint32_t box[4] = {64, 8, KC, cuuint32_t(box_rows / 8)}, ones[4] = {1, 1, 1, 1};
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(fn)(
      &m, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4, const_cast<void*>(p), dims, strides, box, ones,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CUtensorMapL2promotion(promotion),
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return m;
}

void launch(const tuner::Call& call) {
  const char* x = (const char*)call["x"].data<__nv_bfloat16>();
  const char* w = (const char*)call["scores_weight"].data<__nv_bfloat16>();
  const int tokens = call["x"].size(0);
  cudaFuncSetAttribute(router, cudaFuncAttributeMaxDynamicSharedMemorySize, kSmem);
  router<<<tokens / 64, 160, kSmem, call.stream>>>(
      x, w, call["out_0"].data<float>(), (long long*)call["out_1"].data<int64_t>(), WARM ? 0 : 1,
      ~63u, make_map(x, tokens, 64, PROMO), make_map(w, 64, 64 / CL, 2));
}
