; {"target": "gfx600", "wave": 64, "opt_level": 3, "atomic_strategy": "none", "groups": 1, "threads": 64}
; The data of a compare-and-swap is wider than its result, which ends the tuple of a store.

define internal i128 @f0(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %a0, ptr addrspace(1) %a1, i32 %a2, i32 %a3, i128 %a4, i128 %a5, i128 %a6, i128 %a7, i32 %a8, i32 %a9, i128 %a10, i32 %a11, i128 %a12, i32 %a13, i32 %a14) {
b0:
  %v11 = load i32, ptr addrspace(1) %a0, align 4
  %v12 = cmpxchg ptr addrspace(1) %a0, i32 %v11, i32 65280 acquire monotonic, align 4
  %v13 = extractvalue { i32, i1 } %v12, 0
  %v14 = extractvalue { i32, i1 } %v12, 1
  %v30 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 128
  store i32 %a13, ptr addrspace(1) %v30, align 4, !tbaa !0
  %v31 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 132
  store i32 %a14, ptr addrspace(1) %v31, align 4, !tbaa !3
  %v32 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 136
  store i32 0, ptr addrspace(1) %v32, align 4, !tbaa !0
  %v38 = getelementptr inbounds [1 x i8], ptr addrspace(1) %out, i32 140
  store i32 %v13, ptr addrspace(1) %v38, align 4, !tbaa !3
  %v76 = fptosi float 0.000000e+00 to i128
  %v79 = zext i1 %v14 to i128
  store i128 %v76, ptr addrspace(1) %out, align 16, !tbaa !3
  store i128 %v79, ptr addrspace(1) %out, align 16, !tbaa !0
  ret i128 0
}

define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, i32 %a1, i32 %a2, i32 %a3) #0 {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v6 = getelementptr [64 x i8], ptr addrspace(1) %work, i32 %v1
  %v30 = call i128 @f0(ptr addrspace(1) %outs, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %v6, ptr addrspace(1) %v6, i32 0, i32 0, i128 0, i128 0, i128 44, i128 0, i32 %a2, i32 65280, i128 -1, i32 0, i128 0, i32 0, i32 -8388608)
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!0 = !{!1, !1, i64 0}
!1 = !{!"char", !2, i64 0}
!2 = !{!"root"}
!3 = !{!4, !4, i64 0}
!4 = !{!"float", !1, i64 0}
