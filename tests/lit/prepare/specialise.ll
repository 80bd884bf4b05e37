; RUN: wavec-opt -S -mcpu=gfx942 -passes=fold %s | FileCheck %s --check-prefix=FOLD
; RUN: wavec-llc -O0 -mcpu=gfx942 -verify-machineinstrs %s -o - | FileCheck %s
; RUN: wavec-llc -O3 -mcpu=gfx942 -verify-machineinstrs %s -o - | FileCheck %s

@isa = internal addrspace(4) constant i32 9402
@table = addrspace(4) constant { i8, [2 x float], [3 x i8], [2 x i64] } { i8 1, [2 x float] [float 2.0, float 3.0], [3 x i8] c"abc", [2 x i64] zeroinitializer }
@weak = weak addrspace(4) constant i32 1
@from_host = addrspace(4) externally_initialized constant i32 1
@variable = addrspace(1) global i32 1

define internal i32 @for_rdna(i32 %x) noinline {
  %y = call i32 @llvm.amdgcn.permlanex16.i32(i32 %x, i32 %x, i32 0, i32 0, i1 false, i1 true)
  ret i32 %y
}

; As in a debug build with the device libraries: neither test lets gfx942 reach an instruction that it lacks.
; CHECK-NOT: for_rdna
; CHECK-LABEL: library:
; CHECK: 0x4d2
define i32 @library(i32 %x) {
  %version = load i32, ptr addrspace(4) @isa
  %old = icmp ult i32 %version, 10000
  br i1 %old, label %gcn, label %rdna
gcn:
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %wide = icmp eq i32 %lanes, 64
  br i1 %wide, label %done, label %rdna
rdna:
  %y = call i32 @for_rdna(i32 %x)
  br label %done
done:
  %result = phi i32 [ 1234, %gcn ], [ %y, %rdna ]
  ret i32 %result
}

; FOLD-LABEL: @known(
; FOLD-NOT: load
; FOLD: call void @use(float 3.000000e+00, i8 99, i32 0)
define void @known() {
  %flat = addrspacecast ptr addrspace(4) @table to ptr
  %second = getelementptr float, ptr %flat, i32 2
  %a = load float, ptr %second
  %b = load i8, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i32 14)
  %c = load i32, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i32 28)
  call void @use(float %a, i8 %b, i32 %c)
  ret void
}

; FOLD-LABEL: @unknown(
; FOLD: %a = load
; FOLD: %b = load
; FOLD: %c = load
; FOLD: %d = load
; FOLD: %e = load
; FOLD: %straddles = load
; FOLD: %other_type = load
define void @unknown(i32 %i) {
  %a = load i32, ptr addrspace(4) @weak
  %b = load i32, ptr addrspace(4) @from_host
  %c = load i32, ptr addrspace(1) @variable
  %d = load volatile i32, ptr addrspace(4) @isa
  %at = getelementptr i8, ptr addrspace(4) @table, i32 %i
  %e = load i8, ptr addrspace(4) %at
  %straddles = load i32, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i32 14), align 2
  %other_type = load float, ptr addrspace(4) @isa
  call void @use(float %other_type, i8 %e, i32 %a)
  call void @use(float 0.0, i8 0, i32 %b)
  call void @use(float 0.0, i8 0, i32 %c)
  call void @use(float 0.0, i8 0, i32 %straddles)
  ret void
}

declare void @use(float, i8, i32)
