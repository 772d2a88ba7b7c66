// tuner knobs: 
// Depthwise 7x7 backward (dgrad + wgrad + bias) on tensor cores, fp32 accumulation.
// A block owns 16 channels (one a warp) and streams pairs of images through shared memory.
#include <tuner/v1/launch.hpp>
#include <cuda_runtime.h>
#include <cuda_bf16.h>
#include <stdint.h>

namespace {
typedef uint32_t u32;
constexpr int kC = 384, kImg = 196 * kC, kPair = 2 * kImg, kSplit = 5, kPairs = 32;
// Shared layout, in units of 16 bytes (8 pixels of one row of one channel).
constexpr int kYH = 52, kYC = 105, kYSize = 1680;
constexpr int kXH = 36, kXC = 73, kXSize = 1168;
constexpr int kBufBytes = (kYSize + 2 * kXSize) * 16;
constexpr int kOutOff = kXSize * 16;

__device__ __forceinline__ void ldsm4(u32& a, u32& b, u32& c, u32& d, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(p) : "memory");
}
__device__ __forceinline__ void ldsm4t(u32& a, u32& b, u32& c, u32& d, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(p) : "memory");
}
__device__ __forceinline__ void ldsm2(u32& a, u32& b, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(p) : "memory");
}
__device__ __forceinline__ void ldsm2t(u32& a, u32& b, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(p) : "memory");
}
__device__ __forceinline__ void stsm4t(u32 p, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};" :: "r"(p), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}
__device__ __forceinline__ void mma(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
__device__ __forceinline__ void ldg_if(uint4& v, const void* p, bool ok) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.nc.L2::128B.v4.u32 {%0,%1,%2,%3}, [%4]; }"
               : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w) : "l"(p), "r"((u32)ok));
}
__device__ __forceinline__ u32 pack(float lo, float hi) {
  u32 r;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(hi), "f"(lo));
  return r;
}
// An identity that the compiler cannot see through, so it keeps the value instead of recomputing it.
__device__ __forceinline__ u32 keep(u32 v) { return __shfl_xor_sync(0xffffffffu, __shfl_xor_sync(0xffffffffu, v, 1), 1); }
// Byte offset of the row set j (rows j, j+4, j+8, j+12 of both images) in a padded dy plane.
__device__ __forceinline__ constexpr int yset(int j) { return (((j + 4) & 3) * 12 + 2 * ((j + 4) >> 2)) * 16; }

__global__ void __launch_bounds__(512, 1)
dw_backward(const uint16_t* __restrict__ dy, const uint16_t* __restrict__ x, const uint16_t* __restrict__ wt,
            uint16_t* __restrict__ dx, float* __restrict__ part) {
  extern __shared__ uint4 smem[];
  const int tid = threadIdx.x, lane = tid & 31;
  const int warp = __shfl_sync(0xffffffffu, tid >> 5, 0);
  const int g = lane >> 2, q = lane & 3;
  const int cg = blockIdx.x, split = blockIdx.y;
  const int stages = (kPairs - split + kSplit - 1) / kSplit;
  const bool io = warp < 14;  // warp h moves row h of both images

  const int wy = 8 * (q >> 1) + g, wx = (wy + 12) & 15;
  const bool oky = io && wy < 14, okx = io && wx < 14;
  const int gbase = split * kPair + warp * 14 * kC + cg * 16 + 8 * (q & 1);
  const int gy = gbase + wy * kC, gx = gbase + wx * kC;
  uint4 y0 = make_uint4(0, 0, 0, 0), y1 = y0, x0 = y0, x1 = y0;
  auto fetch = [&](int s) {
    const uint16_t* py = dy + (gy + s * (kSplit * kPair));
    const uint16_t* px = x + (gx + s * (kSplit * kPair));
    const bool in = s < stages;
    ldg_if(y0, py, oky && in);
    ldg_if(y1, py + kImg, oky && in);
    ldg_if(x0, px, okx && in);
    ldg_if(x1, px + kImg, okx && in);
  };
  auto prefetch = [&](int s) {
    if (warp == 15 && s < stages) {
      if (lane == 0) {
        const int o = (split + s * kSplit) * kPair + cg * (kPair / 24);
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(dy + o), "r"(kPair / 12) : "memory");
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(x + o), "r"(kPair / 12) : "memory");
      }
      __syncwarp();
    }
  };
  fetch(0);

  const int ch = cg * 16 + warp;
  const int i0 = g - 2 * q + 3, i1 = i0 - 1;
  u32 wlo[7], whi[7];
