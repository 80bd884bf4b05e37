; {"target": "gfx700", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 64}
; Before gfx8, a constant half must be a literal.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %sums) {
  %a = load half, ptr addrspace(1) %in
  %r = fadd half %a, 0xH0002
  store half %r, ptr addrspace(1) %out
  ret void
}
