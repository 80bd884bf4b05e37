; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -codegenprepare %s | FileCheck --check-prefixes=CHECK,SUNK %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -codegenprepare %s | FileCheck --check-prefixes=CHECK,KEPT %s
; RUN: wavec-opt -verify-each -mtriple=amdgcn-amd-amdhsa -mcpu=fiji -codegenprepare %s | FileCheck --check-prefixes=CHECK,KEPT %s

; 4000 bytes fit gfx942's offset field, but not gfx1030's; fiji has none.
; CHECK-LABEL: @global(
; KEPT-NEXT: %q = getelementptr
; CHECK: write:
; SUNK-NEXT: %sunkaddr = getelementptr inbounds i8, ptr addrspace(1) %p, i64 4000
; SUNK-NEXT: store i32 0, ptr addrspace(1) %sunkaddr
; KEPT-NEXT: store i32 0, ptr addrspace(1) %q
define void @global(ptr addrspace(1) %p, i1 %c) {
  %q = getelementptr inbounds i32, ptr addrspace(1) %p, i64 1000
  br i1 %c, label %write, label %end
write:
  store i32 0, ptr addrspace(1) %q
  br label %end
end:
  ret void
}

; CHECK-LABEL: @lds(
; CHECK: write:
; CHECK-NEXT: %sunkaddr = getelementptr i8, ptr addrspace(3) %p, i32 %i
; CHECK-NEXT: %sunkaddr1 = getelementptr i8, ptr addrspace(3) %sunkaddr, i32 16
; CHECK-NEXT: atomicrmw add ptr addrspace(3) %sunkaddr1
define void @lds(ptr addrspace(3) %p, i32 %i, i1 %c) {
  %row = getelementptr i8, ptr addrspace(3) %p, i32 %i
  %q = getelementptr i32, ptr addrspace(3) %row, i32 4
  br i1 %c, label %write, label %end
write:
  %old = atomicrmw add ptr addrspace(3) %q, i32 1 monotonic
  br label %end
end:
  ret void
}

; The sum stays alive for the return, so sinking would keep its base alive as well.
; CHECK-LABEL: @escapes(
; CHECK: store i32 0, ptr addrspace(3) %q
define ptr addrspace(3) @escapes(ptr addrspace(3) %p, i1 %c) {
  %q = getelementptr i32, ptr addrspace(3) %p, i32 4
  br i1 %c, label %write, label %end
write:
  store i32 0, ptr addrspace(3) %q
  br label %end
end:
  ret ptr addrspace(3) %q
}
