; RUN: wavec-opt -mtriple=amdgcn-amd-amdhsa -passes=amdgpu-attributor -pass-remarks=amdgpu-attributor %s -o %t 2>&1 | FileCheck --check-prefix=WHY %s
; RUN: FileCheck %s < %t

; With the second caller's call gone, the callee's range is stale. Only a reset replaces it.
; RUN: grep -v 'i32 2)' %t > %t.less
; RUN: wavec-opt -passes=amdgpu-attributor %t.less | FileCheck --check-prefix=STALE %s
; RUN: wavec-opt -passes='amdgpu-attributor<reset-waves-per-eu>' %t.less | FileCheck --check-prefix=RESET %s

; CHECK: attributes #0 = { "amdgpu-flat-work-group-size"="32,256" "amdgpu-max-num-workgroups"="8,5,2" {{.*}} "amdgpu-waves-per-eu"="6,8" "uniform-work-group-size"="true" }
; STALE: attributes #0 = {{.*}} "amdgpu-waves-per-eu"="6,8"
; RESET: attributes #0 = {{.*}} "amdgpu-waves-per-eu"="1,2" "uniform-work-group-size"="true" }
; WHY: remark: @callee: inferred "amdgpu-waves-per-eu"="6,8" from @first, @second
define internal void @callee(i32 %caller) {
  ret void
}

; Code outside the module may call this one.
; CHECK: attributes #1 = { "amdgpu-no-{{.*}}-z" "uniform-work-group-size"="false" }
define void @visible() {
  ret void
}

define amdgpu_kernel void @first() #0 {
  call void @callee(i32 1)
  call void @visible()
  ret void
}

define amdgpu_kernel void @second() #1 {
  call void @callee(i32 2)
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="32,64" "amdgpu-max-num-workgroups"="8,1,2" "amdgpu-waves-per-eu"="1,2" "uniform-work-group-size"="true" }
attributes #1 = { "amdgpu-flat-work-group-size"="64,256" "amdgpu-max-num-workgroups"="4,5,1" "amdgpu-waves-per-eu"="6,8" "uniform-work-group-size"="true" }
