// Counts bytes, in work-groups of 256. It uses clang's built-in functions in place of ROCm's headers.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

__attribute__((device)) static void synchronise() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __global__ void histogram(const unsigned char *data, unsigned *counts, int size) {
    __shared__ unsigned local[256];
    int item = __builtin_amdgcn_workitem_id_x();
    local[item] = 0;
    synchronise();
    for (int i = __builtin_amdgcn_workgroup_id_x() * 256 + item; i < size; i += __builtin_amdgcn_grid_size_x())
        __hip_atomic_fetch_add(&local[data[i]], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    synchronise();
    __hip_atomic_fetch_add(&counts[item], local[item], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
