; RUN: wavec-opt -verify-each -mcpu=gfx942 -passes=sink %s | FileCheck %s

; The widened value moves, and its chain with it. The sum would keep two values alive in place of one.
; CHECK-LABEL: @branch(
; CHECK: %sum = add
; CHECK-NEXT: br i1
; CHECK: use:
; CHECK-NEXT: %wide = zext
; CHECK-NEXT: %scaled = mul
define void @branch(ptr addrspace(1) %p, i1 %c) {
  %a = load volatile i32, ptr addrspace(1) %p
  %b = load volatile i32, ptr addrspace(1) %p
  %d = load volatile i32, ptr addrspace(1) %p
  %wide = zext i32 %d to i64
  %scaled = mul i64 %wide, 12
  %sum = add i32 %a, %b
  br i1 %c, label %use, label %end
use:
  store volatile i64 %scaled, ptr addrspace(1) %p
  store volatile i32 %sum, ptr addrspace(1) %p
  br label %end
end:
  ret void
}

; CHECK-LABEL: @loop(
; CHECK-NEXT: entry:
; CHECK-NEXT: %square = mul
define void @loop(ptr addrspace(1) %p, i32 %x) {
entry:
  %square = mul i32 %x, %x
  br label %body
body:
  store volatile i32 %square, ptr addrspace(1) %p
  %again = load volatile i1, ptr addrspace(1) %p
  br i1 %again, label %body, label %end
end:
  ret void
}

; Lane 5 must compute the value even if it skips the branch.
; CHECK-LABEL: @other_lane(
; CHECK-NEXT: %next = add
define void @other_lane(ptr addrspace(1) %p, i32 %x, i1 %c) {
  %next = add i32 %x, 1
  br i1 %c, label %use, label %end
use:
  %fifth = call i32 @llvm.amdgcn.readlane.i32(i32 %next, i32 5)
  store i32 %fifth, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
