; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-attributor %s | FileCheck %s

@first = addrspace(1) global i32 0
@second = addrspace(1) global i32 0

; CHECK-LABEL: @both_global(
; CHECK-NEXT: %1 = addrspacecast ptr %p to ptr addrspace(1)
; CHECK-NEXT: store i32 1, ptr addrspace(1) %1
; CHECK-NEXT: store volatile i32 2, ptr %p, align 4, !noalias.addrspace !0
define internal void @both_global(ptr %p) {
  store i32 1, ptr %p
  store volatile i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @mixed(
; CHECK: store i32 3, ptr %p, align 4, !noalias.addrspace !1
define void @mixed(ptr addrspace(3) %lds, i1 %c) {
  call void @both_global(ptr addrspacecast (ptr addrspace(1) @first to ptr))
  call void @both_global(ptr addrspacecast (ptr addrspace(1) @second to ptr))
  %flat = addrspacecast ptr addrspace(3) %lds to ptr
  %p = select i1 %c, ptr %flat, ptr addrspacecast (ptr addrspace(1) @first to ptr)
  store i32 3, ptr %p
  ret void
}

; CHECK-LABEL: @resource(
; CHECK: call align 16 ptr addrspace(7)
; CHECK-NEXT: load i32, ptr addrspace(7) %fat, align 16
define i32 @resource(ptr addrspace(1) align 16 %p) {
  %fat = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %p, i16 0, i64 64, i32 0)
  %v = load i32, ptr addrspace(7) %fat
  ret i32 %v
}

; An access that may not run promises nothing about the argument.
; CHECK-LABEL: @guarded(ptr addrspace(1) %p, i1 %c)
define void @guarded(ptr addrspace(1) %p, i1 %c) {
  %fat = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %p, i16 0, i64 64, i32 0)
  br i1 %c, label %write, label %end
write:
  store i32 0, ptr addrspace(7) %fat, align 16
  br label %end
end:
  ret void
}

; CHECK: !0 = !{i32 2, i32 10}
; CHECK: !1 = !{i32 2, i32 3, i32 4, i32 10}
