; {"target": "gfx1200", "wave": 32, "opt_level": 3, "atomic_strategy": "auto", "groups": 2, "threads": 32}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, <8 x i32> %a1, i32 %a2, i32 %a3) #0 {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v2 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v3 = mul i32 %v2, 32
  %v4 = add i32 %v3, %v1
  %out = getelementptr [2048 x i8], ptr addrspace(1) %outs, i32 %v4
  %v5 = getelementptr [64 x i8], ptr addrspace(1) %work, i32 %v3
  %v6 = getelementptr [64 x i8], ptr addrspace(1) %v5, i32 %v1
  %v7 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 288
  %v8 = getelementptr [16 x i8], ptr addrspace(1) %v7, i32 %v1
  %v9 = load i32, ptr addrspace(1) %v8, align 16
  %v10 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2192
  %v11 = getelementptr [16 x i8], ptr addrspace(1) %v10, i32 %v1
  %v12 = load <8 x i32>, ptr addrspace(1) %v11, align 16
  %v19 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2480
  %v20 = getelementptr [16 x i8], ptr addrspace(1) %v19, i32 %v1
  %v21 = load <2 x bfloat>, ptr addrspace(1) %v20, align 16
  %v24 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 2704
  %v25 = getelementptr [16 x i8], ptr addrspace(1) %v24, i32 %v1
  %v26 = load <2 x bfloat>, ptr addrspace(1) %v25, align 16
  %v27 = alloca [16 x i32], align 16, addrspace(5)
  %v28 = load <16 x i32>, ptr addrspace(1) %v6, align 16
  store <16 x i32> %v28, ptr addrspace(5) %v27, align 16
  %v29 = extractelement <8 x i32> %a1, i32 1
  %v30 = bitcast i32 %v29 to float
  %v32 = select <2 x i1> zeroinitializer, <2 x bfloat> splat (bfloat 0xR4040), <2 x bfloat> %v26
  %v33 = bitcast <2 x bfloat> %v32 to float
  %v34 = call float @llvm.amdgcn.update.dpp.f32(float %v30, float %v33, i32 320, i32 5, i32 15, i1 false)
  %v35 = fcmp uno <2 x bfloat> %v21, %v21
  %v36 = select <2 x i1> %v35, <2 x bfloat> splat (bfloat 0xR4040), <2 x bfloat> %v21
  %v37 = bitcast <2 x bfloat> %v36 to float
  %v38 = fadd float %v34, %v37
  %v39 = shufflevector <8 x i32> %v12, <8 x i32> %v12, <2 x i32> <i32 13, i32 4>
  %v41 = fcmp olt <2 x bfloat> %v26, splat (bfloat 0xR4F00)
  %v43 = fptoui <2 x bfloat> %v26 to <2 x i32>
  %v44 = select <2 x i1> %v41, <2 x i32> %v43, <2 x i32> splat (i32 1)
  %v45 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> %v39, i1 false, <2 x i32> %v44, <8 x i32> %a1, i1 true)
  %v48 = insertelement <2 x float> poison, float %v38, i32 0
  %v49 = insertelement <2 x float> %v48, float %v38, i32 1
  %v51 = select <2 x i1> zeroinitializer, <2 x float> splat (float 3.000000e+00), <2 x float> %v49
  %v52 = bitcast <2 x float> %v51 to <2 x i32>
  %v53 = shufflevector <2 x bfloat> %v21, <2 x bfloat> %v21, <8 x i32> <i32 0, i32 0, i32 1, i32 2, i32 3, i32 1, i32 2, i32 0>
  %v54 = fcmp uno <8 x bfloat> %v53, %v53
  %v55 = select <8 x i1> %v54, <8 x bfloat> splat (bfloat 0xR4040), <8 x bfloat> %v53
  %v56 = bitcast <8 x bfloat> %v55 to <8 x i16>
  %v57 = zext <8 x i16> %v56 to <8 x i32>
  %v58 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 true, <2 x i32> poison, i1 true, <2 x i32> %v52, <8 x i32> %v57, i1 true)
  %v59 = shufflevector <8 x i32> %v12, <8 x i32> %v12, <2 x i32> <i32 7, i32 13>
  %v60 = insertelement <2 x i32> poison, i32 %v1, i32 0
  %v61 = insertelement <2 x i32> %v60, i32 %v1, i32 1
  %v62 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> %v59, i1 false, <2 x i32> %v61, <8 x i32> splat (i32 63), i1 true)
  %v63 = icmp sgt i32 %a2, %a3
  store i32 %v9, ptr addrspace(1) %out, align 4
  store <8 x i32> %v45, ptr addrspace(1) %out, align 16
  store <8 x i32> %v62, ptr addrspace(1) %out, align 16
  br i1 %v63, label %b1, label %b2

b1:
  %v87 = shufflevector <8 x i32> %v58, <8 x i32> %v58, <3 x i32> <i32 13, i32 12, i32 13>
  %v88 = zext <3 x i32> %v87 to <3 x i64>
  store <3 x i64> %v88, ptr addrspace(1) %out, align 16
  br label %b3

b2:
  br label %b3

b3:
  %v110 = load <16 x i32>, ptr addrspace(5) %v27, align 16
  store <16 x i32> %v110, ptr addrspace(1) %out, align 16
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "amdgpu-num-vgpr"="24" }
