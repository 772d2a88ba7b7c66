// tuner knobs: 
// Depthwise 7x7 backward (dgrad + wgrad + bias) in one pass, on the tensor cores.
// A block owns 32 channels and a run of 8-row chunks. TMA brings NHWC rows, which are transposed to
// one plane per channel. dgrad is a product with Toeplitz matrices; wgrad sums diagonals of X^T dY.
#include <tuner/v1/launch.hpp>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cuda_bf16.h>
#include <cstdint>
#include <stdexcept>

typedef uint32_t u32;
constexpr int kParts = 44;
constexpr int kStageY = 8 * 64 * 64, kStageX = 8 * 56 * 64, kStage = kStageY + kStageX;
constexpr int kPitchY = 2064, kPitchX = 1040;
constexpr int kOffY = 2 * kStage, kOffX = kOffY + 32 * kPitchY, kOffBar = kOffX + 33408;
constexpr int kSmem = kOffBar + 16 + 1024;

#define DEV __device__ __forceinline__
DEV void ldm4(u32& a, u32& b, u32& c, u32& d, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(p) : "memory");
}
DEV void ldm2(u32& a, u32& b, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(a), "=r"(b) : "r"(p) : "memory");
}
DEV void ldm4t(u32& a, u32& b, u32& c, u32& d, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(p) : "memory");
}
DEV void ldm1t(u32& a, u32 p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(a) : "r"(p) : "memory");
}
DEV void stm4(u32 p, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" :: "r"(p), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}
DEV void stm4t(u32 p, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};" :: "r"(p), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}
DEV void mma(float (&c)[4], u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}
DEV u32 pack(float lo, float hi) {
  u32 r;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(hi), "f"(lo));
  return r;
}
DEV u32 keep(u32 v, u32 m) {
  u32 r;
  asm volatile("and.b32 %0, %1, %2;" : "=r"(r) : "r"(v), "r"(m));
  return r;
}
DEV void tma(u32 dst, const CUtensorMap* m, u32 bar, int c, int w, int h, int n) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%3,%4,%5,%6}], [%2];"
               :: "r"(dst), "l"(m), "r"(bar), "r"(c), "r"(w), "r"(h), "r"(n) : "memory");
}
DEV void bar_wait(u32 bar, u32 parity) {
  u32 ok;
  do {
    asm volatile("{\n.reg .pred p;\nmbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\nselp.u32 %0, 1, 0, p;\n}"
                 : "=r"(ok) : "r"(bar), "r"(parity) : "memory");
  } while (!ok);
}
DEV u32 xplane(int c) { return kOffX + c * kPitchX + (c >> 3) * 32; }

