; RUN: wavec-opt -S -mcpu=gfx942 -passes=prepare %s | FileCheck %s

; The array is too large for a vector, but after unrolling all its indices are constant.
; CHECK-LABEL: @unrolled(
; CHECK-NOT: alloca
; CHECK-NOT: br
; CHECK: store i32 121, ptr addrspace(1)
define amdgpu_kernel void @unrolled(ptr %out) {
  %squares = alloca [20 x i32]
  br label %test
test:
  %i = phi i32 [ 0, %0 ], [ %next, %body ]
  %more = icmp ult i32 %i, 20
  br i1 %more, label %body, label %done
body:
  %at = getelementptr i32, ptr %squares, i32 %i
  %square = mul i32 %i, %i
  store i32 %square, ptr %at
  %next = add i32 %i, 1
  br label %test
done:
  %eleventh = getelementptr i32, ptr %squares, i32 11
  %r = load i32, ptr %eleventh
  store i32 %r, ptr %out
  ret void
}

; The test moves to the bottom, and the load of the factor out of the loop.
; CHECK-LABEL: @invariant_load(
; CHECK: icmp ugt i32 %n, 0
; CHECK: %x = load i32
; CHECK: phi i32
; CHECK-NOT: load
; CHECK: store i32 %x
; CHECK-NOT: load
; CHECK: store i32 %x
; CHECK-NOT: br
; CHECK: %more = icmp ult i32 %next, %n
define amdgpu_kernel void @invariant_load(ptr noalias %out, ptr noalias %factor, i32 %n) {
  %counter = alloca i32
  store i32 0, ptr %counter
  br label %test
test:
  %i = load i32, ptr %counter
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %x = load i32, ptr %factor
  %at = getelementptr [2 x i32], ptr %out, i32 %i
  store i32 %x, ptr %at
  %again = load i32, ptr %at
  %beside = getelementptr i32, ptr %at, i32 1
  store i32 %again, ptr %beside
  %next = add i32 %i, 1
  store i32 %next, ptr %counter
  br label %test
done:
  ret void
}

; CHECK-LABEL: @fence_keeps_loads_apart(
; CHECK: load i32
; CHECK-NEXT: fence
; CHECK-NEXT: load i32
define i32 @fence_keeps_loads_apart(ptr addrspace(3) %p) {
  %unused = alloca i32
  %a = load i32, ptr addrspace(3) %p
  fence syncscope("workgroup") acquire
  %b = load i32, ptr addrspace(3) %p
  %r = sub i32 %a, %b
  ret i32 %r
}
