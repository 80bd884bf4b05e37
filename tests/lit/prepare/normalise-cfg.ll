; RUN: wavec-opt -S -passes=normalise-cfg %s | FileCheck %s

declare void @work(i32)

; CHECK-LABEL: @switch_ranges(
; CHECK: [[OFFSET:%[0-9]+]] = sub i32 %x, 3
; CHECK-NEXT: icmp ule i32 [[OFFSET]], 2
; CHECK-NOT: switch
; CHECK: icmp eq i32 %x, 9
; CHECK-NOT: icmp
; CHECK: ret void
define void @switch_ranges(i32 %x) {
  switch i32 %x, label %done [ i32 4, label %low  i32 9, label %high  i32 3, label %low  i32 5, label %low ]
low:
  call void @work(i32 0)
  br label %done
high:
  call void @work(i32 1)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @branches_that_cannot_be_taken(
; CHECK-NEXT: call void @work(i32 1)
; CHECK-NEXT: ret void
define void @branches_that_cannot_be_taken(i1 %c) {
  br i1 false, label %never, label %next
never:
  br label %next
next:
  %x = phi i32 [ 0, %never ], [ 1, %0 ]
  br i1 %c, label %impossible, label %last
impossible:
  unreachable
last:
  call void @work(i32 %x)
  ret void
}

; CHECK-LABEL: @one_exit(
; CHECK-NOT: ret
; CHECK-NOT: unreachable
; CHECK: [[RESULT:%[0-9]+]] = phi i32 [ poison, %fail ], [ 7, %pass ]
; CHECK-NEXT: ret i32 [[RESULT]]
define i32 @one_exit(i1 %c) {
  br i1 %c, label %fail, label %pass
fail:
  call void @llvm.trap()
  unreachable
pass:
  call void @work(i32 0)
  ret i32 7
}

; CHECK-LABEL: @preheader_and_one_latch(
; CHECK: br i1 %c, label %[[PREHEADER:[0-9]+]], label %done
; CHECK: %i = phi i32 [ 0, %[[PREHEADER]] ], [ [[NEXT:%[0-9]+]], %[[LATCH:[0-9]+]] ]
; CHECK: {{^}}[[LATCH]]:
; CHECK-NEXT: [[NEXT]] = phi i32
; CHECK-NEXT: br label %loop
define void @preheader_and_one_latch(i1 %c, i1 %d) {
  br i1 %c, label %loop, label %done
loop:
  %i = phi i32 [ 0, %0 ], [ 1, %loop ], [ 2, %more ]
  call void @work(i32 %i)
  br i1 %d, label %loop, label %more
more:
  br i1 %c, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @latch_outside_the_inner_loop(
; CHECK: br i1 %d, label %inner, label %[[LATCH:[0-9]+]]
; CHECK: {{^}}[[LATCH]]:
; CHECK-NEXT: br label %outer
define void @latch_outside_the_inner_loop(i1 %d) {
  br label %outer
outer:
  call void @work(i32 0)
  br label %inner
inner:
  call void @work(i32 1)
  br i1 %d, label %inner, label %outer
}

; The entries' phis move to the new header, and keep their values on the edges that they had.
; CHECK-LABEL: @irreducible(
; CHECK: [[FIRST:%[0-9]+]] = select i1 %c, i32 {{[01]}}, i32 {{[01]}}
; CHECK-DAG: %x = phi i32 [ 1, %0 ]
; CHECK-DAG: %y = phi i32 [ 2, %0 ]
; CHECK: [[SELECTOR:%[0-9]+]] = phi i32 [ [[FIRST]], %0 ]
; CHECK-NEXT: icmp ult i32 [[SELECTOR]], 1
define void @irreducible(i1 %c, i1 %d) {
  br i1 %c, label %left, label %right
left:
  %x = phi i32 [ 1, %0 ], [ %y, %right ]
  call void @work(i32 %x)
  br label %right
right:
  %y = phi i32 [ 2, %0 ], [ %x, %left ]
  br i1 %d, label %left, label %done
done:
  ret void
}

; CHECK-LABEL: @asm_goto(
; CHECK-NEXT: call void asm "", "r"(i32 %x)
; CHECK-NEXT: ret i32 1
define i32 @asm_goto(i32 %x) {
  callbr void asm "", "r,!i"(i32 %x) to label %next [label %other]
next:
  ret i32 1
other:
  ret i32 2
}
