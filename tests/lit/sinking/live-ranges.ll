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

; Only the last load from LDS passes no write. The global load stays, to have time to arrive.
; CHECK-LABEL: @loads(
; CHECK-NEXT: %early = load
; CHECK: %far = load
; CHECK-NEXT: br i1
; CHECK: use:
; CHECK-NEXT: %tile = load
; CHECK-NEXT: %element = extractelement
define void @loads(ptr addrspace(3) %lds, ptr addrspace(1) %p, i1 %c) {
  %early = load <4 x i32>, ptr addrspace(3) %lds
  fence syncscope("workgroup") acquire
  %tile = load <4 x i32>, ptr addrspace(3) %lds
  %element = extractelement <4 x i32> %tile, i32 1
  %far = load <4 x i32>, ptr addrspace(1) %p
  br i1 %c, label %use, label %end
use:
  store volatile <4 x i32> %early, ptr addrspace(1) %p
  store volatile <4 x i32> %far, ptr addrspace(1) %p
  store volatile i32 %element, ptr addrspace(1) %p
  br label %end
end:
  ret void
}

; CHECK-LABEL: @write_on_one_way(
; CHECK-NEXT: %tile = load
define void @write_on_one_way(ptr addrspace(3) %lds, ptr addrspace(1) %p, i1 %c) {
  %tile = load <4 x i32>, ptr addrspace(3) %lds
  br i1 %c, label %write, label %use
write:
  store i32 0, ptr addrspace(3) %lds
  br label %use
use:
  store <4 x i32> %tile, ptr addrspace(1) %p
  ret void
}
