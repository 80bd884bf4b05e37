"""Compares, scalar and vector."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from wavec.emu import floats
from wavec.emu.alu import Rule
from wavec.emu.arrays import Array
from wavec.emu.operands import Builder

Test = Callable[[Array, Array], Array]


def _negated(test: Test) -> Test:
    return lambda a, b: ~test(a, b)


_ORDERINGS: dict[str, Test] = {
    "f": lambda a, b: np.zeros((1, 1), bool),
    "lt": np.less,
    "eq": np.equal,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_INTEGER: dict[str, Test] = {**_ORDERINGS, "ne": np.not_equal, "lg": np.not_equal, "t": _negated(_ORDERINGS["f"])}
_ORDERED: dict[str, Test] = {
    **_ORDERINGS,
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
}
_OPPOSITES = {"f": "tru", "o": "u"}
_FLOAT = {
    **_ORDERED,
    **{_OPPOSITES.get(name, f"n{name}"): _negated(test) for name, test in _ORDERED.items()},
    "t": _INTEGER["t"],
}


def _is_in_class(value: Array, classes: Array) -> Array:
    """The bits of `classes`: signalling NaN, quiet NaN, then the kinds of number from -inf to +inf."""
    rank = (value != 0).astype(np.int32) + (floats.exponent_field(value) != 0) + np.isinf(value)
    number = np.where(np.signbit(value), 5 - rank, 6 + rank)
    result: Array = classes >> np.where(np.isnan(value), ~floats.is_signalling(value), number) & 1 == 1
    return result


def _twice(test: Test, a: Array, b: Array) -> tuple[Array, Array]:
    result = test(a, b)
    return result, result


def _vector(suffix: str, sources: str, test: Test, denormals: str = "by mode") -> Iterator[tuple[str, Builder]]:
    plain = Rule(f"mask = {sources}", test, denormals=denormals)
    with_exec = Rule(f"mask mask@exec = {sources}", partial(_twice, test), denormals=denormals)
    yield from ((f"v_cmp_{suffix}", plain), (f"v_cmpx_{suffix}", with_exec))
    yield from ((f"v_cmps_{suffix}", plain), (f"v_cmpsx_{suffix}", with_exec))  # gfx6 and gfx7: these also signal


def _zero_extended(test: Test, a: Array, immediate: Array) -> Array:
    return test(a, immediate & 0xFFFF)


def _rules() -> Iterator[tuple[str, Builder]]:
    for types, tests in ((("i16", "u16", "i32", "u32", "i64", "u64"), _INTEGER), (("f16", "f32", "f64"), _FLOAT)):
        for t in types:
            for name, test in tests.items():
                yield from _vector(f"{name}_{t}", f"{t} {t}", test)
                yield f"s_cmp_{name}_{t}", Rule(f"scc = {t} {t}", test)
    for name, test in _INTEGER.items():
        yield f"s_cmpk_{name}_i32", Rule("scc = i32 imm", test)
        yield f"s_cmpk_{name}_u32", Rule("scc = u32 imm", partial(_zero_extended, test))
    for t, classes in (("f16", "u16"), ("f32", "u32"), ("f64", "u32")):
        yield from _vector(f"class_{t}", f"{t} {classes}", _is_in_class, "kept")


RULES = dict(_rules())
