; y[i] = a * x[i] + y[i] for i < n, in work-groups of 256.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saxpy(ptr addrspace(1) %x, ptr addrspace(1) %y, float %a, i32 %n) !reqd_work_group_size !0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %done

body:
  %index = zext i32 %i to i64
  %x.at = getelementptr float, ptr addrspace(1) %x, i64 %index
  %y.at = getelementptr float, ptr addrspace(1) %y, i64 %index
  %x.i = load float, ptr addrspace(1) %x.at
  %y.i = load float, ptr addrspace(1) %y.at
  %result = call float @llvm.fma.f32(float %a, float %x.i, float %y.i)
  store float %result, ptr addrspace(1) %y.at
  br label %done

done:
  ret void
}

!0 = !{i32 256, i32 1, i32 1}
