"""Floating-point arithmetic that NumPy lacks: fused multiply-add, flushing, rounding other than to nearest."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from wavec.emu.arrays import Array, as_bits

NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO = range(4)


@cache
def number_type(name: str) -> np.dtype[Any]:
    """A type of NumPy or of ml_dtypes, which takes half a second to import and which most kernels do not need."""
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def limits(dtype: np.dtype[Any]) -> Any:
    """`np.finfo`, for the types of ml_dtypes too."""
    import ml_dtypes

    describe: Any = ml_dtypes.finfo
    return describe(dtype)


def flush(value: Array) -> Array:
    """Denormals become zeros of their sign."""
    return np.where(np.abs(value) < np.finfo(value.dtype).tiny, np.copysign(0, value), value)


def quiet_bit(value: Array) -> int:
    return 1 << np.finfo(value.dtype).nmant - 1


def quiet(value: Array) -> Array:
    return (as_bits(value) | quiet_bit(value)).view(value.dtype)


def is_signalling(value: Array) -> Array:
    result: Array = np.isnan(value) & (as_bits(value) & quiet_bit(value) == 0)
    return result


def exponent_field(value: Array) -> Array:
    info = np.finfo(value.dtype)
    return (as_bits(value) >> info.nmant).astype(np.int32) & (1 << info.nexp) - 1


def to_integer(value: Array, dtype: type[np.integer]) -> Array:
    """Truncates and saturates; NaN gives 0."""
    info = np.iinfo(dtype)
    wide = value.astype(np.float64)
    return np.where(np.isnan(wide), 0, wide.clip(info.min, info.max)).astype(dtype)


def narrow_toward_zero(value: Array, dtype: type[np.floating]) -> Array:
    nearest = value.astype(dtype)
    return (as_bits(nearest) - (np.abs(nearest) > np.abs(value))).view(dtype)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product and its error (Dekker)."""

    def halves(x: Array) -> tuple[Array, Array]:
        scaled = x * (2.0**27 + 1)
        high = scaled - (scaled - x)
        return high, x - high

    (a_high, a_low), (b_high, b_low) = halves(a), halves(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def sum_to_odd(a: Array, b: Array) -> Array:
    """An inexact sum gets an odd last bit, so that rounding it again to fewer bits is as good as rounding once."""
    total, error = _two_sum(a, b)
    inexact = (error != 0) & np.isfinite(total)
    bits = as_bits(total) - (inexact & (np.signbit(error) != np.signbit(total)))
    result: Array = (bits | inexact).view(np.float64)
    return result


def fma(a: Array, b: Array, c: Array) -> Array:
    """a * b + c, rounded once."""
    if a.dtype == np.float64:
        return scaled_fma(a, b, c, np.zeros((1, 1), np.int32))
    product = np.multiply(a, b, dtype=np.float64)
    total = product + c
    result: Array = total.astype(a.dtype)
    # Rounding twice differs only where the first rounding lands halfway between two results.
    if ((as_bits(total) & 0x0FFFFFFF == 0) & (total != result)).any():
        return sum_to_odd(product, c.astype(np.float64)).astype(a.dtype)
    return result


def scaled_fma(a: Array, b: Array, c: Array, scale: Array) -> Array:
    """(a * b + c) * 2**scale, rounded once. For doubles, by Boldo and Melquiond's method on the mantissas."""
    if a.dtype != np.float64:
        total = sum_to_odd(np.multiply(a, b, dtype=np.float64), c.astype(np.float64))
        narrow: Array = np.ldexp(total, scale).astype(a.dtype)
        return narrow
    a, b, c, scale = np.broadcast_arrays(a, b, c, scale)
    (a_mantissa, a_exponent), (b_mantissa, b_exponent), (c_mantissa, c_exponent) = map(np.frexp, (a, b, c))
    # A term more than 200 bits below the other one only breaks ties, so the gap can be capped.
    gap = np.where(c == 0, 0, c_exponent - a_exponent - b_exponent)
    exponent = a_exponent + b_exponent + np.maximum(gap - 200, 0) + scale
    product, product_error = _two_product(a_mantissa, b_mantissa)
    high, low = _two_sum(np.ldexp(c_mantissa, gap.clip(-200, 200)), product)
    mantissa = high + sum_to_odd(low, product_error)
    result: Array = np.ldexp(mantissa, exponent)
    ordinary = np.isfinite(mantissa) & (product != 0)
    if not ordinary.all():
        result = np.where(ordinary, result, np.ldexp(a_mantissa * b_mantissa + c, scale))
    # A denormal result was rounded twice.
    size = np.frexp(mantissa)[1] + exponent
    denormal = ordinary & (mantissa != 0) & (size > -1078) & (size < -1020)
    for at in zip(*np.nonzero(denormal)):
        exact = (Fraction(a[at]) * Fraction(b[at]) + Fraction(c[at])) * Fraction(2) ** int(scale[at])
        result[at] = math.copysign(exact, mantissa[at])
    return result


def round_directed(nearest: Array, mode: int, exact: Callable[..., Fraction], operands: list[Array]) -> Array:
    """Corrects a result that was rounded to nearest, lane by lane, by comparing it with the exact one."""
    result, *operands = np.broadcast_arrays(nearest, *operands)
    result = result.copy()
    finite = np.logical_and.reduce([np.isfinite(operand) for operand in operands])
    for at in zip(*np.nonzero(finite)):
        value = exact(*(Fraction(operand[at].item()) for operand in operands))
        down = mode == DOWNWARD or (mode == TOWARD_ZERO and value > 0)
        rounded = float(result[at])
        if rounded > value if down else rounded < value:
            result[at] = np.nextafter(result[at], result.dtype.type(-np.inf if down else np.inf))
    return result
