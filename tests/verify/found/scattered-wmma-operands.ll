; {"target": "gfx1201", "wave": 32, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 32}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, i32 %a1) #0 {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v2 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v4 = add i32 %v2, %v1
  %out = getelementptr [2048 x i8], ptr addrspace(1) %outs, i32 %v4
  %v7 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1360
  %v8 = getelementptr [16 x i8], ptr addrspace(1) %v7, i32 %v1
  %v9 = load i32, ptr addrspace(1) %v8, align 16
  %v10 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 432
  %v11 = getelementptr [16 x i8], ptr addrspace(1) %v10, i32 %v1
  %v12 = load i32, ptr addrspace(1) %v11, align 16
  %v13 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 880
  %v14 = getelementptr [16 x i8], ptr addrspace(1) %v13, i32 %v1
  %v15 = load i8, ptr addrspace(1) %v14, align 16
  %v24 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2864
  %v25 = getelementptr [16 x i8], ptr addrspace(1) %v24, i32 %v1
  %v26 = load i40, ptr addrspace(1) %v25, align 16
  %v27 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 208
  %v28 = getelementptr [16 x i8], ptr addrspace(1) %v27, i32 %v1
  %v29 = load i40, ptr addrspace(1) %v28, align 16
  %v30 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2656
  %v31 = getelementptr [16 x i8], ptr addrspace(1) %v30, i32 %v1
  %v32 = load i40, ptr addrspace(1) %v31, align 16
  %v39 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 528
  %v40 = getelementptr [16 x i8], ptr addrspace(1) %v39, i32 %v1
  %v41 = load i32, ptr addrspace(1) %v40, align 16
  %v45 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1184
  %v46 = getelementptr [16 x i8], ptr addrspace(1) %v45, i32 %v1
  %v47 = load i8, ptr addrspace(1) %v46, align 16
  %v51 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2192
  %v52 = getelementptr [16 x i8], ptr addrspace(1) %v51, i32 %v1
  %v53 = load i8, ptr addrspace(1) %v52, align 16
  %v70 = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %v1
  %v71 = load i8, ptr addrspace(1) %v70, align 16
  %v75 = xor i8 %v53, %v71
  %v78 = insertelement <2 x i8> poison, i8 %v75, i32 0
  %v79 = insertelement <2 x i8> %v78, i8 %v71, i32 1
  %v80 = sext <2 x i8> %v79 to <2 x i32>
  %v86 = insertelement <8 x i8> zeroinitializer, i8 %v71, i32 5
  %v89 = zext <8 x i8> %v86 to <8 x i32>
  %v90 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> %v80, i1 true, <2 x i32> splat (i32 -16776961), <8 x i32> %v89, i1 false)
  %v91 = shufflevector <8 x i32> %v90, <8 x i32> splat (i32 2048), <2 x i32> <i32 12, i32 3>
  %v92 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> %v91, i1 true, <2 x i32> splat (i32 -16777216), <8 x i32> %v90, i1 true)
  %v95 = zext i32 %v41 to i64
  %v96 = atomicrmw umax ptr addrspace(1) %sums, i64 %v95 syncscope("agent") monotonic, align 8
  %v104 = extractelement <8 x i32> %v92, i32 6
  %v105 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v41, i32 %v104, i32 321, i32 5, i32 15, i1 false)
  %v134 = add i32 %v9, %v12
  %v135 = zext i8 %v15 to i32
  %v136 = mul i32 %v134, 33
  %v137 = add i32 %v136, %v135
  store i40 %v26, ptr addrspace(1) %out, align 8
  store i40 %v29, ptr addrspace(1) %out, align 8
  store i40 %v32, ptr addrspace(1) %out, align 8
  %v145 = zext i8 %v47 to i32
  %v146 = mul i32 %v137, 33
  %v147 = add i32 %v146, %v145
  %v152 = mul i32 %v147, 33
  %v160 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 160
  store i32 %v105, ptr addrspace(1) %v160, align 4
  %v161 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 164
  store i32 %v41, ptr addrspace(1) %v161, align 4
  %v162 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 168
  store i64 %v96, ptr addrspace(1) %v162, align 8
  %v163 = zext i8 %v53 to i32
  %v165 = add i32 %v152, %v163
  store i32 %v165, ptr addrspace(1) %out, align 4
  ret void
}

; Function Attrs: convergent nocallback nocreateundeforpoison nofree nounwind willreturn memory(none)
declare <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 immarg, <2 x i32>, i1 immarg, <2 x i32>, <8 x i32>, i1 immarg) #1

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32 immarg, i32 immarg, i32 immarg, i1 immarg) #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #3

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #3

attributes #0 = { "amdgpu-num-vgpr"="40" }
attributes #1 = { convergent nocallback nocreateundeforpoison nofree nounwind willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn memory(none) }
attributes #3 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
