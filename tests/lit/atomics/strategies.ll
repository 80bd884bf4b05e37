; RUN: wavec-opt -verify-each -mtriple=amdgcn-- -mcpu=gfx942 -passes=amdgpu-atomic-optimizer %s | FileCheck --check-prefixes=CHECK,LOOP %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-- -mcpu=gfx942 -passes='amdgpu-atomic-optimizer<strategy=dpp>' %s | FileCheck --check-prefixes=CHECK,ROWS %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-- -mcpu=gfx1100 -mattr=+wavefrontsize64 -passes=amdgpu-atomic-optimizer -amdgpu-atomic-optimizer-strategy=DPP %s | FileCheck --check-prefixes=CHECK,PERMLANE %s

; CHECK-LABEL: @uniform_value(
; CHECK: llvm.ctpop.i64
; CHECK: [[TOTAL:%[0-9]+]] = mul i32 %v,
; CHECK: atomicrmw sub ptr addrspace(3) %p, i32 [[TOTAL]]
; CHECK: [[OLD:%[0-9]+]] = call i32 @llvm.amdgcn.readfirstlane.i32
; CHECK-NEXT: [[BELOW:%[0-9]+]] = mul i32 %v,
; CHECK-NEXT: sub i32 [[OLD]], [[BELOW]]
define i32 @uniform_value(ptr addrspace(3) inreg %p, i32 inreg %v) {
  %old = atomicrmw sub ptr addrspace(3) %p, i32 %v monotonic
  ret i32 %old
}

; CHECK-LABEL: @buffer(
; ROWS: set.inactive.i32(i32 %v, i32 -1)
; ROWS: i32 322, i32 10
; ROWS: i32 323, i32 12
; PERMLANE: permlanex16
; PERMLANE: permlane64
; CHECK: buffer.atomic.umin.i32(i32 %{{[0-9]+}},
; LOOP: ComputeLoop:
; LOOP: readlane.i32(i32 %v,
define void @buffer(ptr addrspace(8) inreg %p, i32 %v) {
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.umin.i32(i32 %v, ptr addrspace(8) %p, i32 0, i32 0, i32 0)
  ret void
}

; CHECK-LABEL: @divergent_address(
; CHECK-NEXT: %old = atomicrmw
define void @divergent_address(ptr addrspace(1) %p) {
  %old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
  ret void
}

; Only live lanes count, the arithmetic stays strict, and subtraction scans with addition.
; CHECK-LABEL: @pixel(
; CHECK-NEXT: [[LIVE:%[0-9]+]] = call i1 @llvm.amdgcn.ps.live()
; CHECK-NEXT: br i1 [[LIVE]]
; ROWS: constrained.fadd.f64
; CHECK: atomicrmw fsub
; CHECK: constrained.fsub.f64
; LOOP: constrained.fadd.f64
define amdgpu_ps double @pixel(ptr addrspace(1) inreg %p, double %v) strictfp {
  %old = atomicrmw fsub ptr addrspace(1) %p, double %v monotonic
  ret double %old
}