__global__ void __launch_bounds__(512, 1)
dw_backward(const __grid_constant__ CUtensorMap mapY, const __grid_constant__ CUtensorMap mapX,
            const unsigned short* __restrict__ wt, __nv_bfloat16* __restrict__ dx, float* __restrict__ partial) {
  extern __shared__ __align__(16) unsigned char raw[];
  const u32 raw0 = (u32)__cvta_generic_to_shared(raw);
  const u32 sb = (raw0 + 1023) & ~1023u;
  const int tid = threadIdx.x, lane = tid & 31;
  const int warp = __shfl_sync(0xffffffffu, tid >> 5, 0);
  const int g = lane >> 2, t = lane & 3, li = lane & 7, mat = lane >> 3;
  const int part = blockIdx.x / 3, cb = (blockIdx.x % 3) * 32;
  const int first = part * 448 / kParts, last = (part + 1) * 448 / kParts - 1;
  // Step s = 8 n + k loads dY rows 8k-3 .. 8k+4; if k > 0 and it is not the first, it computes chunk k-1.
  const int s0 = (first / 7) * 8 + first % 7;
  const int steps = (last / 7) * 8 + last % 7 + 2 - s0;

  auto issue = [&](int it) {
    const int s = s0 + it, k = s & 7, n = s >> 3;
    const bool work = it != 0 && k != 0;
    const u32 bar = sb + kOffBar + (it & 1) * 8, dst = sb + (it & 1) * kStage;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(bar), "r"(work ? kStage : kStageY) : "memory");
    tma(dst, &mapY, bar, cb, -3, 8 * k - 3, n);
    if (work) tma(dst + kStageY, &mapX, bar, cb, 0, 8 * k - 8, n);
  };
  if (tid == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(sb + kOffBar) : "memory");
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(sb + kOffBar + 8) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (tid == 0) { issue(0); issue(1); }
  __syncwarp();

  // A lane's Toeplitz pair is nonzero in only one half of K.
  const int d = 2 * t - g;
  const u32 mlo = d >= -1 ? 0xffffffffu : 0u;
  u32 wr[2][7];
  {
    const int dd = d >= -1 ? d : d + 8;
#pragma unroll
    for (int c = 0; c < 2; c++) {
      const unsigned short* w = wt + (cb + warp * 2 + c) * 49;
#pragma unroll
      for (int u = 0; u < 7; u++) {
        const u32 a = w[48 - 7 * u - max(dd, 0)], b = w[48 - 7 * u - min(dd + 1, 6)];
        wr[c][u] = (dd >= 0 ? a : 0u) | (dd < 6 ? b << 16 : 0u);
      }
    }
  }
  float gw[2][7][4];
#pragma unroll
  for (int c = 0; c < 2; c++)
#pragma unroll
    for (int u = 0; u < 7; u++)
#pragma unroll
      for (int e = 0; e < 4; e++) gw[c][u][e] = 0.f;

  const int row = warp >> 1, tile0 = (warp & 1) * 4;
  const u32 unit = row * 128 + tile0 * 16;

