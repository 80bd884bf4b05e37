; {"target": "gfx90a", "wave": 64, "opt_level": 1, "atomic_strategy": "auto", "groups": 1, "threads": 1}
; With XNACK, an atomic must not be replayed with the one before it.
define internal i40 @f0(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %a0, ptr addrspace(1) %a1, i32 %a2, i40 %a3, i40 %a4, i32 %a5) {
b0:
  store half 0xH0000, ptr addrspace(1) %a1, align 4
  %v52 = load i32, ptr addrspace(1) %a1, align 4
  %v53 = cmpxchg ptr addrspace(1) %a1, i32 %v52, i32 0 syncscope("workgroup") monotonic monotonic, align 4
  %v55 = extractvalue { i32, i1 } %v53, 1
  %v60 = cmpxchg ptr addrspace(1) %a1, i64 0, i64 0 syncscope("agent") monotonic monotonic, align 8
  %v61 = extractvalue { i64, i1 } %v60, 0
  store i64 %v61, ptr addrspace(1) %out, align 8
  %v254 = zext i1 %v55 to i8
  store i8 %v254, ptr addrspace(1) %out, align 1
  ret i40 0
}

define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %sums, i32 %a0, half %a1, half %a2, half %a3) #0 {
b0:
  %v90 = select i1 false, ptr @f0, ptr @f0
  %v91 = call i40 %v90(ptr addrspace(1) %outs, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %work, ptr addrspace(1) %work, i32 0, i40 0, i40 1, i32 0)
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,71" }
