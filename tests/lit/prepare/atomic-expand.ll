; RUN: wavec-opt -S -mcpu=gfx942 -passes=atomic-expand %s | FileCheck --check-prefixes=CHECK,GFX942 %s
; RUN: wavec-opt -S -mcpu=gfx1100 -passes=atomic-expand %s | FileCheck --check-prefixes=CHECK,GFX1100 %s

; CHECK-LABEL: @may_be_host_memory(
; GFX942: atomicrmw fadd
; GFX1100: cmpxchg ptr addrspace(1) %p, i32 {{.*}} syncscope("agent") acq_rel acquire
define void @may_be_host_memory(ptr addrspace(1) %p) {
  atomicrmw fadd ptr addrspace(1) %p, float 1.0 syncscope("agent") acq_rel
  ret void
}

; CHECK-LABEL: @narrow_or_is_widened(
; CHECK: atomicrmw or ptr addrspace(1) {{.*}}, i32
define void @narrow_or_is_widened(ptr addrspace(1) %p) {
  atomicrmw or ptr addrspace(1) %p, i8 1 monotonic, !amdgpu.no.fine.grained.memory !{}
  ret void
}

; CHECK-LABEL: @private(
; CHECK-NEXT: load i32, ptr addrspace(5) %p
; CHECK-NEXT: add i32
; CHECK-NEXT: store i32
define void @private(ptr addrspace(5) %p) {
  atomicrmw add ptr addrspace(5) %p, i32 1 seq_cst
  ret void
}

; CHECK-LABEL: @flat(
; CHECK-NEXT: atomicrmw add ptr %p, i64 1
; CHECK-NEXT: call i1 @llvm.amdgcn.is.private(ptr %p)
define void @flat(ptr %p) {
  atomicrmw add ptr %p, i64 1 monotonic, !noalias.addrspace !{i32 5, i32 6}
  atomicrmw add ptr %p, i64 2 monotonic
  ret void
}
