; {"target": "gfx600", "wave": 64, "opt_level": 1, "atomic_strategy": "none", "groups": 1, "threads": 64}
; A spilled phi that starts undefined keeps its slot from the top of its loop.
define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %sums, i32 %a0, <2 x i64> %a1) #0 {
b0:
  %v63 = select i1 false, i1 false, i1 true
  br i1 %v63, label %b1, label %b2

b1:                                               ; preds = %b2, %b0
  %v82 = phi i32 [ 0, %b0 ], [ %v159, %b2 ]
  %v81 = phi <2 x i64> [ zeroinitializer, %b0 ], [ %v148, %b2 ]
  %v80 = phi <2 x i16> [ zeroinitializer, %b0 ], [ %v143, %b2 ]
  %v78 = phi i32 [ 0, %b0 ], [ %v149, %b2 ]
  %v77 = phi <2 x i64> [ undef, %b0 ], [ %v148, %b2 ]
  %v73 = phi i32 [ undef, %b0 ], [ %v144, %b2 ]
  %v72 = phi <2 x i16> [ undef, %b0 ], [ %v143, %b2 ]
  %v70 = phi i32 [ undef, %b0 ], [ %v141, %b2 ]
  %v68 = phi <2 x i16> [ undef, %b0 ], [ zeroinitializer, %b2 ]
  %v67 = phi <2 x i16> [ undef, %b0 ], [ zeroinitializer, %b2 ]
  %v93 = icmp ne i32 %v78, 0
  %v101 = select i1 %v93, i32 %v73, i32 1
  store <2 x i64> %v81, ptr addrspace(1) %outs, align 16
  %v112 = bitcast <2 x i16> %v80 to i32
  %v114 = add i32 %v82, %v112
  store <2 x i16> %v67, ptr addrspace(1) %outs, align 4
  %v117 = bitcast <2 x i16> %v68 to i32
  %v119 = add i32 %v114, %v117
  store i32 %v101, ptr addrspace(1) %outs, align 4
  %v134 = icmp ne i32 0, 0
  br i1 %v134, label %b2, label %b3

b2:                                               ; preds = %b1, %b0
  %v149 = phi i32 [ 0, %b0 ], [ %v78, %b1 ]
  %v148 = phi <2 x i64> [ undef, %b0 ], [ %v77, %b1 ]
  %v144 = phi i32 [ undef, %b0 ], [ %v73, %b1 ]
  %v143 = phi <2 x i16> [ undef, %b0 ], [ %v72, %b1 ]
  %v141 = phi i32 [ undef, %b0 ], [ %v70, %b1 ]
  %v154 = icmp ne i32 %v149, 0
  %v159 = select i1 %v154, i32 %v141, i32 1
  br label %b1

b3:                                               ; preds = %b1
  store i32 %v119, ptr addrspace(1) %outs, align 4
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "amdgpu-num-sgpr"="32" }
