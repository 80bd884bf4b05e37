; RUN: wavec-opt -passes='module(require<profile-summary>,function(codegenprepare,verify<domtree>)),verify' %s | FileCheck %s
; RUN: wavec-opt -codegenprepare %s -o %t.bc && FileCheck %s < %t.bc
; RUN: not wavec-opt -passes='amdgpu-attributor<closed-word>' %s 2>&1 | FileCheck --check-prefix=PARAMETER %s
; RUN: not wavec-opt -passes='function(amdgpu-attributor)' %s 2>&1 | FileCheck --check-prefix=LEVEL %s
; RUN: not wavec-opt -passes='function(codegenprepare' %s 2>&1 | FileCheck --check-prefix=OPEN %s

; CHECK: use:
; CHECK-NEXT: fneg
; PARAMETER: unknown parameter 'closed-word' of 'amdgpu-attributor'; the nearest known are closed-world
; LEVEL: 'amdgpu-attributor' works on the whole module
; OPEN: lacks a ')'

define float @f(float %x, i1 %c) {
  %n = fneg float %x
  br i1 %c, label %use, label %other
use:
  %r = fmul float %n, %x
  ret float %r
other:
  ret float %x
}
