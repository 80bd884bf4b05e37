; {"target": "gfx906", "wave": 64, "opt_level": 3, "atomic_strategy": "dpp", "groups": 1, "threads": 71}
define internal <2 x double> @f0(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %a0, ptr %a1, i32 %a2, <2 x double> %a3, i32 %a4, <2 x double> %a5) {
b0:
  %v1 = load i32, ptr addrspace(1) %in, align 4
  %v2 = icmp eq i32 %v1, -831227598
  %v45 = insertelement <2 x i1> poison, i1 %v2, i32 0
  %v47 = zext <2 x i1> %v45 to <2 x i64>
  %v50 = sext <2 x i1> poison to <2 x i64>
  %v51 = call { <2 x i64>, <2 x i1> } @llvm.umul.with.overflow.v2i64(<2 x i64> %v47, <2 x i64> %v50)
  %v52 = extractvalue { <2 x i64>, <2 x i1> } %v51, 1
  %v54 = sext <2 x i1> %v52 to <2 x i64>
  store <2 x i64> %v54, ptr addrspace(1) %out, align 16
  ret <2 x double> zeroinitializer
}

define amdgpu_kernel void @k(ptr addrspace(1) noalias %outs, ptr addrspace(1) noalias %work, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %sums, i32 %a0, i32 %a1, i32 %a2, i32 %a3) {
b0:
  %v48 = select i1 false, ptr @f0, ptr @f0
  %v49 = addrspacecast ptr addrspace(1) %work to ptr
  %v50 = call <2 x double> %v48(ptr addrspace(1) %outs, ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %work, ptr %v49, i32 0, <2 x double> zeroinitializer, i32 0, <2 x double> <double 2.550000e+02, double 0x7FF0000000000000>)
  ret void
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { <2 x i64>, <2 x i1> } @llvm.umul.with.overflow.v2i64(<2 x i64>, <2 x i64>) #0

attributes #0 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
