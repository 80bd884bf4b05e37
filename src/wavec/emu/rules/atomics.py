"""Atomic operations. Lanes that meet at one address take their turns in the order of wave and lane."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wavec.emu.arrays import Array, as_bits
from wavec.emu.floats import number_type
from wavec.emu.rules.floating import maximum, minimum


@dataclass(frozen=True)
class Atomic:
    update: Callable[..., Array]  # from the old value and the lane's data to the new value
    kind: str = "u"  # NumPy's letter for the type
    operands: int = 1

    def apply(self, memory: Array, offsets: Array, data: list[Array]) -> tuple[Array, bool]:
        """Returns what each lane found, and whether any changed it."""
        dtype = f"{self.kind}{memory.itemsize}"
        order = np.argsort(offsets, kind="stable")
        offsets, data = offsets[order], [part[order].view(dtype) for part in data]
        starts = np.flatnonzero(np.r_[True, offsets[1:] != offsets[:-1]])
        ends = np.r_[starts[1:], len(offsets)]
        before = memory[offsets[starts]].view(dtype)
        current, found = before.copy(), np.empty(len(offsets), dtype)
        # Each turn serves every address at once, until it is quicker to finish the crowded ones singly.
        crowded, turn = np.arange(len(starts)), 0
        while len(crowded) and len(crowded) >= (ends[crowded] - starts[crowded]).max() - turn:
            items = starts[crowded] + turn
            found[items] = current[crowded]
            current[crowded] = self.update(current[crowded], *[part[items] for part in data])
            crowded, turn = crowded[items + 1 < ends[crowded]], turn + 1
        for at in crowded:
            queue = slice(starts[at] + turn, ends[at])
            history = self._history(current[at : at + 1], [part[queue] for part in data])
            found[queue], current[at] = history[:-1], history[-1]
        memory[offsets[starts]] = current.view(memory.dtype)
        result = np.empty_like(found)
        result[order] = found
        return as_bits(result), not np.array_equal(as_bits(before), as_bits(current))

    def _history(self, first: Array, data: list[Array]) -> Array:
        """The values that one address goes through."""
        history = np.concatenate([first, data[0]])
        if isinstance(self.update, np.ufunc):
            return self.update.accumulate(history, dtype=history.dtype)
        if self.update is _swap:
            return history
        # Skips ahead to the next lane that changes the value: of many compare-and-swaps, few succeed.
        at, window = 0, 16
        while at < len(data[0]):
            old = history[at : at + 1]
            new = self.update(old, *[part[at : at + window] for part in data])
            differs = as_bits(new) != as_bits(old)
            count = int(differs.argmax()) + 1 if differs.any() else len(new)
            history[at + 1 : at + 1 + count] = new[:count]
            at, window = at + count, 4 * count
        return history


def _swap(old: Array, new: Array) -> Array:
    return new


def _compare_and_swap(old: Array, new: Array, expected: Array) -> Array:
    return np.where(old == expected, new, old)


def _add_pairs(type_name: str, old: Array, data: Array) -> Array:
    dtype = number_type(type_name)
    total: Array = old[:, None].view(dtype) + data[:, None].view(dtype)
    return total.view(np.uint32)[:, 0]


FLOAT_ADD, FLOAT_MIN, FLOAT_MAX = Atomic(np.add, "f"), Atomic(minimum, "f"), Atomic(maximum, "f")

# By the names of the vector memory instructions, without the `_x2` of the 64-bit forms.
ATOMICS = {
    "swap": Atomic(_swap),
    "cmpswap": Atomic(_compare_and_swap, operands=2),
    "fcmpswap": Atomic(_compare_and_swap, "f", operands=2),
    "add": Atomic(np.add),
    "sub": Atomic(np.subtract),
    "rsub": Atomic(lambda old, data: data - old),
    "csub": Atomic(lambda old, data: np.where(old < data, 0, old - data)),
    "cond_sub_u32": Atomic(lambda old, data: np.where(old < data, old, old - data)),
    "smin": Atomic(np.minimum, "i"),
    "smax": Atomic(np.maximum, "i"),
    "umin": Atomic(np.minimum),
    "umax": Atomic(np.maximum),
    "and": Atomic(np.bitwise_and),
    "or": Atomic(np.bitwise_or),
    "xor": Atomic(np.bitwise_xor),
    "inc": Atomic(lambda old, limit: np.where(old >= limit, 0, old + 1)),
    "dec": Atomic(lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1)),
    "fmin": FLOAT_MIN,
    "fmax": FLOAT_MAX,
    **{f"{name}_f{n}": a for name, a in (("add", FLOAT_ADD), ("min", FLOAT_MIN), ("max", FLOAT_MAX)) for n in (32, 64)},
    "pk_add_f16": Atomic(partial(_add_pairs, "float16")),
    "pk_add_bf16": Atomic(partial(_add_pairs, "bfloat16")),
}
