"""Addresses that loops carry, and registers picked by a run-time index."""

import numpy as np
import pytest
from folding import TARGETS, THREADS, count, run_kernel, words

MIDDLE = 1 << 14  # of the table, so that indices may be negative
TABLE = np.random.default_rng(0).integers(0, 1 << 32, 2 * MIDDLE, np.uint32)
LANES = np.arange(THREADS)


def sum_in_loop(target, index, start=0, step=1, trips="5", flags="nsw"):
    """Sums table[%x] over a loop; `index` makes the i64 %x from the counter %i, %n = -7 and %lane = %tid - 100."""
    body = f"""
  %middle = getelementptr i32, ptr addrspace(1) %table, i32 {MIDDLE}
  %lane = sub i32 %tid, 100
  %low = and i32 %tid, 3
  %own = add i32 %low, 1
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %trip = phi i32 [ 1, %entry ], [ %more, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  {index}
  %at = getelementptr i32, ptr addrspace(1) %middle, i64 %x
  %word = load i32, ptr addrspace(1) %at
  %total = add i32 %sum, %word
  %next = add {flags} i32 %i, %step
  %more = add i32 %trip, 1
  %done = icmp eq i32 %trip, {trips}
  br i1 %done, label %end, label %loop
end:
  %last = load i32, ptr addrspace(1) %at
  %result = add i32 %total, %last
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %result, ptr addrspace(1) %to"""
    out = np.zeros(THREADS, np.uint32)
    parameters = "ptr addrspace(1) %out, ptr addrspace(1) %table, i32 %n, i32 %start, i32 %step"
    return out, run_kernel(target, parameters, body, [out, TABLE, np.int32(-7), np.int32(start), np.int32(step)])


def expected_sum(reference, start, step, trips):
    """With the last word read once more, after the loop."""
    ends = np.broadcast_to(trips, THREADS)
    total = TABLE[MIDDLE + reference(start + step * (ends - 1)) + 0 * LANES]
    for trip in range(ends.max()):
        total += TABLE[MIDDLE + reference(np.int64(start + step * trip)) + 0 * LANES] * (trip < ends)
    return total


SEXT = "\n%x = sext i32 %k to i64"
INDICES = [
    ("%m = mul nsw i32 %i, %n\n%k = add nsw i32 %m, %lane" + SEXT, lambda i: -7 * i + LANES - 100),
    ("%m = mul nsw i32 %lane, %i\n%k = sub nsw i32 %n, %m" + SEXT, lambda i: -7 - (LANES - 100) * i),
    ("%m = shl nsw i32 %i, 8\n%k = or disjoint i32 %m, %tid" + SEXT, lambda i: 256 * i + LANES),
    ("%m = mul nsw i32 %n, %i\n%k = add nsw i32 %m, -3" + SEXT, lambda i: -7 * i - 3),
    ("%k = mul nsw i32 %i, %i" + SEXT, lambda i: i * i),
    (
        "%w = sext i32 %i to i64\n%t = zext i32 %tid to i64\n%m = mul i64 %w, -9\n%x = sub i64 %m, %t",
        lambda i: -9 * i - LANES,
    ),
]


@pytest.mark.parametrize("target", ["gfx700", "gfx942", "gfx1100"])
@pytest.mark.parametrize(("index", "reference"), INDICES)
@pytest.mark.parametrize(("start", "step", "trips"), [(-3, 2, "5"), (4, -3, "%own")])
def test_an_address_that_moves_with_a_loop(target, index, reference, start, step, trips):
    out, _ = sum_in_loop(target, index, start, step, trips)
    np.testing.assert_array_equal(out, expected_sum(reference, start, step, 5 if trips == "5" else (LANES & 3) + 1))


@pytest.mark.parametrize("target", TARGETS)
def test_an_index_that_may_wrap_is_not_carried(target):
    out, _ = sum_in_loop(target, "%k = mul i32 %i, 4" + SEXT, step=(1 << 30) + 1, flags="")
    np.testing.assert_array_equal(out, expected_sum(lambda i: 4 * i, 0, 1, 5))


def test_a_carried_address_steps_by_one_wide_addition():
    _, opcodes = sum_in_loop("gfx942", INDICES[0][0])
    _, plain = sum_in_loop("gfx942", INDICES[0][0].replace("nsw", ""))
    assert count(opcodes, "v_add_u32") < count(plain, "v_add_u32")
    assert count(opcodes, "v_lshl_add_u64") > count(plain, "v_lshl_add_u64")


@pytest.mark.parametrize("target", ["gfx600", "gfx900", "gfx90a", *TARGETS])
@pytest.mark.parametrize(
    ("size", "type", "dtype"), [(9, "i32", np.uint32), (32, "i32", np.uint32), (8, "i64", np.uint64)]
)
def test_a_uniform_index_picks_a_register(target, size, type, dtype):
    vector = f"<{size} x {type}>"
    body = f"""
  %first = mul i32 %tid, {size}
  %at = getelementptr {type}, ptr addrspace(1) %data, i32 %first
  %loaded = load {vector}, ptr addrspace(1) %at, align 4
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %v = phi {vector} [ %loaded, %entry ], [ %w, %loop ]
  %before = sub i32 %i, 1
  %a = extractelement {vector} %v, i32 %before
  %b = extractelement {vector} %loaded, i32 %i
  %sum = add {type} %a, %b
  %changed = insertelement {vector} %v, {type} %sum, i32 %i
  %outside = add i32 %i, %far
  %poison = insertelement {vector} %v, {type} %sum, i32 %outside
  %never = icmp sgt i32 %far, %tid
  %w = select i1 %never, {vector} %poison, {vector} %changed
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, {size}
  br i1 %done, label %end, label %loop
end:
  store {vector} %w, ptr addrspace(1) %at, align 4"""
    data = words(1, size).astype(dtype) * dtype(0x10001)
    expected = data.cumsum(1, dtype)
    opcodes = run_kernel(
        target,
        "ptr addrspace(1) %data, i32 %far",
        body,
        [data, np.int32(-size)],
        '"amdgpu-flat-work-group-size"="1,256"',
    )
    np.testing.assert_array_equal(data, expected)
    assert count(opcodes, "v_movrel", "s_set_gpr_idx_on") == 4 * dtype().itemsize // 4
