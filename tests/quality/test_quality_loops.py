"""Loops with many accumulators, and the buffer resources that front ends build around them."""

import numpy as np
import pytest
from folding import TARGETS, THREADS, compute, count, reals, run_kernel, words


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("trips", [0, 3])
@pytest.mark.parametrize("bypass", ["entry", "skipped"])
def test_a_loop_that_may_not_run_chooses_the_registers_of_its_sums(target, trips, bypass):
    vector, direct = "<12 x i32>", bypass == "entry"
    body = f"""
  %first = mul i32 %tid, 12
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %first
  %none = icmp eq i32 %n, 0
  br i1 %none, label %{"end" if bypass == "entry" else bypass}, label %loop
skipped:
  %other = add i32 %tid, 5
  br label %end
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi {vector} [ zeroinitializer, %entry ], [ %total, %loop ]
  %terms = load volatile {vector}, ptr addrspace(1) %at, align 4
  %total = add {vector} %sum, %terms
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  %all = phi {vector} {"[ zeroinitializer, %entry ], " * direct}[ zeroinitializer, %skipped ], [ %total, %loop ]
  %mark = phi i32 {"[ %tid, %entry ], " * direct}[ %other, %skipped ], [ %next, %loop ]
  store {vector} %all, ptr addrspace(1) %at, align 4
  %to = getelementptr i32, ptr addrspace(1) %marks, i32 %tid
  store i32 %mark, ptr addrspace(1) %to"""
    data, marks = words(1, 12), np.zeros(THREADS, np.uint32)
    parameters = "ptr addrspace(1) %data, ptr addrspace(1) %marks, i32 %n"
    run_kernel(target, parameters, body, [data, marks, np.int32(trips)])
    np.testing.assert_array_equal(data, words(1, 12) * trips)
    np.testing.assert_array_equal(marks, trips or np.arange(THREADS) + 5 * (bypass != "entry"))


@pytest.mark.parametrize("trips", [0, 3])
def test_rescaled_matrix_sums_stay_in_place(trips):
    vector = "<16 x float>"
    product = (
        f"call {vector} @llvm.amdgcn.mfma.f32.32x32x2f32(float 1.0, float 0.5, {vector} %{{}}, i32 0, i32 0, i32 0)"
    )
    body = f"""
  %at = getelementptr {vector}, ptr addrspace(1) %out, i32 %tid
  %none = icmp eq i32 %n, 0
  br i1 %none, label %end, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi {vector} [ zeroinitializer, %entry ], [ %total, %loop ]
  %scaled = fmul {vector} %sum, splat (float 2.0)
  %half = {product.format("scaled")}
  %total = {product.format("half")}
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  %all = phi {vector} [ zeroinitializer, %entry ], [ %total, %loop ]
  store {vector} %all, ptr addrspace(1) %at"""
    out = np.ones((THREADS, 16), np.float32)
    opcodes = run_kernel("gfx942", "ptr addrspace(1) %out, i32 %n", body, [out, np.int32(trips)])
    np.testing.assert_array_equal(out, 2 * (2**trips - 1))
    assert count(opcodes, "v_mov_b64") * 2 + count(opcodes, "v_mov_b32") <= 2 * 16 + 2  # two sets of zeros, two factors


@pytest.mark.parametrize("target", TARGETS)
def test_buffer_resources_share_their_constants(target):
    flags = 0x31027000 if target.startswith("gfx1") else 0x27000
    body = "%offset = shl i32 %tid, 2\n"
    for name in "abr":
        body += f"""%{name}.buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
          ptr addrspace(1) %{name}.all, i16 0, i64 1000, i32 {flags})\n"""
    for name in "ab":
        body += f"""%{name} = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(
          ptr addrspace(8) %{name}.buffer, i32 %offset, i32 0, i32 0)\n"""
    body += """%r = add i32 %a, %b
      call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %r, ptr addrspace(8) %r.buffer, i32 %offset, i32 0, i32 0)"""
    a, b, result = words(1), words(2), np.zeros(THREADS, np.uint32)
    parameters = ", ".join(f"ptr addrspace(1) %{name}.all" for name in "abr")
    opcodes = run_kernel(target, parameters, body, [a, b, result])
    np.testing.assert_array_equal(result, (a + b) * (np.arange(THREADS) < 250))
    assert count(opcodes, "s_movk_i32") == 1  # the size


@pytest.mark.parametrize("target", ["gfx600", "gfx942", "gfx1201"])
@pytest.mark.parametrize(
    ("start", "step", "test", "trips", "carries"),
    [
        ("0", 1, "ne i32 %next, %n", 12, True),
        ("0", 1, "ne i32 %n, %i", 13, True),
        ("%n", -1, "ne i32 %i, 0", 13, True),
        ("%n", -1, "ne i32 %next, -3", 15, True),
        ("-8", 4, "ne i32 %next, %aligned", 5, True),
        ("-8", 4, "ne i32 %next, %n", 5, False),
        ("0", 3, "ne i32 %next, %n", 4, False),
        ("2", 3, "ult i32 %next, 12", 4, True),
        ("0", 3, "slt i32 %next, 12", 4, True),
        ("20", 3, "ult i32 %next, 12", 1, False),
        ("0", 5, "slt i32 %next, %n", 3, False),
        ("0", 1, "eq i32 %next, 1", 2, False),
    ],
)
def test_a_counter_that_only_ends_its_loop_needs_no_compare(target, start, step, test, trips, carries):
    body = f"""
  %aligned = and i32 %n, -4
  br label %loop
loop:
  %i = phi i32 [ {start}, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %total = add i32 %sum, %tid
  %next = add i32 %i, {step}
  %again = icmp {test}
  br i1 %again, label %loop, label %end
end:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %total, ptr addrspace(1) %to"""
    out = np.zeros(THREADS, np.uint32)
    opcodes = run_kernel(target, "ptr addrspace(1) %out, i32 %n", body, [out, np.int32(12)])
    np.testing.assert_array_equal(out, trips * np.arange(THREADS))
    assert count(opcodes, "s_cmp") == (not carries)


@pytest.mark.parametrize("target", ["gfx900", "gfx942"])
def test_many_divisions_take_turns_with_vcc(target):
    a, b = reals(1, 16), reals(2, 16)
    result, opcodes = compute(target, "<16 x float>", "%r = fdiv <16 x float> %a, %b", a, b)
    np.testing.assert_array_equal(result, a / b)
    assert count(opcodes, "s_mov_b32") == 0  # masks move as pairs
