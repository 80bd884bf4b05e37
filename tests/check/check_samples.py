"""A module with loads, LDS, a barrier, lane operations, a division, a loop and a call."""

from functools import cache

import wavec

IR = """
@tile = addrspace(3) global [256 x i32] poison

define internal i32 @scale(ptr addrspace(1) %from, i32 %by) noinline {
  %value = load i32, ptr addrspace(1) %from
  %scaled = mul i32 %value, %by
  ret i32 %scaled
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %count) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %first = call i32 @scale(ptr addrspace(1) %from, i32 %count)
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
  store i32 %first, ptr addrspace(3) %slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi float [1.0, %entry], [%quotient, %loop]
  %index = xor i32 %i, %tid
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %index
  %word = load i32, ptr addrspace(3) %at
  %far = getelementptr float, ptr addrspace(1) %in, i32 %word
  %real = load float, ptr addrspace(1) %far
  %quotient = fdiv float %sum, %real
  %bits = bitcast float %quotient to i32
  %step = call i32 @llvm.amdgcn.readfirstlane(i32 %bits)
  %next = add i32 %i, %step
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  %to = getelementptr float, ptr addrspace(1) %out, i32 %tid
  store float %quotient, ptr addrspace(1) %to
  ret void
}
"""

MACHINES = [(name, 64) for name in ("gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100")]
MACHINES += [(name, 32) for name in ("gfx1010", "gfx1030", "gfx1100", "gfx1201")]


@cache
def compiled(target="gfx942", wave=64):
    return wavec.compile(IR, target, wave=wave)


def rules(findings):
    return [finding.rule for finding in findings]
