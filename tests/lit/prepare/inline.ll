; RUN: wavec-opt -S -passes=resolve-aliases,inline,globaldce %s | FileCheck %s

; CHECK-NOT: @unused
; CHECK-NOT: @twice
@unused = internal global i32 0
@other_name = internal alias i32 (i32), ptr @twice

define internal i32 @twice(i32 %x) {
  %r = shl i32 %x, 1
  ret i32 %r
}

; CHECK: define internal i32 @kept(
define internal i32 @kept(i32 %x) noinline {
  ret i32 %x
}

; CHECK: define internal i32 @recursive(
define internal i32 @recursive(i32 %x) alwaysinline {
  %r = call i32 @recursive(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @caller(
; CHECK: shl i32 %x, 1
; CHECK: call i32 @kept(
; CHECK: call i32 @recursive(
define i32 @caller(i32 %x) {
  %a = call i32 @other_name(i32 %x)
  %b = call i32 @kept(i32 %a)
  %c = call i32 @recursive(i32 %b)
  ret i32 %c
}