#pragma unroll
  for (int r = 0; r < 7; ++r) {
    wlo[r] = __ldg(wt + ch * 49 + r * 7 + min(i0 & 7, 6));
    whi[r] = __ldg(wt + ch * 49 + r * 7 + min(i1 & 7, 6));
  }
  asm volatile("griddepcontrol.launch_dependents;");

#pragma unroll
  for (int k = 0; k < 6; ++k) {
    const int i = tid + k * 512;
    if (i < kYSize + kXSize) {
      smem[i] = make_uint4(0, 0, 0, 0);
      smem[i + kBufBytes / 16] = make_uint4(0, 0, 0, 0);
    }
  }
  prefetch(1);

  const u32 sb = (u32)__cvta_generic_to_shared(smem);
  const int l7 = lane & 7, b3 = (lane >> 3) & 1, b4 = lane >> 4;
  // Transposing accesses.
  const int tch = 8 * ((lane >> 1) & 1) + 2 * (lane >> 3) + (lane & 1), th = (lane >> 2) & 1;
  const u32 ty = keep(sb + 16 * (tch * kYC + 2 * (tch >> 3) + th * kYH + (warp & 3) * 12 + 2 * (warp >> 2) + 2));
  const u32 tx = keep(sb + 16 * (kYSize + tch * kXC + 2 * (tch >> 3) + th * kXH + (warp & 3) * 8 + 2 * (warp >> 2)));
  // Fragment accesses.
  const u32 ybase = sb + 16 * (warp * kYC + 2 * (warp >> 3) + l7);
  const u32 fy = keep(ybase + 16 * (b3 * kYH + b4 * 12));
  const u32 fyt = keep(ybase + 16 * (b4 * kYH + b3 * 12));
  const u32 fx = keep(sb + 16 * (kYSize + warp * kXC + 2 * (warp >> 3) + l7 + b3 * kXH + b4 * 8));

  auto stash = [&](u32 off) {
    stsm4t(ty + off, y0.x, y0.y, y0.z, y0.w);
    stsm4t(ty + off + 16, y1.x, y1.y, y1.z, y1.w);
    stsm4t(tx + off, x0.x, x0.y, x0.z, x0.w);
    stsm4t(tx + off + 16, x1.x, x1.y, x1.z, x1.w);
  };
  auto drain = [&](int s, u32 off) {
    uint4 a, b;
    ldsm4t(a.x, a.y, a.z, a.w, tx + off + kOutOff);
    ldsm4t(b.x, b.y, b.z, b.w, tx + off + kOutOff + 16);
    if (oky) {
      uint16_t* p = dx + (gy + s * (kSplit * kPair));
      *reinterpret_cast<uint4*>(p) = a;
      *reinterpret_cast<uint4*>(p + kImg) = b;
    }
  };

  __syncthreads();
  if (io) stash(0);
  fetch(1);

  // Toeplitz fragments: T_r[m][k] = W[r][m - k + 3].
  u32 toe[7][4];
  {
    auto mask = [&](int d) {
      return ((unsigned)(i0 + d) < 7u ? 0xffffu : 0u) | ((unsigned)(i1 + d) < 7u ? 0xffff0000u : 0u);
    };
    const u32 m0 = mask(0), m1 = mask(8), m2 = mask(-8), m3 = keep(m0);
#pragma unroll
    for (int r = 0; r < 7; ++r) {
      const u32 v = wlo[r] | (whi[r] << 16);
      toe[r][0] = v & m0;
      toe[r][1] = v & m1;
      toe[r][2] = v & m2;
      toe[r][3] = v & m3;
    }
  }
  prefetch(2);
  float acc[7][4];
