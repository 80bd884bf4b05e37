; {"target": "gfx1010", "wave": 64, "opt_level": 1, "atomic_strategy": "none", "groups": 2, "threads": 71}
@table1 = internal addrspace(1) constant [32 x i32] [i32 0, i32 506952113, i32 1013904226, i32 1520856339, i32 2027808452, i32 387276917, i32 894229030, i32 1401181143, i32 1908133256, i32 267601721, i32 774553834, i32 1281505947, i32 1788458060, i32 147926525, i32 654878638, i32 1161830751, i32 1668782864, i32 28251329, i32 535203442, i32 1042155555, i32 1549107668, i32 2056059781, i32 415528246, i32 922480359, i32 1429432472, i32 1936384585, i32 295853050, i32 802805163, i32 1309757276, i32 1816709389, i32 176177854, i32 683129967], align 16
@table4 = internal addrspace(4) constant [32 x i32] [i32 0, i32 506952113, i32 1013904226, i32 1520856339, i32 2027808452, i32 387276917, i32 894229030, i32 1401181143, i32 1908133256, i32 267601721, i32 774553834, i32 1281505947, i32 1788458060, i32 147926525, i32 654878638, i32 1161830751, i32 1668782864, i32 28251329, i32 535203442, i32 1042155555, i32 1549107668, i32 2056059781, i32 415528246, i32 922480359, i32 1429432472, i32 1936384585, i32 295853050, i32 802805163, i32 1309757276, i32 1816709389, i32 176177854, i32 683129967], align 16

