; RUN: wavec-opt -S -passes=infer-address-spaces %s | FileCheck %s

; CHECK-LABEL: @walks_an_argument(
; CHECK: %p = phi ptr addrspace(1)
; CHECK-NEXT: store i32 0, ptr addrspace(1) %p
; CHECK: icmp eq ptr addrspace(1) %next
define amdgpu_kernel void @walks_an_argument(ptr %start, ptr %end) {
  br label %loop
loop:
  %p = phi ptr [ %start, %0 ], [ %next, %loop ]
  store i32 0, ptr %p
  %next = getelementptr i32, ptr %p, i32 1
  %last = icmp eq ptr %next, %end
  br i1 %last, label %done, label %loop
done:
  ret void
}

; CHECK-LABEL: @loaded_from_an_argument(
; CHECK: store ptr %p, ptr addrspace(1)
define amdgpu_kernel void @loaded_from_an_argument(ptr addrspace(4) byref(ptr) %argument) {
  %p = load ptr, ptr addrspace(4) %argument
  store ptr %p, ptr %p
  ret void
}

; CHECK-LABEL: @either_space(
; CHECK: %p = select i1 %c, ptr %shared, ptr %unknown
; CHECK: store i1 true, ptr %p
define void @either_space(i1 %c, ptr addrspace(3) %lds, ptr %unknown) {
  %shared = addrspacecast ptr addrspace(3) %lds to ptr
  %p = select i1 %c, ptr %shared, ptr %unknown
  %is = call i1 @llvm.amdgcn.is.shared(ptr %shared)
  store i1 %is, ptr %p
  ret void
}
