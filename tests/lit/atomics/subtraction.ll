; RUN: wavec-opt -verify-each -mcpu=gfx1100 -passes=atomic-expand %s | FileCheck %s

; Host memory cannot subtract, but it can add.
; CHECK: %1 = sub i64 0, %v
; CHECK-NEXT: %2 = atomicrmw add ptr addrspace(1) %p, i64 %1 seq_cst
; CHECK-NEXT: ret i64 %2
define i64 @system_scope(ptr addrspace(1) %p, i64 %v) {
  %old = atomicrmw sub ptr addrspace(1) %p, i64 %v seq_cst
  ret i64 %old
}
