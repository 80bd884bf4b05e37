"""Variables that move evenly round a loop, and the loads whose addresses are linear in them."""

from __future__ import annotations

from dataclasses import dataclass

from fuzz.memory import GLOBAL, INPUT_BYTES, WINDOW, load_run, offset
from fuzz.values import I32, I64, Type, Value, Writer, splat

_START, _SPREAD, _LARGEST_STEP, _MOST_TRIPS = 16, 15, 3, 5
_WIDEST = 1500  # range of an index


@dataclass(frozen=True)
class _Ranged:
    value: Value
    low: int
    high: int


def _small(w: Writer, type: Type, mask: int) -> _Ranged:
    """Often a value that no loop changes."""
    if w.chance(0.4):
        number = w.rng.randint(1, mask)
        return _Ranged(splat(type, number), number, number)
    early = [value for value in w.pool if value.type == I32][:3]
    return _Ranged(w.binary("and", w.convert(w.rng.choice(early), type), mask), 0, mask)


def _combined(w: Writer, op: str, a: _Ranged, b: _Ranged) -> _Ranged:
    """With some of the flags that the ranges allow."""
    ends = [
        x + y if op == "add" else x - y if op == "sub" else x * y if op == "mul" else x << y
        for x in (a.low, a.high)
        for y in (b.low, b.high)
    ]
    flags = " nuw" * (min(a.low, b.low, *ends) >= 0 and w.chance(0.6)) + " nsw" * w.chance(0.85)
    return _Ranged(w.binary(op + flags, a.value, b.value), min(ends), max(ends))


class Stride:
    """Its variable may pass through zero, or wrap around at the largest signed number."""

    def __init__(self, w: Writer) -> None:
        self.type = w.rng.choice([I32, I32, I32, I64, Type("i16")])
        self.wraps, self.descends = w.chance(0.1), w.chance(0.25)
        self.bias = (1 << self.type.width - 1) - 24 if self.wraps else w.rng.choice([0, 0, -24])
        self.flags = " nuw" * (self.bias >= 0 and not self.descends and w.chance(0.6))
        self.flags += " nsw" * (not self.wraps and w.chance(0.85))
        self.first = splat(self.type, self.bias + _START)

    def start_and_step(self, w: Writer) -> tuple[Value, Value]:
        start = w.binary("add", _small(w, self.type, _SPREAD).value, self.first) if w.chance(0.6) else self.first
        step = _small(w, self.type, _LARGEST_STEP)
        if self.descends and step.low:
            return start, splat(self.type, -step.low)
        return start, w.binary("sub", splat(self.type, 0), step.value) if self.descends else step.value

    def load(self, w: Writer, variable: Value) -> None:
        low, reach = _START + self.bias * (not self.wraps), _LARGEST_STEP * _MOST_TRIPS
        variable = w.binary("sub", variable, self.bias) if self.wraps else variable
        index = _Ranged(variable, low - reach, low + _SPREAD + reach)
        for op in w.rng.choices(["add", "add", "sub", "mul", "shl", "extend"], k=w.rng.randrange(5)):
            if op == "extend":
                kind = w.rng.choice(["sext", "zext", "zext nneg"]) if index.low >= 0 else "sext"
                index = _Ranged(w.cast(kind, index.value, I64), index.low, index.high)
            elif op in ("add", "sub"):
                index = _combined(w, op, *w.rng.sample([index, _small(w, index.value.type, 15)], 2))
            elif 16 * max(index.high, -index.low) <= _WIDEST:
                index = _combined(w, op, index, _small(w, index.value.type, 3))
        size = w.rng.choice(
            [n for n in (1, 2, 4, 4, 8, 16) if n * (index.high - index.low + 16) + WINDOW < INPUT_BYTES]
        )
        base = offset(w, Value(GLOBAL, "%in"), -index.low * size)
        base = offset(w, base, _small(w, I32, 15).value, size) if w.chance(0.4) else base
        load_run(w, offset(w, base, index.value, size), WINDOW, size)
