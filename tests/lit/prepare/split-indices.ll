; RUN: wavec-opt -S -passes=split-indices %s | FileCheck %s

; CHECK-LABEL: @constant_comes_last(
; CHECK: [[ROW:%[0-9]+]] = getelementptr [4 x i8], ptr addrspace(1) %p, i32 %a
; CHECK-NEXT: [[CELL:%[0-9]+]] = getelementptr [4 x i8], ptr addrspace(1) [[ROW]], i32 %b
; CHECK-NEXT: getelementptr i8, ptr addrspace(1) [[CELL]], i64 12
define ptr addrspace(1) @constant_comes_last(ptr addrspace(1) %p, i32 %a, i32 %b) {
  %inner = add nsw i32 %a, 3
  %index = add nsw i32 %inner, %b
  %r = getelementptr i32, ptr addrspace(1) %p, i32 %index
  ret ptr addrspace(1) %r
}

; CHECK-LABEL: @may_wrap(
; CHECK: getelementptr {{.*}}, ptr addrspace(1) %p, i32 %index
; CHECK-NEXT: ret
define ptr addrspace(1) @may_wrap(ptr addrspace(1) %p, i32 %a) {
  %index = add i32 %a, 3
  %r = getelementptr i32, ptr addrspace(1) %p, i32 %index
  ret ptr addrspace(1) %r
}

; CHECK-LABEL: @too_small_to_wrap(
; CHECK: mul nuw nsw i32 %tid, 32
; CHECK: getelementptr i8, {{.*}}, i64 12
define ptr addrspace(1) @too_small_to_wrap(ptr addrspace(1) %p) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = shl i32 %tid, 3
  %index = add i32 %row, 3
  %r = getelementptr i32, ptr addrspace(1) %p, i32 %index
  ret ptr addrspace(1) %r
}
