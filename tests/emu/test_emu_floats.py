"""Results that must be right to the last bit, against exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from emu_kernels import evaluate, u32

REGISTERS = {np.float16: "v{}", np.float32: "v{}", np.float64: "v[{}:{}]"}


def nearest(value, dtype):
    info = np.finfo(dtype)
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(size / unit) * unit
    return (-1 if value < 0 else 1) * (math.inf if rounded > Fraction(float(info.max)) else float(rounded))


def any_floats(rng, dtype, count):
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(values), values, 1)


def hard_fma_operands(dtype):
    """Any exponents; products just off a tie, by an addend far below them; sums that cancel; tiny results."""
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    a, b, c = (any_floats(rng, dtype, 1024) for _ in range(3))
    half = (info.nmant + 1) // 2
    odd = [2 * rng.integers(2 ** (n - 1), 2**n, 256) + 1 for n in (half, info.nmant - half)]
    a[:256], b[:256], c[:256] = *odd, rng.choice([-1, 1], 256) * 2.0 ** (-3 * half)
    a[256:768], b[256:768] = rng.uniform(1, 2, (2, 512))
    c[256:512] = -(a[256:512] * b[256:512])
    a[512:768] *= info.tiny
    b[512:768] /= 8
    c[512:768] = rng.integers(-999, 999, 256) * info.smallest_subnormal
    return a, b, c


@pytest.mark.parametrize("dtype", REGISTERS)
def test_fma_rounds_once(dtype):
    a, b, c = hard_fma_operands(dtype)
    names = ", ".join(REGISTERS[dtype].format(n, n + 1) for n in (40, 10, 20, 30))
    found = evaluate(f"v_fma_f{np.finfo(dtype).bits} {names}", a, b, c, result=dtype)
    exact = [Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)) for x, y, z in zip(a, b, c)]
    assert found.tolist() == [nearest(value, dtype) for value in exact]


def test_fma_of_special_doubles():
    rows = [(1e300, 1e300, -np.inf), (np.inf, 0, 1), (-0.0, 1, -0.0), (1, 1, -1), (-1e-300, 1e-300, 0), (0, 1, 5e-324)]
    found = evaluate("v_fma_f64 v[40:41], v[10:11], v[20:21], v[30:31]", *np.array(rows).T, result=np.float64)
    assert list(map(repr, found.tolist())) == ["-inf", "nan", "-0.0", "0.0", "-0.0", "5e-324"]


DIVIDE = """
    v_div_scale_{t} {d}, s[20:21], {b}, {b}, {a}
    v_div_scale_{t} {n}, vcc, {a}, {b}, {a}
    v_rcp_{t} {r}, {d}
    v_fma_{t} {e}, -{d}, {r}, 1.0
    v_fma_{t} {r}, {e}, {r}, {r}
    v_mul_{t} {q}, {n}, {r}
    v_fma_{t} {e}, -{d}, {q}, {n}
    v_fma_{t} {q}, {e}, {r}, {q}
    v_fma_{t} {e}, -{d}, {q}, {n}
    v_div_fmas_{t} {q}, {e}, {r}, {q}
    v_div_fixup_{t} {q}, {q}, {b}, {a}
"""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_division_sequence_is_correctly_rounded(dtype):
    rng, info = np.random.default_rng(2), np.finfo(dtype)
    edges = np.array([0, -0.0, 1, 3, np.inf, np.nan, info.max, info.max / 3, info.tiny, 3 * info.smallest_subnormal])
    a, b = any_floats(rng, dtype, 32768), any_floats(rng, dtype, 32768)
    a[:100], b[:100] = edges.repeat(10), np.tile(edges, 10)
    numbers = {"a": 10, "b": 20, "d": 30, "n": 32, "r": 34, "e": 36, "q": 40}
    names = {name: REGISTERS[dtype].format(n, n + 1) for name, n in numbers.items()}
    found = evaluate(DIVIDE.format(t=f"f{info.bits}", **names), a, b, result=dtype)
    with np.errstate(all="ignore"):
        expected = a / b
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


def test_trig_preop_gives_the_digits_of_two_over_pi():
    found = evaluate("v_trig_preop_f64 v[40:41], v[10:11], v20", np.ones(2), u32(0, 1), result=np.float64)
    assert found.tolist() == [0xA2F9836E4E441529 // 2**11 / 2**53, (0x529FC2757D1F534 >> 6 & 2**53 - 1) / 2**106]


@pytest.mark.parametrize(
    ("mode", "expected"), [(0, [0, 0]), (1, [0x800000, 0]), (2, [0, 0x400000]), (3, [0x800000, 0x400000])]
)
def test_denormal_modes(mode, expected):
    a, b = u32(0x400000, 0x800000), np.float32([2, 0.5])
    assert evaluate("v_mul_f32 v40, v10, v20", a, b, denorm_mode_32=mode).tolist() == expected


@pytest.mark.parametrize(("mode", "expected"), [(0, [0, 0]), (1, [1, 0]), (2, [0, 1]), (3, [0, 0])])
def test_rounding_modes(mode, expected):
    a, b = np.float32([1, -1, 1]), np.float32([1e-20, -1e-20, -1])
    found = evaluate(f"s_round_mode {mode}\nv_add_f32 v40, v10, v20", a, b, target="gfx1100")
    assert (found - a.view(np.uint32))[:2].tolist() == expected
    assert found[2] == (2**31 if mode == 2 else 0)


def test_waves_with_different_modes_at_one_address():
    body = """
        v_readfirstlane_b32 s20, v0
        s_lshr_b32 s20, s20, 6
        s_mul_i32 s20, s20, 3
        s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s20
        v_add_f32 v40, v10, v10
    """
    assert evaluate(body, np.ones(128, np.uint32)).tolist() == [0] * 64 + [2] * 64
