; {"target": "gfx1201", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 64}
; In wave64 a factor is one word, so the intrinsic's name ends in a scalar type.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) %in, ptr addrspace(1) %sums) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %a = load i32, ptr addrspace(1) %from
  %r = call <4 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v4i32.i32(i1 0, i32 %a, i1 1, i32 %tid, <4 x i32> splat (i32 1), i1 0)
  %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %tid
  store <4 x i32> %r, ptr addrspace(1) %to
  ret void
}
