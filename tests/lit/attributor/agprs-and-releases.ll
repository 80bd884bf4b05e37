; RUN: wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -passes=amdgpu-attributor %s | FileCheck --check-prefix=NEW %s
; RUN: wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -passes=amdgpu-attributor --llvm-version=20 %s > %t
; RUN: FileCheck --check-prefix=OLD %s < %t
; RUN: env WAVEC_LLVM_VERSION=20 wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -passes=amdgpu-attributor %s | diff - %t

; NEW: @plain(ptr captures(none) %p) #0
; OLD: @plain(ptr nocapture %p) #0
define void @plain(ptr nocapture %p) {
  call void @old_promise()
  ret void
}

; Two registers above a5.
define void @assembly() {
  call void asm "", "a,~{a5}"(i64 0)
  ret void
}

; NEW: @caller() #1
define void @caller() {
  call void @assembly()
  ret void
}

declare void @old_promise() "amdgpu-no-agpr"

; NEW: attributes #0 = { "amdgpu-agpr-alloc"="0" "target-cpu"
; NEW: attributes #1 = { "amdgpu-agpr-alloc"="8" "amdgpu-no-cluster-id-x"
; OLD: attributes #0 = { "amdgpu-no-agpr" "target-cpu"
; OLD: attributes #1 = { "amdgpu-no-completion-action"
