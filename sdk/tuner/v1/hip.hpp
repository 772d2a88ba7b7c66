// The words of the HIP language, for AMD's GPUs, made of the compiler's builtins. Include it in
// place of <hip/hip_runtime.h>, whose device library is not linked. The whole host API is there.
#pragma once

#include <cstdlib>

// Clang's <new> names these. Nothing defines them: a kernel has no heap.
extern "C" __attribute__((device)) void* malloc(size_t bytes);
extern "C" __attribute__((device)) void free(void* memory);

#include <hip/hip_runtime_api.h>

#include <cstdint>

#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

namespace tuner::inline v1::hip {

__device__ inline dim3 thread_index() {
  return {__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),
          __builtin_amdgcn_workitem_id_z()};
}

__device__ inline dim3 block_index() {
  return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
          __builtin_amdgcn_workgroup_id_z()};
}

__device__ inline dim3 block_size() {
  return {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
          __builtin_amdgcn_workgroup_size_z()};
}

/// The first of the hidden arguments, since code object version 5.
__device__ inline dim3 grid_size() {
  const auto* blocks = (const uint32_t*)__builtin_amdgcn_implicitarg_ptr();
  return {blocks[0], blocks[1], blocks[2]};
}

}  // namespace tuner::inline v1::hip

#define threadIdx (::tuner::hip::thread_index())
#define blockIdx (::tuner::hip::block_index())
#define blockDim (::tuner::hip::block_size())
#define gridDim (::tuner::hip::grid_size())

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
