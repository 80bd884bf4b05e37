; RUN: wavec-opt -verify-each -mtriple=amdgcn-- -mcpu=gfx942 -passes='amdgpu-atomic-optimizer<strategy=auto>' %s | FileCheck --check-prefixes=CHECK,DPP %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-- -mcpu=hawaii -passes='amdgpu-atomic-optimizer<strategy=auto>' %s | FileCheck --check-prefixes=CHECK,LOOP %s

; The atomics of one block elect one lane, once.
; CHECK-LABEL: @global(
; DPP: update.dpp
; LOOP: ComputeLoop:
; CHECK: atomicrmw add
; CHECK-NOT: mbcnt
; CHECK: atomicrmw or
define void @global(ptr addrspace(1) inreg %p, i64 %v) {
  %a = atomicrmw add ptr addrspace(1) %p, i64 %v monotonic
  %b = atomicrmw or ptr addrspace(1) %p, i64 1 monotonic
  ret void
}

; LDS serialises the lanes faster than a 64-bit scan runs.
; CHECK-LABEL: @lds(
; CHECK-NEXT: %old = atomicrmw
define i64 @lds(ptr addrspace(3) inreg %p, i64 %v) {
  %old = atomicrmw add ptr addrspace(3) %p, i64 %v monotonic
  ret i64 %old
}

; CHECK-LABEL: @one_lane(
; CHECK: first:
; CHECK-NEXT: %old = atomicrmw
define void @one_lane(ptr addrspace(1) inreg %p, i32 %v) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %first, label %end
first:
  %old = atomicrmw add ptr addrspace(1) %p, i32 %v monotonic
  br label %end
end:
  ret void
}
