"""Operations on neighbouring elements become packed ones, and halves are written where they belong."""

import random

import numpy as np
import pytest
from folding import TARGETS, assert_same_floats, compute, count, reals, run_kernel, words

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def elementwise(element, lanes, steps):
    """`steps` makes %r# from %a# and %b#; # stands for the element's number."""
    type = f"<{lanes} x {element}>"
    lines, whole = [], "poison"
    for lane in range(lanes):
        lines += [f"%{name}{lane} = extractelement {type} %{name}, i32 {lane}" for name in "ab"]
    for lane in range(lanes):
        lines.append(steps.replace("#", str(lane)))
    for lane in range(lanes):
        name = "%r" if lane == lanes - 1 else f"%whole{lane}"
        lines.append(f"{name} = insertelement {type} {whole}, {element} %r{lane}, i32 {lane}")
        whole = name
    return type, "\n".join(lines)


@pytest.mark.parametrize(
    ("target", "element", "dtype"),
    [("gfx942", "float", np.float32), *((target, "half", np.float16) for target in TARGETS[1:])],
)
def test_chains_written_one_after_another_are_packed(target, element, dtype):
    a, b = reals(1, 4, dtype=dtype), reals(2, 4, dtype=dtype)
    steps = f"%x# = fmul {element} %a#, %b#\n%y# = fsub {element} %x#, %a0\n%r# = fmul {element} %y#, 3.0"
    result, opcodes = compute(target, *elementwise(element, 4, steps), a, b)
    assert_same_floats(result, (a * b - a[:, :1]) * dtype(3))
    assert count(opcodes, "v_pk_") == 6
    assert count(opcodes, "v_perm", "v_mul_f", "v_sub_f") == 0


def test_an_operation_is_not_paired_with_its_own_operand():
    a, b = reals(3, 2), reals(4, 2)
    type, body = elementwise("float", 2, "")
    body = body.replace("%whole0 =", "%r0 = fmul float %a0, %b0\n%r1 = fmul float %r0, %b1\n%whole0 =")
    result, opcodes = compute("gfx942", type, body, a, b)
    assert_same_floats(result, np.stack([a[:, 0] * b[:, 0], a[:, 0] * b[:, 0] * b[:, 1]], 1))
    assert count(opcodes, "v_pk_") == 0


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("target", "element", "dtype"),
    [("gfx942", "float", np.float32), ("gfx942", "half", np.float16), ("gfx1100", "half", np.float16)],
)
def test_random_chains_with_crossings_keep_their_values(seed, target, element, dtype):
    choose = random.Random(seed).choice
    a, b = reals(seed, 4, dtype=dtype), reals(seed + 50, 4, dtype=dtype)
    values = {f"%{name}{lane}": array[:, lane] for name, array in (("a", a), ("b", b)) for lane in range(4)}
    operations = {"fadd": np.add, "fsub": np.subtract, "fmul": np.multiply}
    stems = ["a", "b", "s", "t", "u", "v", "r"]
    plan = [(stems[k], choose(list(operations)), stems[k - 1], choose(stems[:k])) for k in range(2, len(stems))]
    lines = []
    for lane in range(4):
        for stem, operation, left, right in plan:
            x, y = f"%{left}{lane}", choose([f"%{right}{lane}"] * 6 + [choose(list(values))])
            lines.append(f"%{stem}{lane} = {operation} {element} {x}, {y}")
            values[f"%{stem}{lane}"] = operations[operation](values[x], values[y])
    type, body = elementwise(element, 4, "")
    result, _ = compute(target, type, body.replace("%whole0 =", "\n".join([*lines, "%whole0 ="])), a, b)
    assert_same_floats(result, np.stack([values[f"%r{lane}"] for lane in range(4)], 1))


@pytest.mark.parametrize("target", ["gfx803", "gfx942", "gfx950", "gfx1030", "gfx1100"])
def test_halves_are_rounded_straight_into_their_word(target):
    a, b = reals(5, 4, dtype=np.float16), reals(6, 4, dtype=np.float16)
    steps = """%x# = fpext half %a# to float\n%y# = fpext half %b# to float\n%z# = fmul float %x#, %y#
        %w# = call float @llvm.floor.f32(float %z#)\n%r# = fptrunc float %w# to half"""
    result, opcodes = compute(target, *elementwise("half", 4, steps), a, b)
    assert_same_floats(result, np.floor(a.astype(np.float32) * b).astype(np.float16))
    assert count(opcodes, "v_perm", "v_or_b32", "v_lshl_or") == 0


@pytest.mark.parametrize(("target", "merged"), [("gfx900", True), ("gfx942", False), ("gfx1100", True)])
@pytest.mark.parametrize("order", ["xy", "yx"])
def test_scattered_halves_are_loaded_into_one_word(target, merged, order):
    lines = [f"%{name}.at = getelementptr i16, ptr addrspace(1) %{name}.all, i32 %tid" for name in "xy"]
    lines += [f"%{name} = load i16, ptr addrspace(1) %{name}.at" for name in order]
    lines.append("""%h = insertelement <2 x i16> poison, i16 %x, i32 0\n%w = insertelement <2 x i16> %h, i16 %y, i32 1
        %p = getelementptr i32, ptr addrspace(1) %out, i32 %tid\nstore <2 x i16> %w, ptr addrspace(1) %p""")
    x, y = words(1).astype(np.uint16), words(2).astype(np.uint16)
    out = np.zeros((len(x), 2), np.uint16)
    parameters = "ptr addrspace(1) %out, ptr addrspace(1) %x.all, ptr addrspace(1) %y.all"
    opcodes = run_kernel(target, parameters, "\n".join(lines), [out, x, y])
    np.testing.assert_array_equal(out, np.stack([x, y], 1))
    assert (count(opcodes, "v_perm", "v_lshl_or") == 0) == merged


def test_a_packed_operation_on_misaligned_elements_is_split():
    a, b = reals(7, 4), reals(8, 4)
    body = """%x = shufflevector <4 x float> %a, <4 x float> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 0>
        %r = fmul <4 x float> %x, %b"""
    result, opcodes = compute("gfx942", "<4 x float>", body, a, b)
    assert_same_floats(result, np.roll(a, -1, 1) * b)
    assert count(opcodes, "v_mul_f32") == 4
