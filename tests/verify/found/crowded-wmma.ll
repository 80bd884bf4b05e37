; {"target": "gfx1201", "wave": 32, "opt_level": 3, "atomic_strategy": "dpp", "groups": 1, "threads": 32}

define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, <5 x float> %a1) #0 {
b0:
  %v9 = load i32, ptr addrspace(1) %in, align 16
  %v32 = load <5 x float>, ptr addrspace(1) %in, align 16
  store <5 x float> splat (float 3.000000e+00), ptr addrspace(1) %outs, align 16
  %v74 = getelementptr inbounds [1 x i8], ptr addrspace(1) %outs, i32 20
  store i32 %v9, ptr addrspace(1) %v74, align 4
  %v178 = shufflevector <5 x float> %v32, <5 x float> %v32, <8 x i32> <i32 8, i32 3, i32 1, i32 9, i32 7, i32 3, i32 8, i32 8>
  %v179 = call <8 x i32> @llvm.fptoui.sat.v8i32.v8f32(<8 x float> %v178)
  %v180 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> zeroinitializer, i1 true, <2 x i32> zeroinitializer, <8 x i32> %v179, i1 false)
  store <8 x i32> %v180, ptr addrspace(1) %outs, align 16
  ret void
}

declare <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 immarg, <2 x i32>, i1 immarg, <2 x i32>, <8 x i32>, i1 immarg)

declare <8 x i32> @llvm.fptoui.sat.v8i32.v8f32(<8 x float>)

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "amdgpu-num-vgpr"="24" }
