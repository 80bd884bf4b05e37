import numpy as np
import pytest

from wavec.ir.floats import float_bits, float_text, parse_float
from wavec.ir.types import BFLOAT, F32, F64, HALF


@pytest.mark.parametrize(
    ("text", "type", "bits"),
    [
        ("1.0", HALF, 0x3C00),
        ("1.0", BFLOAT, 0x3F80),
        ("-0.0", F32, 0x80000000),
        ("1.000000e-01", F32, 0x3DCCCCCD),
        ("0x3FB99999A0000000", F32, 0x3DCCCCCD),
        ("0x7FF0000020000000", F32, 0x7F800001),
        ("0x36A0000000000000", F32, 1),
        ("f0x3FB8AA3B", F32, 0x3FB8AA3B),
        ("-inf", F32, 0xFF800000),
        ("+qnan", F64, 0x7FF8 << 48),
        ("+nan(0x3F)", BFLOAT, 0x7FFF),
        ("-snan(0x1)", HALF, 0xFC01),
    ],
)
def test_literals(text, type, bits):
    assert parse_float(text, type) == bits


@pytest.mark.parametrize(("type", "dtype", "exponents"), [(HALF, np.float16, 28), (F32, np.float32, 155)])
def test_rounding_agrees_with_numpy(type, dtype, exponents):
    generator = np.random.default_rng(0)
    width = np.finfo(dtype).nmant + 3  # so that many are ties
    numbers = np.ldexp(
        generator.integers(-(1 << width), 1 << width, 3000) / (1 << width),
        generator.integers(-exponents, exponents, 3000),
    )
    with np.errstate(over="ignore"):
        expected = numbers.astype(dtype).view(f"u{type.bits // 8}")
    assert [float_bits(float(number), type) for number in numbers] == expected.tolist()


@pytest.mark.parametrize("type", [HALF, BFLOAT, F32, F64])
def test_printed_literals_read_back_exactly(type):
    patterns = np.random.default_rng(1).integers(0, 1 << type.bits, 2000, dtype=np.uint64).tolist()
    assert [parse_float(float_text(bits, type), type) for bits in patterns] == patterns
