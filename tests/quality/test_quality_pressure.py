"""Families of addresses and long tiles, which decide how many waves a matrix kernel gets."""

import numpy as np
import pytest
from folding import THREADS, count, run_kernel, words

import wavec

TARGETS = ["gfx942", "gfx1100"]
FAMILY = 24
PARAMETERS = "ptr addrspace(1) %out, i32 %n"
STORE = "\n  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid\n  store i32 {}, ptr addrspace(1) %to"


def vgprs_and_result(target, body, n, out=None):
    out = np.zeros(THREADS, np.uint32) if out is None else out
    ir = f"""define amdgpu_kernel void @k({PARAMETERS}) "amdgpu-flat-work-group-size"="1,256" {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x(){body}
  ret void
}}"""
    code = wavec.compile(ir, target=target, verify=True)
    wavec.emulate(code.hsaco, "k", grid=1, block=THREADS, args=[out, np.int32(n)])
    return code.kernels["k"].vgprs, out


def hashed(start, terms, stem):
    """IR that folds the terms into one word, and the name of that word."""
    text = ""
    for k, term in enumerate(terms):
        text += f"\n  %{stem}.m{k} = mul i32 {start}, 33\n  %{stem}{k} = xor i32 %{stem}.m{k}, {term}"
        start = f"%{stem}{k}"
    return text, start


def hash_of(start, terms):
    for term in terms:
        start = start * np.uint32(33) ^ term.astype(np.uint32)
    return start


def loop(body, last):
    return f"""
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i32 [ %tid, %entry ], [ {last}, %loop ]{body}
  %next = add i32 %i, 32
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %end
end:"""


@pytest.mark.parametrize("target", TARGETS)
def test_offsets_from_one_lane_index_share_its_register_in_a_loop(target):
    body = "\n  %lane = shl i32 %tid, 8" + "".join(f"\n  %o{k} = or disjoint i32 %lane, {k}" for k in range(FAMILY))
    sums = "".join(f"\n  %s{k} = or disjoint i32 %i, %o{k}" for k in range(FAMILY))
    text, last = hashed("%hash", [f"%s{k}" for k in range(FAMILY)], "h")
    ir = body + loop(sums + text, last) + STORE.format(last)
    opcodes = run_kernel(target, PARAMETERS, ir, [np.zeros(THREADS, np.uint32), np.int32(96)])
    tid = np.arange(THREADS, dtype=np.uint32)
    expected = hash_of(tid, [tid * 256 + k + i for i in (0, 32, 64) for k in range(FAMILY)])
    np.testing.assert_array_equal(vgprs_and_result(target, ir, 96)[1], expected)
    assert count(opcodes, "v_or_b32") <= 1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n", [0, 1])
def test_a_family_that_both_ways_compute_is_not_merged_value_by_value(target, n):
    size = 130
    body = "\n  %taken = icmp eq i32 %n, 0\n  br i1 %taken, label %a, label %b"
    for side in "ab":
        body += f"\n{side}:\n  %{side}.base = shl i32 %tid, 3"
        body += "".join(f"\n  %{side}{k} = xor i32 %{side}.base, {k + 1}" for k in range(size))
        body += STORE.format(f"%{side}0").replace("%to", f"%{side}.to") + "\n  br label %end"
    body += "\nend:" + "".join(f"\n  %p{k} = phi i32 [ %a{k}, %a ], [ %b{k}, %b ]" for k in range(size))
    text, last = hashed("%tid", [f"%p{k}" for k in range(size)], "h")
    vgprs, out = vgprs_and_result(target, body + text + STORE.format(last), n)
    tid = np.arange(THREADS, dtype=np.uint32)
    np.testing.assert_array_equal(out, hash_of(tid, [tid * 8 ^ k + 1 for k in range(size)]))
    assert vgprs <= 96


@pytest.mark.parametrize("target", TARGETS)
def test_addresses_for_after_a_loop_do_not_wait_in_registers(target):
    size = 130
    family = [f"%x{k}" for k in range(size)]
    body = "".join(f"\n  %x{k} = xor i32 %tid, {k + 1}" for k in range(size))
    before, first = hashed("%tid", family, "b")
    inside, last = hashed("%hash", [first], "h")
    after, result = hashed(last, family, "e")
    vgprs, out = vgprs_and_result(target, body + before + loop(inside, last) + after + STORE.format(result), 64)
    tid = np.arange(THREADS, dtype=np.uint32)
    terms = [tid ^ k + 1 for k in range(size)]
    np.testing.assert_array_equal(out, hash_of(tid, [hash_of(tid, terms)] * 2 + terms))
    assert vgprs <= 96


