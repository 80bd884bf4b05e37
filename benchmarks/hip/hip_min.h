// The few HIP definitions that these kernels need, on clang's builtins, so that no ROCm has to be installed.
#pragma once
#define __global__ extern "C" __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define INLINE __device__ static inline __attribute__((always_inline))
#define MAX_THREADS(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef long long i64;
#define TID_X __builtin_amdgcn_workitem_id_x()
#define TID_Y __builtin_amdgcn_workitem_id_y()
#define BID_X __builtin_amdgcn_workgroup_id_x()
#define BID_Y __builtin_amdgcn_workgroup_id_y()
#define BDIM_X ((u32)__builtin_amdgcn_workgroup_size_x())
#define GDIM_X (*(const u32 *)__builtin_amdgcn_implicitarg_ptr())
#define GID_X ((int)(BID_X * BDIM_X + TID_X))
INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