#pragma unroll
  for (int r = 0; r < 7; ++r) acc[r][0] = acc[r][1] = acc[r][2] = acc[r][3] = 0.f;
  const u32 ones = g == 0 ? 0x3f803f80u : 0u;  // the spare row 0 sums dy, for the bias
  __syncthreads();

  u32 cur = 0;
#pragma unroll 1
  for (int s = 0; s < stages; ++s) {
    const u32 other = kBufBytes - cur;
    prefetch(s + 3);
    {  // input gradient
      u32 f[10][2];
      const u32 p = fy + cur;
      ldsm4(f[0][0], f[0][1], f[1][0], f[1][1], p + yset(-3));
      ldsm2(f[2][0], f[2][1], p + yset(-1));
      ldsm4(f[3][0], f[3][1], f[4][0], f[4][1], p + yset(0));
      ldsm4(f[5][0], f[5][1], f[6][0], f[6][1], p + yset(2));
      ldsm4(f[7][0], f[7][1], f[8][0], f[8][1], p + yset(4));
      ldsm2(f[9][0], f[9][1], p + yset(6));
      float d[4][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) d[i][0] = d[i][1] = d[i][2] = d[i][3] = 0.f;
#pragma unroll
      for (int r = 6; r >= 0; --r)
#pragma unroll
        for (int i = 0; i < 4; ++i) mma(d[i], toe[r], f[i + 6 - r][0], f[i + 6 - r][1]);
#pragma unroll
      for (int i = 0; i < 4; i += 2)
        stsm4t(fx + cur + kOutOff + i * 128, pack(d[i][0], d[i][1]), pack(d[i][2], d[i][3]),
               pack(d[i + 1][0], d[i + 1][1]), pack(d[i + 1][2], d[i + 1][3]));
    }
    if (io && s + 1 < stages) stash(other);
    fetch(s + 2);
    {  // weight gradient
      u32 f[10][2], c[2][4];
      const u32 p = fyt + cur, p2 = fy + cur;
      ldsm4t(c[0][0], c[0][1], c[0][2], c[0][3], fx + cur);
      ldsm4t(f[0][0], f[1][0], f[0][1], f[1][1], p + yset(-3));
      ldsm2t(f[2][0], f[2][1], p2 + yset(-1));
      ldsm4t(f[3][0], f[4][0], f[3][1], f[4][1], p + yset(0));
      ldsm4t(c[1][0], c[1][1], c[1][2], c[1][3], fx + cur + 256);
      ldsm4t(f[5][0], f[6][0], f[5][1], f[6][1], p + yset(2));
      ldsm4t(f[7][0], f[8][0], f[7][1], f[8][1], p + yset(4));
      ldsm2t(f[9][0], f[9][1], p2 + yset(6));
#pragma unroll
      for (int t = 0; t < 2; ++t) {
        u32 a[2][4];
#pragma unroll
        for (int h = 0; h < 2; ++h)
#pragma unroll
          for (int e = 0; e < 4; e += 2) {
            if (t == 0) {
              a[h][e] = g >= 4 ? c[h][e] : ones;
              a[h][e + 1] = c[h][e + 1];
            } else {
              a[h][e] = g != 0 ? c[h][e + 1] : ones;
              a[h][e + 1] = g < 4 ? c[h][e] : 0u;
            }
          }
#pragma unroll
        for (int j = 0; j < 9; ++j)
#pragma unroll
          for (int h = 0; h < 2; ++h) {
            const int r = 2 * h + 6 - j;
            if (r >= 0 && r < 7) mma(acc[r], a[h], f[j][t], f[j + 1][t]);
          }
      }
    }
    __syncthreads();
    if (io) drain(s, cur);
    cur = other;
  }

  // Sum the diagonals: dW[r][s] is the diagonal m - n = s + 1.
  const int src0 = ((g + 2 * q) & 7) * 4 + q, src1 = ((g + 2 * q + 1) & 7) * 4 + q;
  float* out = part + (split * kC + ch) * 50;
  float v[7];
