; Counts bytes: each work-group of 256 fills a table in LDS, then adds it to the 256 global counts.
target triple = "amdgcn-amd-amdhsa"

@table = internal addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @histogram(ptr addrspace(1) %bytes, ptr addrspace(1) %counts) !reqd_work_group_size !0 {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @table, i32 %item
  store i32 0, ptr addrspace(3) %own
  call void @barrier()

  %byte.at = getelementptr [256 x i8], ptr addrspace(1) %bytes, i32 %group, i32 %item
  %byte = load i8, ptr addrspace(1) %byte.at
  %bin = zext i8 %byte to i32
  %bin.at = getelementptr i32, ptr addrspace(3) @table, i32 %bin
  atomicrmw add ptr addrspace(3) %bin.at, i32 1 syncscope("workgroup") monotonic
  call void @barrier()

  %count = load i32, ptr addrspace(3) %own
  %count.at = getelementptr i32, ptr addrspace(1) %counts, i32 %item
  atomicrmw add ptr addrspace(1) %count.at, i32 %count syncscope("agent") monotonic
  ret void
}

define internal void @barrier() alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

!0 = !{i32 256, i32 1, i32 1}
