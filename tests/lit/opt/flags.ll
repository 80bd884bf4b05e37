; RUN: wavec-opt --mtriple amdgcn-amd-amdhsa -mcpu=fiji -mattr=-flat-for-global -mattr=+trap-handler < %s | FileCheck %s
; RUN: not wavec-opt -mcpus=fiji %s 2>&1 | FileCheck --check-prefix=FLAG %s
; RUN: not wavec-opt -passes='function(codegenprepar)' %s 2>&1 | FileCheck --check-prefix=PASS %s

; CHECK: target triple = "amdgcn-amd-amdhsa"
; CHECK: define void @plain() #0
; CHECK: define void @own() #1
; CHECK: #0 = { "target-cpu"="fiji" "target-features"="-flat-for-global,+trap-handler" }
; CHECK: #1 = { "target-cpu"="gfx900" "target-features"="+xnack,-flat-for-global,+trap-handler" }
; FLAG: error: unknown flag '-mcpus=fiji'; the nearest known are -mcpu
; PASS: error: unknown pass 'codegenprepar'; the nearest known are codegenprepare

define void @plain() {
  ret void
}

define void @own() "target-cpu"="gfx900" "target-features"="+xnack" {
  ret void
}