define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, <8 x i64> %a1) {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v2 = call i32 @llvm.amdgcn.workgroup.id.x()
  %v3 = mul i32 %v2, 71
  %v4 = add i32 %v3, %v1
  %out = getelementptr [2048 x i8], ptr addrspace(1) %outs, i32 %v4
  %v5 = getelementptr [64 x i8], ptr addrspace(1) %work, i32 %v3
  %v6 = getelementptr [64 x i8], ptr addrspace(1) %v5, i32 %v1
  %v10 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1312
  %v11 = load <8 x i64>, ptr addrspace(1) %v10, align 16
  %v12 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1264
  %v13 = getelementptr [16 x i8], ptr addrspace(1) %v12, i32 %v1
  %v14 = load <8 x i64>, ptr addrspace(1) %v13, align 16
  %v29 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1408
  %v30 = load i32, ptr addrspace(1) %v29, align 16
  %v31 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 3088
  %v32 = load i32, ptr addrspace(1) %v31, align 16
  %v36 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1520
  %v37 = getelementptr [16 x i8], ptr addrspace(1) %v36, i32 %v1
  %v38 = load <8 x i64>, ptr addrspace(1) %v37, align 16
  %v39 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 480
  %v40 = load <8 x i64>, ptr addrspace(1) %v39, align 16
  %v41 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 928
  %v42 = getelementptr [16 x i8], ptr addrspace(1) %v41, i32 %v1
  %v43 = load i32, ptr addrspace(1) %v42, align 16
  %v44 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1936
  %v45 = load <8 x i64>, ptr addrspace(1) %v44, align 16
  %v53 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 768
  %v54 = getelementptr [16 x i8], ptr addrspace(1) %v53, i32 %v1
  %v55 = load i32, ptr addrspace(1) %v54, align 16
  %v56 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1104
  %v57 = getelementptr [16 x i8], ptr addrspace(1) %v56, i32 %v1
  %v58 = load i32, ptr addrspace(1) %v57, align 16
  %v59 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 768
  %v60 = getelementptr [16 x i8], ptr addrspace(1) %v59, i32 %v1
  %v61 = load <8 x i64>, ptr addrspace(1) %v60, align 16
  %v62 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 848
  %v63 = load <8 x i64>, ptr addrspace(1) %v62, align 16
  %v64 = getelementptr [1 x i8], ptr addrspace(1) %in, i32 1808
  %v65 = load <8 x i64>, ptr addrspace(1) %v64, align 16
  %v66 = getelementptr inbounds [1 x i8], ptr addrspace(1) %in, i32 6880
  %v67 = load volatile <8 x i64>, ptr addrspace(1) %v66, align 16
  %v69 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 16
  store <8 x i64> %a1, ptr addrspace(1) %v69, align 16
  %v71 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 96
  store <8 x i64> %v11, ptr addrspace(1) %v71, align 16
  %v72 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 160
  store <8 x i64> %v14, ptr addrspace(1) %v72, align 16
  %v77 = mul i32 0, 33
  %v78 = add i32 %v77, %v30
  %v80 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 496
  store <8 x i64> %v38, ptr addrspace(1) %v80, align 16
  %v81 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 560
  store <8 x i64> %v40, ptr addrspace(1) %v81, align 16
  %v82 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 624
  store i32 %v43, ptr addrspace(1) %v82, align 4
  %v83 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 640
  store <8 x i64> %v45, ptr addrspace(1) %v83, align 16
  %v87 = mul i32 %v78, 33
  %v88 = add i32 %v87, %v55
  %v89 = mul i32 %v88, 33
  %v90 = add i32 %v89, %v58
  %v91 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 784
  store <8 x i64> %v61, ptr addrspace(1) %v91, align 16
  %v92 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 848
  store <8 x i64> %v63, ptr addrspace(1) %v92, align 16
  %v93 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 912
  store <8 x i64> %v65, ptr addrspace(1) %v93, align 16
  %v94 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 976
  store <8 x i64> %v67, ptr addrspace(1) %v94, align 16
  br label %b1

b1:
  %v98 = phi <8 x i64> [ %a1, %b0 ], [ %v63, %b2 ]
  %v97 = phi i32 [ 0, %b0 ], [ %v152, %b2 ]
  %v95 = phi i32 [ %v90, %b0 ], [ %v150, %b2 ]
  %v101 = getelementptr inbounds [1 x i8], ptr addrspace(1) @table1, i32 12
  %v102 = load <8 x i64>, ptr addrspace(1) %v101, align 4
  %v103 = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
  %v104 = getelementptr inbounds [1 x i8], ptr addrspace(4) %v103, i32 48
  %v105 = load <8 x i64>, ptr addrspace(4) %v104, align 16
  %v108 = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 48, i32 822243328)
  %v109 = mul i32 15, 2
  %v110 = add i32 %v109, 0
  %v111 = call i16 @llvm.amdgcn.raw.ptr.buffer.load.i16(ptr addrspace(8) %v108, i32 %v110, i32 0, i32 0)
  %v115 = zext i16 %v111 to i64
  %v116 = and i64 %v115, 3
  %v117 = add nsw i64 %v116, -20000
  %v118 = getelementptr [16 x i8], ptr addrspace(1) %v6, i64 %v117
  %v119 = getelementptr [1 x i8], ptr addrspace(1) %v118, i32 320000
  %v120 = getelementptr inbounds [1 x i8], ptr addrspace(1) %v119, i32 8
  %v121 = load i32, ptr addrspace(1) %v120, align 8
  %v122 = getelementptr inbounds [1 x i8], ptr addrspace(1) %v119, i32 4
  %v123 = load i32, ptr addrspace(1) %v122, align 4
  %v125 = getelementptr inbounds [1 x i8], ptr addrspace(1) %v119, i32 12
  %v126 = load i32, ptr addrspace(1) %v125, align 4
  %v129 = getelementptr inbounds [1 x i8], ptr addrspace(4) @table4, i32 12
  %v130 = load i32, ptr addrspace(4) %v129, align 4
  %v131 = bitcast i32 %v126 to float
  %v132 = fneg float %v131
  %v133 = bitcast i32 %v130 to float
  %v134 = call float @llvm.fabs.f32(float %v133)
  %v135 = fmul float %v134, %v132
  %v136 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 1040
  store <8 x i64> %v98, ptr addrspace(1) %v136, align 16
  %v141 = mul i32 %v95, 33
  %v142 = add i32 %v141, %v121
  %v143 = mul i32 %v142, 33
  %v144 = add i32 %v143, %v123
  %v146 = fcmp uno float %v135, %v135
  %v147 = select i1 %v146, float 3.000000e+00, float %v135
  %v148 = bitcast float %v147 to i32
  %v149 = mul i32 %v144, 33
  %v150 = add i32 %v149, %v148
  %v151 = icmp ne i32 %v130, %v32
  br i1 %v151, label %b3, label %b2

b2:
  %v152 = add nuw nsw i32 %v97, 1
  br label %b1

b3:
  %v177 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 1552
  store <8 x i64> %v45, ptr addrspace(1) %v177, align 16
  %v178 = mul i32 %v150, 33
  %v179 = add i32 %v178, %v97
  %v180 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 1616
  store <8 x i64> %v102, ptr addrspace(1) %v180, align 16
  %v181 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 1680
  store <8 x i64> %v40, ptr addrspace(1) %v181, align 16
  %v182 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 1744
  store <8 x i64> %v105, ptr addrspace(1) %v182, align 16
  %v185 = mul i32 %v179, 33
  %v186 = add i32 %v185, %v1
  %v187 = mul i32 %v186, 33
  %v188 = add i32 %v187, %v43
  %v198 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 240
  store <8 x i64> %v11, ptr addrspace(1) %v198, align 16
  %v199 = getelementptr [1 x i8], ptr addrspace(1) %out, i32 304
  store i32 %v188, ptr addrspace(1) %v199, align 4
  ret void
}

