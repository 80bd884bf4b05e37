; {"target": "gfx1010", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 64}
; A mask of zero keeps no bit of a packed word.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %sums, i32 %a) {
  %shifted = shl i32 %a, 24
  %byte = ashr i32 %shifted, 24
  %wide = sext i32 %byte to i64
  %r = and i64 %wide, -4294967296
  store i64 %r, ptr addrspace(1) %out
  ret void
}
