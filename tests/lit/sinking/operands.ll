; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -codegenprepare %s | FileCheck %s

; CHECK-LABEL: @field(
; CHECK-NEXT: br i1
; CHECK: use:
; CHECK-NEXT: %1 = lshr i32 %x, 8
; CHECK-NEXT: and i32 %1, 255
define i32 @field(i32 %x, i1 %c) {
  %high = lshr i32 %x, 8
  br i1 %c, label %use, label %other
use:
  %byte = and i32 %high, 255
  ret i32 %byte
other:
  ret i32 0
}

; Only the cast that keeps every bit is free.
; CHECK-LABEL: @casts(
; CHECK-NEXT: %from_lds = addrspacecast
; CHECK: use:
; CHECK-NEXT: addrspacecast ptr addrspace(1) %global to ptr
define i1 @casts(ptr addrspace(1) %global, ptr addrspace(3) %lds, i1 %c) {
  %from_global = addrspacecast ptr addrspace(1) %global to ptr
  %from_lds = addrspacecast ptr addrspace(3) %lds to ptr
  br i1 %c, label %use, label %other
use:
  %same = icmp eq ptr %from_global, %from_lds
  ret i1 %same
other:
  ret i1 false
}

; CHECK-LABEL: @modifiers(
; CHECK: use:
; CHECK-NEXT: %1 = fneg float %x
; CHECK-NEXT: %2 = call float @llvm.fabs.f32(float %x)
; CHECK-NEXT: fmul float %1, %2
define float @modifiers(float %x, i1 %c) {
  %size = call float @llvm.fabs.f32(float %x)
  %negative = fneg float %x
  br i1 %c, label %use, label %other
use:
  %product = fmul float %negative, %size
  ret float %product
other:
  ret float %x
}

; CHECK-LABEL: @division(
; CHECK: and i64 %1, -4294967296
; CHECK: udiv i32
; CHECK: sdiv i64 %a, %b
; CHECK: phi i64
define i64 @division(i64 %a, i64 %b) {
  %q = sdiv i64 %a, %b
  ret i64 %q
}