@pytest.mark.parametrize("target", TARGETS)
def test_a_tile_is_widened_as_it_is_stored(target):
    """Each word is loaded once and gives four results, which the IR computes before it stores any."""
    size = 40
    body = f"\n  %row = getelementptr [{4 * size} x i32], ptr addrspace(1) %out, i32 %tid"
    body += f"\n  %tile = load <{size} x i32>, ptr addrspace(1) %row, align 4"
    for k in range(4 * size):
        body += f"\n  %w{k} = extractelement <{size} x i32> %tile, i32 {k // 4}"
        body += f"\n  %s{k} = lshr i32 %w{k}, {8 * (k % 4)}\n  %v{k} = mul i32 %s{k}, %n"
    for k in range(4 * size):
        body += f"\n  %to{k} = getelementptr i32, ptr addrspace(1) %row, i32 {k}"
        body += f"\n  store i32 %v{k}, ptr addrspace(1) %to{k}"
    vgprs, out = vgprs_and_result(target, body, 77, words(1, 4 * size))
    shifts = np.tile(np.uint32([0, 8, 16, 24]), size)
    np.testing.assert_array_equal(out, (words(1, 4 * size)[:, :size].repeat(4, 1) >> shifts) * np.uint32(77))
    assert vgprs <= 96


@pytest.mark.parametrize("target", TARGETS)
def test_sums_that_share_factors_move_in_step(target):
    """A product of two tiles without matrix instructions, which the IR finishes one sum at a time."""
    side, depth = 6, 64
    size = 2 * side * depth
    body = f"\n  %row = getelementptr [{size} x float], ptr addrspace(1) %out, i32 %tid"
    body += f"\n  %tiles = load <{size} x float>, ptr addrspace(1) %row, align 4"
    body += "".join(f"\n  %x{k} = extractelement <{size} x float> %tiles, i32 {k}" for k in range(size))
    for at in range(side * side):
        total = "0.0"
        for k in range(depth):
            a, b = at // side * depth + k, size // 2 + k * side + at % side
            body += f"\n  %s{at}.{k} = call float @llvm.fma.f32(float %x{a}, float %x{b}, float {total})"
            total = f"%s{at}.{k}"
    for at in range(side * side):
        body += f"\n  %to{at} = getelementptr float, ptr addrspace(1) %row, i32 {at}"
        body += f"\n  store float %s{at}.{depth - 1}, ptr addrspace(1) %to{at}"
    tiles = (words(1, size) % 9).astype(np.float32)
    a, b = tiles[:, : size // 2].reshape(-1, side, depth), tiles[:, size // 2 :].reshape(-1, depth, side)
    vgprs, out = vgprs_and_result(target, body, 0, tiles.copy())
    np.testing.assert_array_equal(out[:, : side * side], (a @ b).reshape(THREADS, -1))
    assert vgprs <= 128


@pytest.mark.parametrize("target", ["gfx803", *TARGETS])
def test_spilled_variables_that_start_undefined_keep_their_slots(target):
    """Variables that a loop reads only after an earlier round has given them a value."""
    each = range(48)
    phis = "".join(f"\n  %old{k} = phi i32 [ poison, %entry ], [ %new{k}, %latch ]" for k in each)
    loads = "".join(f"\n  %t{k} = load volatile i32, ptr addrspace(1) %at" for k in each)
    early, mixed = hashed("%hash", [f"%t{k}" for k in reversed(each)], "e")
    late, result = hashed(mixed, [f"%old{k}" for k in each], "l")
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
        expected = hash_of(expected, [out] * len(each) + old)
        old = [expected * np.uint32(2 * k + 3) for k in each]
    wavec.emulate(wavec.compile(ir, target, opt_level=0).hsaco, "k", block=64, args=[out, np.int32(3)])
    np.testing.assert_array_equal(out, expected)
