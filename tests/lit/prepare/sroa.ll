; RUN: wavec-opt -S -passes=remove-hints,sroa,place-allocas %s | FileCheck %s

declare void @take(ptr)

; CHECK-LABEL: @fields(
; CHECK-NOT: alloca
; CHECK: [[SECOND:%[0-9]+]] = phi float
; CHECK-NEXT: ret float [[SECOND]]
define float @fields(i1 %c, float %x) {
  %pair = alloca { i32, float }, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %pair)
  %second = getelementptr { i32, float }, ptr addrspace(5) %pair, i32 0, i32 1
  store float 1.0, ptr addrspace(5) %second
  br i1 %c, label %arm, label %join
arm:
  store i32 3, ptr addrspace(5) %pair
  store float %x, ptr addrspace(5) %second
  br label %join
join:
  %r = load float, ptr addrspace(5) %second
  ret float %r
}

; CHECK-LABEL: @address_held_in_another(
; CHECK-NEXT: ret i32 %x
define i32 @address_held_in_another(i32 %x) {
  %cell = alloca i32
  %holder = alloca ptr
  store ptr %cell, ptr %holder
  store i32 %x, ptr %cell
  %p = load ptr, ptr %holder
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @indexed(
; CHECK-NEXT: [[ARRAY:%[0-9]+]] = insertelement <4 x float> undef, float %x, i32 %i
; CHECK-NEXT: extractelement <4 x float> [[ARRAY]], i32 0
define float @indexed(i32 %i, float %x) {
  %array = alloca [4 x float], addrspace(5)
  %at = getelementptr float, ptr addrspace(5) %array, i32 %i
  store float %x, ptr addrspace(5) %at
  %r = load float, ptr addrspace(5) %array
  ret float %r
}

; CHECK-LABEL: @escapes(
; CHECK-NEXT: [[PRIVATE:%.+]] = alloca i32, align 4, addrspace(5)
; CHECK-NEXT: br i1 %c
; CHECK: addrspacecast ptr addrspace(5) [[PRIVATE]] to ptr
define void @escapes(i1 %c) {
  br i1 %c, label %arm, label %join
arm:
  %cell = alloca i32
  call void @take(ptr %cell)
  br label %join
join:
  ret void
}
