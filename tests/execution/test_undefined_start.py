"""Variables that a loop reads only after an earlier round has given them a value."""

import numpy as np
import pytest

import wavec

COUNT = 48


def chain(start, terms, stem):
    text = ""
    for k, term in enumerate(terms):
        text += f"\n  %{stem}m{k} = mul i32 {start}, 33\n  %{stem}{k} = xor i32 %{stem}m{k}, {term}"
        start = f"%{stem}{k}"
    return text, start


@pytest.mark.parametrize("target", ["gfx803", "gfx942", "gfx1100"])
def test_spilled_ones_share_no_slot_with_what_the_loop_spills_before_it_reads_them(target):
    each = range(COUNT)
    phis = "".join(f"\n  %old{k} = phi i32 [ poison, %entry ], [ %new{k}, %latch ]" for k in each)
    loads = "".join(f"\n  %t{k} = load volatile i32, ptr addrspace(1) %at" for k in each)
    early, mixed = chain("%hash", [f"%t{k}" for k in reversed(each)], "e")
    late, result = chain(mixed, [f"%old{k}" for k in each], "l")
    news = "".join(f"\n  %new{k} = mul i32 %next, {2 * k + 3}" for k in each)
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) "amdgpu-num-vgpr"="24" {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %more, %latch ]
  %hash = phi i32 [ %tid, %entry ], [ %next, %latch ]{phis}{loads}
  br label %wait
wait:
  fence syncscope("workgroup") seq_cst{early}
  %first = icmp eq i32 %i, 0
  br i1 %first, label %latch, label %read
read:{late}
  br label %latch
latch:
  %next = phi i32 [ {mixed}, %wait ], [ {result}, %read ]{news}
  %more = add i32 %i, 1
  %again = icmp slt i32 %more, %n
  br i1 %again, label %loop, label %end
end:
  store i32 %next, ptr addrspace(1) %at
  ret void
}}"""
    out = np.arange(7, 71, dtype=np.uint32)
    expected, old = np.arange(64, dtype=np.uint32), []
    for _ in range(3):
        for term in [out] * COUNT + old:
            expected = expected * np.uint32(33) ^ term
        old = [expected * np.uint32(2 * k + 3) for k in each]
    wavec.emulate(wavec.compile(ir, target, opt_level=0).hsaco, "k", block=64, args=[out, np.int32(3)])
    np.testing.assert_array_equal(out, expected)
