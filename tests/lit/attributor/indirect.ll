; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -passes=amdgpu-attributor %s | FileCheck --check-prefixes=CHECK,OPEN %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -passes='amdgpu-attributor<closed-world>' %s | FileCheck --check-prefixes=CHECK,CLOSED %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -passes=amdgpu-attributor -amdgpu-indirect-call-specialization-threshold=1 %s | FileCheck --check-prefix=LISTED %s

define i32 @one() {
  ret i32 1
}

define i32 @two() {
  ret i32 2
}

; CHECK-LABEL: define internal i32 @apply(
; CHECK-NEXT: %r = call i32 @one()
define internal i32 @apply(ptr %f) {
  %r = call i32 %f()
  ret i32 %r
}

; CHECK-LABEL: define i32 @choose(
; CHECK: icmp eq ptr %f, @two
; CHECK: call i32 @two()
; CHECK: call i32 @one()
; CHECK: %r.phi = phi i32
; CHECK-NEXT: ret i32 %r.phi
; LISTED: %r = call i32 %f(), !callees !0
; LISTED: !0 = !{ptr @two, ptr @one}
define i32 @choose(i1 %c) {
  %unused = call i32 @apply(ptr @one)
  %f = select i1 %c, ptr @one, ptr @two
  %r = call i32 %f()
  ret i32 %r
}

; CHECK-LABEL: define i32 @given(
; OPEN-NEXT: call i32 %f()
; CLOSED: call i32 @one()
; CLOSED: call i32 @two()
define i32 @given(ptr %f) {
  %r = call i32 %f()
  ret i32 %r
}