#pragma unroll 1
  for (int it = 0; it < steps; it++) {
    const int s = s0 + it, k = s & 7, half = it & 1;
    const bool work = it != 0 && k != 0;
    bar_wait(sb + kOffBar + half * 8, (it >> 1) & 1);
    __syncwarp();
    {
      const u32 src = sb + half * kStage + li * 64 + ((mat ^ (li >> 1)) << 4) + tile0 * 512;
      u32 v[4][4];
#pragma unroll
      for (int q = 0; q < 4; q++) ldm4t(v[q][0], v[q][1], v[q][2], v[q][3], src + row * 4096 + q * 512);
      const u32 dy = sb + kOffY + lane * kPitchY + half * 1024 + unit;
#pragma unroll
      for (int q = 0; q < 4; q++) stm4(dy + q * 16, v[q][0], v[q][1], v[q][2], v[q][3]);
      if (work) {
#pragma unroll
        for (int q = 0; q < 4; q++) {
          if (q < 3 || tile0 == 0) ldm4t(v[q][0], v[q][1], v[q][2], v[q][3], src + kStageY + row * 3584 + q * 512);
          else v[q][0] = v[q][1] = v[q][2] = v[q][3] = 0u;
        }
        const u32 xd = sb + xplane(lane) + unit;
#pragma unroll
        for (int q = 0; q < 4; q++) stm4(xd + q * 16, v[q][0], v[q][1], v[q][2], v[q][3]);
      }
    }
    __syncthreads();
    if (tid == 480 && it + 2 < steps) issue(it + 2);
    __syncwarp();
    if (!work) continue;

#pragma unroll
    for (int c = 0; c < 2; c++) {
      const int ch = warp * 2 + c;
      const u32 yold = sb + kOffY + ch * kPitchY + (half ^ 1) * 1024;  // window rows 0..7
      const u32 ynew = sb + kOffY + ch * kPitchY + half * 1024;        // window rows 8..13
      const u32 xp = sb + xplane(ch);
      {  // wgrad
        u32 y[14];
        const u32 o = (mat & 1) * 512 + (mat >> 1) * 128 + li * 16;
        ldm4t(y[0], y[4], y[1], y[5], yold + o);
        ldm4t(y[2], y[6], y[3], y[7], yold + o + 256);
        ldm4t(y[8], y[12], y[9], y[13], ynew + o);
        ldm1t(y[10], ynew + o + 256);
        ldm1t(y[11], ynew + o + 384);
        const u32 xo = xp + (mat >> 1) * 512 + ((li - (mat & 1)) & 7) * 16;
#pragma unroll
        for (int p = 0; p < 4; p++) {
          u32 a0, a1, a2, a3;
          ldm4t(a0, a1, a2, a3, xo + p * 128);
          if (g == 0) a1 = a3 = 0x3f803f80u;  // the unused row 8 sums dY for the bias
#pragma unroll
          for (int u = 0; u < 7; u++) mma(gw[c][u], a0, a1, a2, a3, y[p + u], y[p + u + 4]);
        }
      }
      {  // dgrad
        float acc[4][4];
#pragma unroll
        for (int p = 0; p < 4; p++) acc[p][0] = acc[p][1] = acc[p][2] = acc[p][3] = 0.f;
        const u32 o = (mat >> 1) * 256 + ((li + (mat & 1)) & 7) * 16;
#pragma unroll
        for (int par = 0; par < 2; par++) {
          u32 b[7][2];  // window row 2 i + par
          ldm4(b[0][0], b[0][1], b[1][0], b[1][1], yold + o + par * 128);
          ldm4(b[2][0], b[2][1], b[3][0], b[3][1], yold + o + par * 128 + 512);
          ldm4(b[4][0], b[4][1], b[5][0], b[5][1], ynew + o + par * 128);
          ldm2(b[6][0], b[6][1], ynew + o + par * 128 + 512);
#pragma unroll
          for (int i = 0; i < 4; i++) {
            const int v = 2 * i + par;
            u32 a0 = 0, a1 = 0, a2 = 0, a3 = 0;
            if (v < 7) { a0 = keep(wr[c][v < 7 ? v : 0], mlo); a2 = wr[c][v < 7 ? v : 0] ^ a0; }
            if (v > 0) { a1 = keep(wr[c][v > 0 ? v - 1 : 0], mlo); a3 = wr[c][v > 0 ? v - 1 : 0] ^ a1; }
#pragma unroll
            for (int p = 0; p < 4; p++) mma(acc[p], a0, a1, a2, a3, b[p + i][0], b[p + i][1]);
          }
        }
        __syncwarp();
#pragma unroll
        for (int h = 0; h < 2; h++)
          stm4t(xp + h * 512 + lane * 16, pack(acc[2 * h][0], acc[2 * h][1]), pack(acc[2 * h][2], acc[2 * h][3]),
                pack(acc[2 * h + 1][0], acc[2 * h + 1][1]), pack(acc[2 * h + 1][2], acc[2 * h + 1][3]));
      }
    }
    __syncthreads();
    {  // Back to NHWC. The same warp refills these cells in the next step.
      const u32 src = sb + xplane(8 * (li >> 1) + 2 * mat + (li & 1)) + unit;
      __nv_bfloat16* out = dx + ((((s >> 3) * 56 + 8 * k - 8 + row) * 56 + tile0 * 8 + g) * 96 + cb + 8 * t);
      uint4 v[4];
#pragma unroll
      for (int q = 0; q < 4; q++) ldm4t(v[q].x, v[q].y, v[q].z, v[q].w, src + q * 16);
#pragma unroll
      for (int q = 0; q < 4; q++)
        if (q < 3 || tile0 == 0) *reinterpret_cast<uint4*>(out + q * 768) = v[q];
    }
    __syncwarp();
  }

  // Sum the diagonals. The staging buffers are idle now.
  float* red = reinterpret_cast<float*>(raw + (sb - raw0)) + warp * 1024;
  float* dst = partial + part * 4800 + (cb + warp * 2) * 50;
