; {"target": "gfx90a", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 1}
; With XNACK, an atomic must not be replayed with the one before it.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %sums) {
  %old = load i32, ptr addrspace(1) %work
  %first = cmpxchg ptr addrspace(1) %work, i32 %old, i32 0 syncscope("workgroup") monotonic monotonic
  %second = cmpxchg ptr addrspace(1) %work, i64 0, i64 0 syncscope("agent") monotonic monotonic
  %swapped = extractvalue {i32, i1} %first, 1
  %found = extractvalue {i64, i1} %second, 0
  %flag = zext i1 %swapped to i8
  store i64 %found, ptr addrspace(1) %out
  store i8 %flag, ptr addrspace(1) %sums
  ret void
}
