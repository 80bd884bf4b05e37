; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -codegenprepare -amdgpu-sink-vector-operands %s | FileCheck %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -codegenprepare %s | FileCheck --check-prefix=OFF %s

; CHECK-LABEL: @chain(
; CHECK-NEXT: br i1
; CHECK: use:
; CHECK-NEXT: add <4 x i16>
; CHECK-NEXT: shufflevector
; CHECK-NEXT: extractelement
; CHECK-NEXT: mul i16
; OFF: use:
; OFF-NEXT: mul i16
define i16 @chain(<4 x i16> %v, i1 %c) {
  %sum = add <4 x i16> %v, %v
  %reversed = shufflevector <4 x i16> %sum, <4 x i16> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %one = extractelement <4 x i16> %reversed, i32 1
  br i1 %c, label %use, label %other
use:
  %r = mul i16 %one, 3
  ret i16 %r
other:
  ret i16 0
}

; Naming registers anew is free. The sum and the swap of halves are work, and stay out of the loop.
; CHECK-LABEL: @loop(
; CHECK-NEXT: entry:
; CHECK-NEXT: %sum = add
; CHECK-NEXT: %swapped = shufflevector
; CHECK: body:
; CHECK-NEXT: extractelement <2 x i32> %sum
; CHECK-NEXT: insertelement
; CHECK-NEXT: shufflevector <2 x i32>
; CHECK-NEXT: store volatile <2 x i32>
; CHECK-NEXT: store volatile <2 x i16> %swapped
define void @loop(<2 x i32> %v, <2 x i16> %halves, ptr addrspace(1) %p) {
entry:
  %sum = add <2 x i32> %v, %v
  %x = extractelement <2 x i32> %sum, i32 1
  %first = insertelement <2 x i32> poison, i32 %x, i32 0
  %splat = shufflevector <2 x i32> %first, <2 x i32> poison, <2 x i32> zeroinitializer
  %swapped = shufflevector <2 x i16> %halves, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
  br label %body
body:
  store volatile <2 x i32> %splat, ptr addrspace(1) %p
  store volatile <2 x i16> %swapped, ptr addrspace(1) %p
  br label %body
}
