"""Atomics that the hardware lacks, and arithmetic on integers wider than 64 bits."""

import itertools
import operator
import random

import numpy as np
import pytest
from harness import MACHINES, THREADS, build, kernel, on_each_machine, per_thread, random_words, run

import wavec

INTEGER_OPERATIONS = {
    "xchg": lambda old, value: value,
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "nand": lambda old, value: ~(old & value),
    "xor": operator.xor,
    "umin": np.minimum,
    "max": lambda old, value: np.maximum(old.view(f"i{old.itemsize}"), value.view(f"i{old.itemsize}")),
    "uinc_wrap": lambda old, value: np.where(old >= value, 0, old + 1),
    "udec_wrap": lambda old, value: np.where((old == 0) | (old > value), value, old - 1),
    "usub_cond": lambda old, value: np.where(old >= value, old - value, old),
    "usub_sat": lambda old, value: np.where(old >= value, old - value, 0),
}


@pytest.mark.parametrize(
    ("operation", "bits", "machine"),
    [(*case, MACHINES[i % 3]) for i, case in enumerate(itertools.product(INTEGER_OPERATIONS, [8, 16, 32, 64]))],
)
def test_atomic_on_neighbouring_cells(operation, bits, machine):
    dtype, type = np.dtype(f"u{bits // 8}"), f"i{bits}"
    cells, values, returned = random_words(1, dtype=dtype), random_words(2, dtype=dtype), np.zeros(THREADS, dtype)
    cells[:3], values[3:6] = 0, cells[3:6]
    before = cells.copy()
    body = f"%r = atomicrmw {operation} ptr addrspace(1) %a.at, {type} %b monotonic"
    run(per_thread(body, type, [type, type]), machine, [returned, cells, values])
    np.testing.assert_array_equal(returned, before)
    np.testing.assert_array_equal(cells, INTEGER_OPERATIONS[operation](before, values).astype(dtype))


@on_each_machine
@pytest.mark.parametrize(("type", "dtype"), [("half", np.float16), ("float", np.float32), ("double", np.float64)])
def test_contended_float_subtraction(machine, type, dtype):
    cell, returned = np.array([7, 200], dtype), np.zeros(THREADS, dtype)
    body = f"""
  %second = getelementptr {type}, ptr addrspace(1) %a.all, i32 1
  %r = atomicrmw fsub ptr addrspace(1) %second, {type} 1.0 seq_cst"""
    cells = np.resize(cell, THREADS)
    run(per_thread(body, type, [type]), machine, [returned, cells], atomic_strategy="none")
    assert cells[:3].tolist() == [7, 200 - THREADS, 7]
    assert sorted(returned.tolist()) == list(range(201 - THREADS, 201))


@on_each_machine
def test_byte_cmpxchg_fails_only_for_its_own_byte(machine):
    cells = random_words(5, dtype=np.uint8) % 2
    before, succeeded = cells.copy(), np.zeros(THREADS, np.uint8)
    body = """
  %pair = cmpxchg ptr addrspace(1) %a.at, i8 1, i8 200 acq_rel monotonic
  %success = extractvalue { i8, i1 } %pair, 1
  %r = zext i1 %success to i8"""
    run(per_thread(body, "i8", ["i8"]), machine, [succeeded, cells])
    np.testing.assert_array_equal(succeeded, before)
    np.testing.assert_array_equal(cells, before * 200)


@on_each_machine
def test_flat_atomic_that_may_hit_scratch(machine):
    body = """
  %private = alloca i64, addrspace(5)
  store i64 1000, ptr addrspace(5) %private
  %own = addrspacecast ptr addrspace(5) %private to ptr
  %cell = getelementptr i64, ptr %cells, i32 %tid
  %odd = trunc i32 %tid to i1
  %either = select i1 %odd, ptr %own, ptr %cell
  %old = atomicrmw add ptr %either, i64 5 monotonic
  %new = load i64, ptr %either
  %sum = add i64 %old, %new
  store i64 %sum, ptr %cell"""
    cells = np.ones(THREADS, np.uint64)
    run(kernel("ptr %cells", body), machine, [cells])
    assert cells.tolist() == [7, 2005] * (THREADS // 2)


@pytest.mark.parametrize(
    ("value", "message"), [("i32 1 monotonic, align 2", "needs 'align 4'"), ("i128 1 monotonic", "on 16 bytes")]
)
def test_impossible_atomic_is_refused(value, message):
    with pytest.raises(wavec.Error, match=message):
        build(kernel("ptr addrspace(1) %p", f"atomicrmw add ptr addrspace(1) %p, {value}"), MACHINES[0])


def wide_numbers(seed, signed):
    rng = random.Random(seed)
    numbers = [rng.getrandbits(rng.randint(1, 128 - signed)) or 1 for _ in range(THREADS)]
    return [-number if signed and rng.random() < 0.5 else number for number in numbers]


def as_buffer(numbers):
    return np.array([[number % 2**64, (number >> 64) % 2**64] for number in numbers], np.uint64)


def truncated_quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("divisor", ["%b", 2**70])
@pytest.mark.parametrize("operation", ["udiv", "urem", "sdiv", "srem"])
def test_wide_division(operation, divisor):
    a, b = wide_numbers(1, operation[0] == "s"), wide_numbers(2, operation[0] == "s")
    b = b if divisor == "%b" else [divisor] * THREADS
    result = as_buffer([0] * THREADS)
    ir = per_thread(f"%r = {operation} i128 %a, {divisor}", "i128", ["i128", "i128"])
    run(ir, MACHINES[0], [result, as_buffer(a), as_buffer(b)])
    quotients = [truncated_quotient(x, y) for x, y in zip(a, b)]
    expected = quotients if "div" in operation else [x - q * y for x, y, q in zip(a, b, quotients)]
    np.testing.assert_array_equal(result, as_buffer(expected))


@pytest.mark.parametrize("operation", ["uitofp", "sitofp"])
def test_wide_integer_to_double_rounds_once(operation):
    numbers = wide_numbers(3, operation[0] == "s")
    numbers[:3] = [0, 2**120 + 2**67, 2**120 + 2**67 + 1]  # a tie, and the next number
    result = np.zeros(THREADS)
    run(
        per_thread(f"%r = {operation} i128 %a to double", "double", ["i128"]), MACHINES[1], [result, as_buffer(numbers)]
    )
    assert result.tolist() == [float(number) for number in numbers]


@pytest.mark.parametrize(
    ("code", "low", "high"),
    [
        ("fptosi double %a to i128", None, None),
        ("call i128 @llvm.fptosi.sat.i128.f64(double %a)", -(2**127), 2**127 - 1),
        ("call i128 @llvm.fptoui.sat.i128.f64(double %a)", 0, 2**128 - 1),
    ],
)
def test_double_to_wide_integer(code, low, high):
    values = np.array(wide_numbers(4, True), float) / 8
    expected = [int(value) for value in values]
    if high:
        values[:4] = [np.nan, np.inf, -1e60, 2.0**128]
        expected = [0, high, low, high] + [max(number, low) for number in expected[4:]]
    result = as_buffer([0] * THREADS)
    run(per_thread(f"%r = {code}", "i128", ["double"]), MACHINES[2], [result, values])
    np.testing.assert_array_equal(result, as_buffer(expected))
