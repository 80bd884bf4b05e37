"""The helper instructions of division and of trigonometric range reduction."""

from __future__ import annotations

from functools import cache

import numpy as np

from wavec.emu import floats
from wavec.emu.arrays import Array

_TWO_OVER_PI_BITS = 1201


def _limits(value: Array) -> tuple[int, int]:
    """The difference of exponents from which a quotient is scaled, and the power of two that scales it."""
    return (96, 64) if value.itemsize == 4 else (768, 128)


def scale(value: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    """Moves one of the two operands to where Newton's method meets neither denormals nor overflow.

    The flag tells `fused_scale` that the quotient changed too.
    """
    info, (far, step) = np.finfo(value.dtype), _limits(value)
    top, bottom = floats.exponent_field(numerator), floats.exponent_field(denominator)
    large_quotient, small_quotient = top - bottom >= far, top - bottom <= -far
    tiny_reciprocal = np.abs(denominator) >= 1 / info.tiny
    is_denominator = value == denominator
    cases = [
        (large_quotient, step * is_denominator),
        (bottom == 0, step),
        (tiny_reciprocal & small_quotient, -step * is_denominator),
        (tiny_reciprocal, -step),
        (small_quotient, step * ~is_denominator),
        (top <= info.nmant + 1, step),
    ]
    scaled = np.ldexp(value, np.select([when for when, _ in cases], [power for _, power in cases], 0))
    zero = (numerator == 0) | (denominator == 0)
    return np.where(zero, np.nan, scaled), (large_quotient | small_quotient) & ~zero


def fused_scale(a: Array, b: Array, quotient: Array, scaled: Array) -> Array:
    """The last Newton step, which also undoes `scale`. The size of the quotient tells in which direction."""
    step = np.int32(_limits(quotient)[1])
    return floats.scaled_fma(a, b, quotient, np.where(np.abs(quotient) >= 2, step, -step) * scaled)


def fix_up(quotient: Array, denominator: Array, numerator: Array) -> Array:
    """Gives the quotient its sign, and the special cases their IEEE results."""
    info = np.finfo(quotient.dtype)
    special = ~np.isfinite(numerator) | ~np.isfinite(denominator) | (numerator == 0) | (denominator == 0)
    underflows = floats.exponent_field(numerator) - floats.exponent_field(denominator) < info.minexp - info.nmant - 1
    size = np.where(underflows, 0, np.where(np.isfinite(quotient), np.abs(quotient), np.inf))
    direct = numerator / denominator
    return np.where(special, direct, np.copysign(size, direct))


@cache
def _two_over_pi() -> Array:
    """53 bits of 2/pi from each position on. Pi comes from Machin's formula."""
    one = 1 << _TWO_OVER_PI_BITS + 64

    def arccot(x: int) -> int:
        return sum((-1) ** (n // 2) * (one // x**n // n) for n in range(1, _TWO_OVER_PI_BITS, 2))

    digits = (2 * one << _TWO_OVER_PI_BITS) // (16 * arccot(5) - 4 * arccot(239))
    starts = range(_TWO_OVER_PI_BITS + 1)
    return np.array([digits << start + 53 >> _TWO_OVER_PI_BITS & 2**53 - 1 for start in starts], np.float64)


def trig_preop(value: Array, segment: Array) -> Array:
    """A segment of 2/pi, starting at the bits that matter to `value`."""
    exponent = floats.exponent_field(value)
    shift = (segment & 31) * 53 + np.maximum(exponent - 1077, 0)
    digits = _two_over_pi()[np.minimum(shift, _TWO_OVER_PI_BITS)]
    result: Array = np.ldexp(digits, 128 * (exponent >= 1968) - 53 - shift)
    return result
