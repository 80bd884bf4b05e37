; RUN: wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -passes=amdgpu-attributor %s > %t
; RUN: FileCheck %s < %t
; RUN: wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -passes=amdgpu-attributor -pass-remarks=attributor -disable-output %s 2>&1 | FileCheck --check-prefix=WHY %s

; A need climbs through recursion to the kernel.
; CHECK: define internal void @even(i32 %n) #0
define internal void @even(i32 %n) {
  call void @odd(i32 %n)
  ret void
}

; CHECK: define internal void @odd(i32 %n) #0
define internal void @odd(i32 %n) {
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  call void @even(i32 %y)
  ret void
}

; CHECK: define amdgpu_kernel void @recursive() #0
define amdgpu_kernel void @recursive() {
  call void @even(i32 0)
  ret void
}

; Bytes 96 to 103 are the heap pointer; the offset is split between caller and callee.
define internal i64 @read(ptr addrspace(4) %p) {
  %q = getelementptr i8, ptr addrspace(4) %p, i64 64
  %v = load i64, ptr addrspace(4) %q
  ret i64 %v
}

; CHECK: define amdgpu_kernel void @heap() #2
define amdgpu_kernel void @heap() {
  %p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %q = getelementptr i8, ptr addrspace(4) %p, i64 32
  %v = call i64 @read(ptr addrspace(4) %q)
  ret void
}

; A declaration is taken at its word.
; CHECK: define void @outside() #3
define void @outside() {
  call void @declared()
  ret void
}

declare void @declared() "amdgpu-no-queue-ptr"

; The linker may choose another body.
; CHECK: define weak void @replaceable() #4
define weak void @replaceable() {
  ret void
}

; CHECK: attributes #0 = {{.*}}"amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z"
; CHECK: attributes #2 = {{.*}}"amdgpu-no-flat-scratch-init" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg"
; CHECK: attributes #3 = { "amdgpu-no-queue-ptr" "target-cpu"="gfx900" "uniform-work-group-size"="false" }
; CHECK: attributes #4 = { "target-cpu"="gfx900" "uniform-work-group-size"="false" }

; WHY: remark: @even: needs workitem-id-y for its callee @odd
; WHY: inputs.ll:14:{{[0-9]+}}: remark: @odd: needs workitem-id-y for the call of @llvm.amdgcn.workitem.id.y
; WHY: remark: @heap: needs implicitarg-ptr, heap-ptr for the call of @llvm.amdgcn.implicitarg.ptr
