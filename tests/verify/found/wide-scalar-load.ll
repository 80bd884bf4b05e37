; {"target": "gfx1010", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 1}
; Sixteen SGPRs in a row may not be left beside the address.
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %sums, i32 %a, i16 %b, i16 %c, i64 %d) "amdgpu-num-sgpr"="32" {
  %all = load <8 x double>, ptr addrspace(1) %in, align 16
  store <8 x double> %all, ptr addrspace(1) %out, align 16
  ret void
}