#pragma unroll
  for (int r = 0; r < 7; ++r) {
    const float v0 = g >= 2 * q ? acc[r][0] : acc[r][2];
    const float v1 = g >= 2 * q + 1 ? acc[r][1] : acc[r][3];
    v[r] = __shfl_sync(0xffffffffu, v0, src0) + __shfl_sync(0xffffffffu, v1, src1);
    if (r == 3 && g == 0) v[r] = acc[3][0] + acc[3][1];
  }
  // Lane q ends with the sums of r = q and r = q + 4.
  float u[4];
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const float e = v[2 * k], o = k < 3 ? v[k < 3 ? 2 * k + 1 : 0] : 0.f;
    u[k] = ((q & 1) ? o : e) + __shfl_xor_sync(0xffffffffu, (q & 1) ? e : o, 1);
  }
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const float e = u[2 * k], o = u[2 * k + 1];
    const float t = ((q & 2) ? o : e) + __shfl_xor_sync(0xffffffffu, (q & 2) ? e : o, 2);
    const int r = 4 * k + q;
    if (g > 0 ? r < 7 : r == 3) out[g > 0 ? r * 7 + g - 1 : 49] = t;
  }
}

__global__ void __launch_bounds__(256) dw_finish(const float* part, __nv_bfloat16* dw, __nv_bfloat16* db) {
  const int i = blockIdx.x * 256 + threadIdx.x;  // 75 * 256 = 384 * 50
  const int c = i / 50, k = i - c * 50;
  __nv_bfloat16* o = k < 49 ? dw + c * 49 + k : db + c;
  asm volatile("griddepcontrol.wait;" ::: "memory");
  float v[kSplit];
#pragma unroll
  for (int s = 0; s < kSplit; ++s)
    asm volatile("ld.global.cg.f32 %0, [%1];" : "=f"(v[s]) : "l"(part + s * kC * 50 + i) : "memory");
  *o = __float2bfloat16((v[0] + v[1]) + (v[2] + v[3]) + v[4]);
}
}  // namespace

void launch(const tuner::Call& call) {
  typedef __nv_bfloat16 bf;
  float* part = nullptr;
  cudaMallocAsync((void**)&part, sizeof(float) * kSplit * kC * 50, call.stream);
  cudaFuncSetAttribute(dw_backward, cudaFuncAttributeMaxDynamicSharedMemorySize, 2 * kBufBytes);
  dw_backward<<<dim3(24, kSplit), 512, 2 * kBufBytes, call.stream>>>(
      (const uint16_t*)call["to_copy"].data<bf>(), (const uint16_t*)call["to_copy_1"].data<bf>(),
      (const uint16_t*)call["to_copy_2"].data<bf>(), (uint16_t*)call["out_0"].data<bf>(), part);
  cudaLaunchConfig_t cfg = {};
  cfg.gridDim = dim3(75);
  cfg.blockDim = dim3(256);
  cfg.stream = call.stream;
  cudaLaunchAttribute at[1];
  at[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  at[0].val.programmaticStreamSerializationAllowed = 1;
  cfg.attrs = at;
  cfg.numAttrs = 1;
  cudaLaunchKernelEx(&cfg, dw_finish, (const float*)part, (bf*)call["out_1"].data<bf>(), (bf*)call["out_2"].data<bf>());
  cudaFreeAsync(part, call.stream);
}
