; {"target": "gfx1030", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 64}
; The register of a flat access chooses the memory, so it must not lie below the start of scratch.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %sums) {
  %array = alloca [16 x i32], addrspace(5)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr [16 x i32], ptr addrspace(1) %work, i32 %tid
  %global = addrspacecast ptr addrspace(1) %own to ptr
  %private = addrspacecast ptr addrspace(5) %array to ptr
  %odd = trunc i32 %tid to i1
  %base = select i1 %odd, ptr %global, ptr %private
  %low = and i32 %tid, 3
  %index = or i32 %low, -128
  %below = getelementptr i32, ptr %base, i32 %index
  %at = getelementptr i32, ptr %below, i32 128
  store volatile i32 %tid, ptr %at
  ret void
}
