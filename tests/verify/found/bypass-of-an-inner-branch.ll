; {"target": "gfx1030", "wave": 64, "opt_level": 3, "atomic_strategy": "dpp", "groups": 2, "threads": 64}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, <4 x i32> %a1) {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v11 = load <4 x i32>, ptr addrspace(1) %in, align 16
  %v13 = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %v1
  %v14 = load <4 x double>, ptr addrspace(1) %v13, align 16
  %v24 = extractelement <4 x double> %v14, i32 3
  %v26 = fcmp olt double %v24, 1.000000e+00
  br i1 %v26, label %b11, label %b2

b2:
  %v45 = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
  %v49 = load <4 x double>, ptr addrspace(4) %v45, align 4
  switch i32 0, label %b6 [
    i32 6, label %b13
    i32 7, label %b14
    i32 1, label %b14
  ]

b6:
  %v97 = load i32, ptr addrspace(1) %work, align 4
  br label %b12

b11:
  br label %b12

b12:
  %v124 = phi i32 [ 1, %b6 ], [ 0, %b11 ]
  %v123 = phi i32 [ 1, %b6 ], [ 0, %b11 ]
  %v121 = phi i32 [ %v97, %b6 ], [ 0, %b11 ]
  br label %b13

b13:
  %v135 = phi i32 [ 0, %b2 ], [ %v1, %b12 ]
  %v134 = phi <4 x i32> [ <i32 16777215, i32 -65536, i32 1073741823, i32 34>, %b2 ], [ %v11, %b12 ]
  %v133 = phi <4 x double> [ %v49, %b2 ], [ %v14, %b12 ]
  %v131 = phi i32 [ 0, %b2 ], [ %v124, %b12 ]
  %v130 = phi i32 [ 1, %b2 ], [ %v123, %b12 ]
  %v128 = phi i32 [ 0, %b2 ], [ %v121, %b12 ]
  store <4 x double> %v133, ptr addrspace(1) %outs, align 16
  store <4 x i32> %v134, ptr addrspace(1) %outs, align 16
  store i32 %v135, ptr addrspace(1) %outs, align 4
  store i32 %v130, ptr addrspace(1) %outs, align 4
  br label %b14

b14:
  %v147 = phi i32 [ 0, %b2 ], [ 0, %b2 ], [ %v131, %b13 ]
  %v144 = phi i32 [ 0, %b2 ], [ 0, %b2 ], [ %v128, %b13 ]
  %v174 = add i32 %v144, %v147
  store i32 %v174, ptr addrspace(1) %outs, align 4
  ret void
}

