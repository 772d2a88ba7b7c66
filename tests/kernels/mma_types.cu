// One `mma.sync` of each type. The kernels are only ever decoded, never run.
// NOLINTBEGIN(bugprone-macro-parentheses,misc-const-correctness): these concern the asm.
#define KERNEL(name, text)                                                                \
  extern "C" __global__ void name(unsigned* data, double* wide) {                         \
    uint4 sum = reinterpret_cast<uint4*>(data)[threadIdx.x];                              \
    double2 wide_sum = reinterpret_cast<double2*>(wide)[threadIdx.x];                     \
    asm volatile(text                                                                     \
                 : "+r"(sum.x), "+r"(sum.y), "+r"(sum.z), "+r"(sum.w), "+d"(wide_sum.x),  \
                   "+d"(wide_sum.y)                                                       \
                 : "r"(data[0]), "r"(data[1]), "r"(data[2]), "r"(data[3]), "d"(wide[0])); \
    reinterpret_cast<uint4*>(data)[threadIdx.x] = sum;                                    \
    reinterpret_cast<double2*>(wide)[threadIdx.x] = wide_sum;                             \
  }
#define DENSE(form) \
  "mma.sync.aligned." form " {%0, %1, %2, %3}, {%6, %7, %8, %9}, {%6, %7}, {%0, %1, %2, %3};"
#define SPARSE(form)                            \
  "mma.sp::ordered_metadata.sync.aligned." form \
  " {%0, %1, %2, %3}, {%6, %7, %8, %9}, {%6, %7, %8, %9}, {%0, %1, %2, %3}, %6, 0;"

KERNEL(fp16, DENSE("m16n8k16.row.col.f32.f16.f16.f32"))
KERNEL(bf16, DENSE("m16n8k16.row.col.f32.bf16.bf16.f32"))
KERNEL(tf32, DENSE("m16n8k8.row.col.f32.tf32.tf32.f32"))
KERNEL(int8, DENSE("m16n8k32.row.col.s32.s8.s8.s32"))
KERNEL(nibbles, DENSE("m16n8k64.row.col.s32.s4.s4.s32"))
KERNEL(bits, DENSE("m16n8k256.row.col.s32.b1.b1.s32.and.popc"))
KERNEL(fp64, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%4, %5}, {%10}, {%10}, {%4, %5};")
KERNEL(sparse_fp16, SPARSE("m16n8k32.row.col.f32.f16.f16.f32"))
KERNEL(sparse_tf32, SPARSE("m16n8k16.row.col.f32.tf32.tf32.f32"))
KERNEL(sparse_int8, SPARSE("m16n8k64.row.col.s32.s8.s8.s32"))
KERNEL(sparse_nibbles, SPARSE("m16n8k128.row.col.s32.s4.s4.s32"))
#if __CUDA_ARCH__ >= 890
KERNEL(fp8, DENSE("m16n8k32.row.col.f32.e4m3.e4m3.f32"))
#endif
// NOLINTEND(bugprone-macro-parentheses,misc-const-correctness)