#pragma unroll
  for (int c = 0; c < 2; c++) {
#pragma unroll
    for (int u = 0; u < 7; u++) {
      red[(c * 7 + u) * 64 + (d & 7) * 8 + g] = d >= 0 ? gw[c][u][0] : gw[c][u][2];
      red[(c * 7 + u) * 64 + ((d + 1) & 7) * 8 + g] = d + 1 >= 0 ? gw[c][u][1] : gw[c][u][3];
    }
    float b = gw[c][3][2] + gw[c][3][3];
    b += __shfl_xor_sync(0xffffffffu, b, 1);
    b += __shfl_xor_sync(0xffffffffu, b, 2);
    if (lane == 0) dst[c * 50 + 49] = b;
  }
  __syncwarp();
#pragma unroll
  for (int j = 0; j < 4; j++) {
    const int e = j * 32 + lane;
    if (e < 98) {
      const int c = e / 49, f = e % 49;
      const float4* p = reinterpret_cast<const float4*>(red + (c * 7 + f / 7) * 64 + (f % 7) * 8);
      const float4 a = p[0], b = p[1];
      dst[c * 50 + 48 - f] = ((a.x + a.y) + (a.z + a.w)) + ((b.x + b.y) + (b.z + b.w));
    }
  }
}

__global__ void __launch_bounds__(352) dw_finish(const float* __restrict__ partial, __nv_bfloat16* __restrict__ dw,
                                                 __nv_bfloat16* __restrict__ db) {
  __shared__ float sm[11][32];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5, e = blockIdx.x * 32 + lane;
  const float* p = partial + warp * 4 * 4800 + e;
  sm[warp][lane] = (p[0] + p[4800]) + (p[2 * 4800] + p[3 * 4800]);
  __syncthreads();
  if (warp == 0) {
    float v = 0.f;
#pragma unroll
    for (int i = 0; i < 11; i++) v += sm[i][lane];
    const int c = e / 50, f = e % 50;
    if (f == 49) db[c] = __float2bfloat16(v);
    else dw[c * 49 + f] = __float2bfloat16(v);
  }
}

static CUtensorMap make_nhwc_map(const void* base, u32 width) {
  typedef CUresult (*Encode)(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*, const cuuint64_t*,
                             const cuuint32_t*, const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle,
                             CUtensorMapL2promotion, CUtensorMapFloatOOBfill);
  void* fn = nullptr;
  cudaDriverEntryPointQueryResult found;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &fn, 12000, cudaEnableDefault, &found);
#else
  cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &fn, cudaEnableDefault, &found);
#endif
  if (!fn) throw std::runtime_error("no cuTensorMapEncodeTiled");
  CUtensorMap m;
  const cuuint64_t dims[4] = {96, 56, 56, 64}, strides[3] = {192, 192 * 56, 192 * 56 * 56};
  const cuuint32_t box[4] = {32, width, 8, 1}, ones[4] = {1, 1, 1, 1};
  if (((Encode)fn)(&m, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4, const_cast<void*>(base), dims, strides, box, ones,
                   CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
    throw std::runtime_error("tensor map failed");
  return m;
}

void launch(const tuner::Call& call) {
  typedef __nv_bfloat16 bf;
  const CUtensorMap mapY = make_nhwc_map(call["to_copy"].data<bf>(), 64);
  const CUtensorMap mapX = make_nhwc_map(call["to_copy_1"].data<bf>(), 56);
  float* partial = nullptr;
  cudaMallocAsync((void**)&partial, kParts * 4800 * sizeof(float), call.stream);
  cudaFuncSetAttribute(dw_backward, cudaFuncAttributeMaxDynamicSharedMemorySize, kSmem);
  dw_backward<<<3 * kParts, 512, kSmem, call.stream>>>(mapY, mapX, (const unsigned short*)call["to_copy_2"].data<bf>(),
                                                      call["out_0"].data<bf>(), partial);
  dw_finish<<<150, 352, 0, call.stream>>>(partial, call["out_1"].data<bf>(), call["out_2"].data<bf>());
  cudaFreeAsync(partial, call.stream);
}
