; {"target": "gfx900", "wave": 64, "opt_level": 0, "atomic_strategy": "auto", "groups": 1, "threads": 64}
define amdgpu_kernel void @k(ptr addrspace(1) %outs, ptr addrspace(1) %work, ptr addrspace(1) %in, ptr addrspace(1) %sums, i8 %a) {
  %count = or i8 %a, 1
  %bytes = alloca i8, i8 %count, align 1, addrspace(5)
  store volatile i8 %a, ptr addrspace(5) %bytes
  %back = load volatile i8, ptr addrspace(5) %bytes
  store i8 %back, ptr addrspace(1) %outs
  ret void
}
