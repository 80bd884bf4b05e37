; RUN: wavec-opt -S -passes=lower-memory-intrinsics %s | FileCheck %s

; CHECK-LABEL: @loads_come_first(
; CHECK-NEXT: load <4 x i32>, ptr %from, align 32
; CHECK: load i32, ptr {{.*}}, align 16
; CHECK: load i16, ptr {{.*}}, align 4
; CHECK-NEXT: store <4 x i32> {{.*}}, ptr %to, align 2
define void @loads_come_first(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr align 2 %to, ptr align 32 %from, i64 22, i1 false)
  ret void
}

; CHECK-LABEL: @long_fill(
; CHECK: phi i32
; CHECK: store volatile <4 x i32> splat (i32 16843009)
; CHECK: icmp ne i32 {{.*}}, 4096
define void @long_fill(ptr %to) {
  call void @llvm.memset.p0.i64(ptr %to, i8 1, i64 4096, i1 true)
  ret void
}
