; RUN: wavec-opt -S -passes=simplifycfg %s | FileCheck %s

; CHECK-LABEL: @cheap(
; CHECK-NEXT: %sum = add i32 %x, 1
; CHECK-NEXT: [[RESULT:%[0-9]+]] = select i1 %c, i32 %x, i32 %sum
; CHECK-NEXT: ret i32 [[RESULT]]
define i32 @cheap(i1 %c, i32 %x) {
  br i1 %c, label %join, label %arm
arm:
  %sum = add i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %x, %0 ], [ %sum, %arm ]
  ret i32 %r
}

; CHECK-LABEL: @load_may_fault(
; CHECK-NEXT: br i1 %c
define i32 @load_may_fault(i1 %c, ptr %p) {
  br i1 %c, label %arm, label %join
arm:
  %x = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ 0, %0 ], [ %x, %arm ]
  ret i32 %r
}
