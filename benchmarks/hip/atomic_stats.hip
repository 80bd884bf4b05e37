// Every lane adds to one sum, one maximum and one count.
#include "hip_min.h"
__global__ void atomic_stats(const int *x, int *stats, int n) {
  int i = GID_X;
  if (i >= n) return;
  __hip_atomic_fetch_add(stats, x[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_fetch_max(stats + 1, x[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  if (x[i] > 0) __hip_atomic_fetch_add(stats + 2, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
