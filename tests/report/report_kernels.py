"""Kernels with known pressure."""

from pathlib import Path

SPILLING = (Path(__file__).parents[2] / "examples/spilling.ll").read_text()
REQUEST = '"amdgpu-waves-per-eu"="16"'
ATTRIBUTES = f'"amdgpu-flat-work-group-size"="1,256" {REQUEST}'


def sums(count=128, attributes=ATTRIBUTES):
    """`count` VGPRs are carried round a loop."""
    return SPILLING.replace("<128 x", f"<{count} x").replace(ATTRIBUTES, attributes or "nounwind")


def line_of(ir, text):
    (number,) = (number for number, line in enumerate(ir.split("\n"), 1) if text in line)
    return number


def with_debug_information(file, name="sums"):
    """The load is inlined from a library into source line 2, and the addition is on line 3."""
    ir = SPILLING.replace("@sums(", f'@"{name}"(').replace(" #0 {", " #0 !dbg !1 {")
    ir = ir.replace("%from, align 16", "%from, align 16, !dbg !4").replace("%sums, %values", "%sums, %values, !dbg !3")
    return f"""{ir}
!llvm.dbg.cu = !{{!8}}
!llvm.module.flags = !{{!9}}
!0 = !DIFile(filename: "{file}", directory: "")
!1 = distinct !DISubprogram(name: "sums", file: !0, line: 1, spFlags: DISPFlagDefinition, unit: !8)
!2 = !DILocation(line: 2, scope: !1)
!3 = !DILocation(line: 3, scope: !1)
!4 = !DILocation(line: 77, scope: !5, inlinedAt: !2)
!5 = distinct !DISubprogram(name: "fetch", file: !6, line: 70, spFlags: DISPFlagDefinition, unit: !8)
!6 = !DIFile(filename: "library.h", directory: "")
!8 = distinct !DICompileUnit(language: DW_LANG_C, file: !0, emissionKind: LineTablesOnly)
!9 = !{{i32 2, !"Debug Info Version", i32 3}}
"""


CALLS = """
define internal i32 @leaf() noinline {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  ret i32 %y
}
define internal i32 @middle(ptr addrspace(1) %p) noinline {
  %wide = load volatile <64 x i32>, ptr addrspace(1) %p
  %y = call i32 @leaf()
  store volatile <64 x i32> %wide, ptr addrspace(1) %p
  ret i32 %y
}
define amdgpu_kernel void @loose(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,64" {
  %y = call i32 @middle(ptr addrspace(1) %p)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @tight(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,64" "amdgpu-waves-per-eu"="8" {
  %y = call i32 @middle(ptr addrspace(1) %p)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
"""

SCALARS = """
define amdgpu_kernel void @scalars(ptr addrspace(4) %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %first = load <120 x i32>, ptr addrspace(4) %in
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %state = phi <120 x i32> [%first, %entry], [%squared, %loop]
  %squared = mul <120 x i32> %state, %state
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store <120 x i32> %squared, ptr addrspace(1) %out
  ret void
}
"""

ATOMICS = """
define amdgpu_kernel void @atomics(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %q, i32 %lane
  %counted = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
  %scanned = atomicrmw add ptr addrspace(1) %p, i32 %lane monotonic
  %apart = atomicrmw add ptr addrspace(1) %own, i32 1 monotonic
  %swapped = atomicrmw xchg ptr addrspace(1) %p, i32 %lane monotonic
  %unsafe = atomicrmw umax ptr addrspace(1) %own, i32 %lane monotonic
  %lacking = atomicrmw nand ptr addrspace(1) %own, i32 %lane monotonic
  ret void
}
"""


# It has all the registers that a wave can address. Each lane loads its weights once, and adds them up `count` times.
WEIGHTED = """
define amdgpu_kernel void @sums(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %count) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <160 x i32>, ptr addrspace(1) %in, i32 %lane
  %weights = load <160 x i32>, ptr addrspace(1) %from, align 16
  %any = icmp sgt i32 %count, 0
  br i1 %any, label %loop, label %done
loop:
  %round = phi i32 [0, %entry], [%next, %loop]
  %sums = phi <160 x i32> [zeroinitializer, %entry], [%added, %loop]
  %added = add <160 x i32> %sums, %weights
  %next = add i32 %round, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  %result = phi <160 x i32> [zeroinitializer, %entry], [%added, %loop]
  %to = getelementptr <160 x i32>, ptr addrspace(1) %out, i32 %lane
  store <160 x i32> %result, ptr addrspace(1) %to, align 16
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
"""

# Its barrier keeps all that it loads alive at once.
FENCED = """
define amdgpu_kernel void @sums(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %count) #0 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <320 x i32>, ptr addrspace(1) %in, i32 %lane
  %values = load <320 x i32>, ptr addrspace(1) %from, align 16
  %squares = mul <320 x i32> %values, %values
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %total = call i32 @llvm.vector.reduce.add(<320 x i32> %squares)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %total, ptr addrspace(1) %to
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
"""
