; Each lane keeps 128 running sums, but the kernel asks for 16 waves per SIMD, which leaves it 96 VGPRs on gfx1100.
define amdgpu_kernel void @sums(ptr addrspace(1) %rows, ptr addrspace(1) %out, i32 %count) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

loop:
  %row = phi i32 [ %lane, %entry ], [ %next, %loop ]
  %sums = phi <128 x i32> [ zeroinitializer, %entry ], [ %added, %loop ]
  %from = getelementptr <128 x i32>, ptr addrspace(1) %rows, i32 %row
  %values = load <128 x i32>, ptr addrspace(1) %from, align 16
  %added = add <128 x i32> %sums, %values
  %next = add i32 %row, 256
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %done

done:
  %to = getelementptr <128 x i32>, ptr addrspace(1) %out, i32 %lane
  store <128 x i32> %added, ptr addrspace(1) %to, align 16
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="16" }
