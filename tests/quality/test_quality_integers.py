"""Integer and address folds: the cheaper instructions appear, and the results stay right."""

import numpy as np
import pytest
from folding import TARGETS, THREADS, compute, count, run_kernel, words

on_each_target = pytest.mark.parametrize("target", TARGETS)


@pytest.mark.parametrize("join", ["add", "or", "xor"])
@pytest.mark.parametrize(("right", "funnels"), [(19, 1), (18, 0)])
def test_two_shifts_are_one_funnel_shift_only_if_they_meet(join, right, funnels):
    a, b = words(1), words(2)
    body = f"%x = shl i32 %a, 13\n%y = lshr i32 %b, {right}\n%r = {join} i32 %x, %y"
    result, opcodes = compute("gfx942", "i32", body, a, b)
    reference = {"add": np.add, "or": np.bitwise_or, "xor": np.bitwise_xor}[join]
    np.testing.assert_array_equal(result, reference(a << 13, b >> right))
    assert opcodes["v_alignbit_b32"] == funnels


@pytest.mark.parametrize("bits", [8, 21, 22])
@pytest.mark.parametrize("operation", ["udiv", "urem"])
def test_small_dividends_are_divided_as_floats(bits, operation):
    mask = (1 << bits) - 1
    b = np.maximum(words(3) >> words(4) % 32, 1)
    a = mask // b * b - (words(5) & 1)  # at and just below the largest multiple
    result, opcodes = compute("gfx1100", "i32", f"%x = and i32 %a, {mask}\n%r = {operation} i32 %x, %b", a, b)
    np.testing.assert_array_equal(result, (a & mask) // b if operation == "udiv" else (a & mask) % b)
    assert (count(opcodes, "v_mul_hi") == 0) == (bits <= 21)


@on_each_target
@pytest.mark.parametrize(
    ("operation", "extension", "step"), [("add", "zext", 1), ("sub", "zext", -1), ("sub", "sext", 1)]
)
def test_a_condition_is_added_as_a_carry(target, operation, extension, step):
    a, b = words(6), words(7)
    body = f"%c = icmp ult i32 %a, %b\n%x = {extension} i1 %c to i32\n%r = {operation} i32 %a, %x"
    result, opcodes = compute(target, "i32", body, a, b)
    np.testing.assert_array_equal(result, (a + step * (a < b)).astype(np.uint32))
    assert count(opcodes, "v_cndmask") == 0


@on_each_target
@pytest.mark.parametrize(("predicate", "dtype"), [("slt", np.int16), ("ult", np.uint16)])
def test_halves_are_compared_without_extending_them(target, predicate, dtype):
    a, b = words(8), words(9)
    body = f"""%x = trunc i32 %a to i16\n%h = lshr i32 %b, 16\n%g = add i32 %h, %a\n%y = trunc i32 %g to i16
        %c = icmp {predicate} i16 %x, %y\n%r = select i1 %c, i32 %a, i32 %b"""
    result, opcodes = compute(target, "i32", body, a, b)
    np.testing.assert_array_equal(result, np.where(a.astype(dtype) < ((b >> 16) + a).astype(dtype), a, b))
    assert count(opcodes, "v_cmp_lt_i16", "v_cmp_lt_u16") == 1


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_product_and_a_sum_are_one_instruction(target):
    a, b, c = words(10), words(11), words(12)
    body = "%x = mul i32 %a, %b\n%y = add i32 %x, %c\n%r = mul i32 %y, 17"
    result, opcodes = compute(target, "i32", body, a, b, c)
    np.testing.assert_array_equal(result, (a * b + c) * 17)
    assert count(opcodes, "v_mul_lo") == 0


@on_each_target
def test_a_wide_product_is_added_before_its_cross_terms(target):
    a, b, c = (words(seed, 2).view(np.uint64) for seed in (13, 14, 15))
    result, opcodes = compute(target, "i64", "%x = mul i64 %a, %b\n%r = add i64 %x, %c", a, b, c)
    np.testing.assert_array_equal(result, a * b + c)
    assert count(opcodes, "v_lshl_add_u64") == 0


@on_each_target
@pytest.mark.parametrize(("extension", "dtype"), [("sext", np.int32), ("zext", np.uint32)])
def test_an_extended_word_is_shifted_as_a_word(target, extension, dtype):
    a = words(16, 2).view(np.int64)
    body = f"%x = trunc i64 %a to i32\n%y = {extension} i32 %x to i64\n%r = shl i64 %y, 5"
    result, opcodes = compute(target, "i64", body, a)
    np.testing.assert_array_equal(result, a.astype(dtype).astype(np.int64) << 5)
    assert count(opcodes, "v_lshlrev_b64") == 0


def test_pieces_of_merged_loads_are_shifted_in_place():
    body = """%p = getelementptr i32, ptr addrspace(1) %data, i32 %tid
        %q = getelementptr i8, ptr addrspace(1) %p, i32 2
        %x = load i16, ptr addrspace(1) %p, align 4\n%y = load i16, ptr addrspace(1) %q
        %u = zext i16 %x to i32\n%v = zext i16 %y to i32\n%s = shl i32 %u, 16\n%t = shl i32 %v, 16
        %r = sub i32 %s, %t\nstore i32 %r, ptr addrspace(1) %p"""
    data = words(17)
    expected = (data << 16) - (data >> 16 << 16)
    opcodes = run_kernel("gfx1100", "ptr addrspace(1) %data", body, [data])
    np.testing.assert_array_equal(data, expected)
    assert count(opcodes, "v_lshrrev") == 0


@on_each_target
def test_bytes_of_a_struct_argument_come_through_the_scalar_cache(target):
    body = """%p = getelementptr i8, ptr addrspace(4) %s, i64 7\n%x = load i8, ptr addrspace(4) %p
        %r = zext i8 %x to i32\nstore i32 %r, ptr addrspace(1) %out"""
    out = np.zeros(1, np.uint32)
    parameters = "ptr addrspace(4) byref([2 x i32]) align 4 %s, ptr addrspace(1) %out"
    opcodes = run_kernel(target, parameters, body, [bytes(range(10, 18)), out])
    assert out[0] == 17
    assert count(opcodes, "global_load", "flat_load") == 0


@pytest.mark.parametrize("stride", [THREADS, -THREADS])
def test_rows_are_reached_from_the_address_before(stride):
    lines = ["%i0 = add i32 %tid, %start"]
    for row in range(6):
        lines += [
            f"%p{row} = getelementptr i32, ptr addrspace(1) %out, i32 %i{row}",
            f"store i32 {row}, ptr addrspace(1) %p{row}",
            f"%i{row + 1} = add nsw i32 %i{row}, %stride",
        ]
    out = np.zeros((6, THREADS), np.int32)
    args = [out, np.int32(0 if stride > 0 else 5 * THREADS), np.int32(stride)]
    opcodes = run_kernel("gfx942", "ptr addrspace(1) %out, i32 %start, i32 %stride", "\n".join(lines), args)
    assert (np.arange(6)[:: np.sign(stride)] == out.T).all()
    assert count(opcodes, "v_ashrrev", "v_mad_i64") == 1


@pytest.mark.parametrize("inner", ["and", "or", "xor"])
@pytest.mark.parametrize("outer", ["and", "xor"])
def test_any_two_logical_operations_are_one_truth_table(inner, outer):
    a, b, c = words(18), words(19), words(20)
    logic = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    result, opcodes = compute("gfx950", "i32", f"%x = {inner} i32 %a, %b\n%r = {outer} i32 %x, %c", a, b, c)
    np.testing.assert_array_equal(result, logic[outer](logic[inner](a, b), c))
    assert opcodes["v_bitop3_b32"] == 1


@pytest.mark.parametrize("operation", ["udiv", "urem"])
def test_a_word_is_divided_by_a_pair_as_a_word(operation):
    a = words(21, 2).view(np.uint64)
    b = np.maximum(words(22, 2).view(np.uint64) >> words(23, 1) % 64, 1)
    b[0] = 1 << 32
    result, opcodes = compute("gfx1100", "i64", f"%x = lshr i64 %a, 32\n%r = {operation} i64 %x, %b", a, b)
    np.testing.assert_array_equal(result, (a >> 32) // b if operation == "udiv" else (a >> 32) % b)
    assert count(opcodes, "v_mul_hi") == 2


@on_each_target
@pytest.mark.parametrize("low_first", [False, True])
def test_both_halves_of_a_product_come_from_one_instruction(target, low_first):
    a, b = words(24), words(25)
    low = "%l = mul i32 %b, %a\n"
    high = "%x = zext i32 %a to i64\n%y = zext i32 %b to i64\n%w = mul i64 %x, %y\n%s = lshr i64 %w, 32\n"
    body = (low + high if low_first else high + low) + "%h = trunc i64 %s to i32\n%r = xor i32 %h, %l"
    result, opcodes = compute(target, "i32", body, a, b)
    np.testing.assert_array_equal(result, (a.astype(np.uint64) * b >> 32).astype(np.uint32) ^ a * b)
    assert count(opcodes, "v_mul_") == 0


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("predicate", ["ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_select_of_what_was_compared_is_an_extreme(target, predicate, swapped):
    a, b = (words(seed).view(np.int32 if predicate[0] == "s" else np.uint32) for seed in (1, 2))
    choices = "i32 %b, i32 %a" if swapped else "i32 %a, i32 %b"
    result, opcodes = compute(target, "i32", f"%c = icmp {predicate} i32 %a, %b\n%r = select i1 %c, {choices}", a, b)
    np.testing.assert_array_equal(result, (np.maximum if (predicate[1] == "g") != swapped else np.minimum)(a, b))
    assert count(opcodes, "v_cndmask") == 0


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("bound", "compares"), [(5, 1), (-5, 2)])
def test_a_range_check_and_a_product_with_its_result(target, bound, compares):
    a, b = (words(1) % 20).astype(np.int32) - 10, words(2).view(np.int32)
    body = f"""%low = icmp sgt i32 %a, -1
      %high = icmp slt i32 %a, {bound}
      %inside = and i1 %high, %low
      %flag = zext i1 %inside to i32
      %r = mul i32 %flag, %b"""
    result, opcodes = compute(target, "i32", body, a, b)
    np.testing.assert_array_equal(result, b * ((a >= 0) & (a < bound)))
    assert (count(opcodes, "v_cmp"), count(opcodes, "v_mul")) == (compares, 0)


@pytest.mark.parametrize("target", TARGETS)
def test_long_division_of_small_and_large_numbers(target):
    a, b = (words(seed, 2).view(np.int64)[:, 0] >> (words(seed + 2) % 50) for seed in (1, 2))
    a[:128], b[:128] = a[:128] & 0xFFFFFFFF, b[:128] & 0xFFFF | 1
    result, opcodes = compute(target, "i64", "%r = srem i64 %a, %b", a, b)
    np.testing.assert_array_equal(result, np.fmod(a, b))
    assert count(opcodes, "v_rcp") == 2  # one on the short path


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("bit", [1, 16, 1 << 31])
@pytest.mark.parametrize("constant", [4, 1 << 31, 0x460, 0xFFFFFFFF])
@pytest.mark.parametrize(("predicate", "where_set"), [("eq", True), ("ne", True), ("eq", False)])
def test_a_constant_where_one_bit_is_set(target, bit, constant, predicate, where_set):
    a = words(1)
    choices = f"i32 {constant}, i32 0" if (predicate == "ne") == where_set else f"i32 0, i32 {constant}"
    body = f"%bit = and i32 %a, {bit}\n%c = icmp {predicate} i32 %bit, 0\n%r = select i1 %c, {choices}"
    result, opcodes = compute(target, "i32", body, a)
    np.testing.assert_array_equal(result, np.where((a & bit != 0) == where_set, constant, 0))
    assert count(opcodes, "v_cndmask") == (not where_set)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("constant", [0, 0x7FFF, 0x12345])
@pytest.mark.parametrize("first", [False, True])
def test_a_select_between_an_upper_half_and_a_constant(target, constant, first):
    a, b = words(1), words(2)
    choices = f"i32 {constant}, i32 %half" if first else f"i32 %half, i32 {constant}"
    body = f"%half = lshr i32 %a, 16\n%c = icmp ult i32 %a, %b\n%r = select i1 %c, {choices}"
    result, _ = compute(target, "i32", body, a, b)
    np.testing.assert_array_equal(result, np.where((a < b) == first, constant, a >> 16))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("mask", "fused"), [(0x7FFFFFFF, 1), (0xFFFFFFFF, 0)])
def test_a_sum_of_distances(target, mask, fused):
    a, b, c = words(1), words(2), words(3)
    body = f"""%x = and i32 %a, {mask}
      %y = lshr i32 %b, 1
      %d = sub i32 %x, %y
      %size = call i32 @llvm.abs.i32(i32 %d, i1 false)
      %r = add i32 %c, %size"""
    result, opcodes = compute(target, "i32", body, a, b, c)
    np.testing.assert_array_equal(result, c + abs(((a & mask) - (b >> 1)).view(np.int32)).view(np.uint32))
    assert count(opcodes, "v_sad_u32") == fused


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_product_with_a_constant(target):
    a = words(1).astype(np.uint16)
    result, opcodes = compute(target, "i16", "%r = mul i16 %a, -37", a)
    np.testing.assert_array_equal(result, a * np.uint16(0x10000 - 37))
    assert count(opcodes, "v_mul_lo_u32") == 0
