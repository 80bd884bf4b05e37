; {"target": "gfx906", "wave": 64, "opt_level": 3, "atomic_strategy": "dpp", "groups": 1, "threads": 64}
define amdgpu_kernel void @k(ptr addrspace(1) %outs, ptr addrspace(1) %work, ptr addrspace(1) %in, ptr addrspace(1) %sums) "amdgpu-flat-work-group-size"="1,64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %id
  %many = load volatile <272 x i32>, ptr addrspace(1) %from, align 16
  %old = atomicrmw add ptr addrspace(1) %sums, i32 %id syncscope("agent") monotonic
  %to = getelementptr [2048 x i8], ptr addrspace(1) %outs, i32 %id
  store volatile <272 x i32> %many, ptr addrspace(1) %to, align 16
  ret void
}
