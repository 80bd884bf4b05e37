"""Short branches inside one block of the graph, as front ends write them round masked accesses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fuzz import memory
from fuzz.memory import GLOBAL, INPUT_BYTES, WINDOW
from fuzz.values import I32, Value, Writer

Side = Callable[[], Value | None]


def _branch(w: Writer, condition: Value, arm: Side, other: Side | Value | None) -> None:
    """`other` is the second arm, or what the way round the first one brings to the join."""
    stem, size = f"m{w.fresh(I32, True).name[2:]}", len(w.pool)
    arms = {f"{stem}.a": arm} | ({f"{stem}.b": other} if callable(other) else {})
    entries = {} if callable(other) else {w.label: other}
    targets = w.rng.sample([*arms, stem][:2], 2)
    w.do(f"br {{0}}, label %{targets[0]}, label %{targets[1]}", condition)
    for label, fill in arms.items():
        w.start_block(label)
        entries[label] = fill()
        w.do(f"br label %{stem}")
        del w.pool[size:]
    w.start_block(stem)
    if values := [value for value in entries.values() if value]:
        listed = ", ".join(f"[{{{at}.name}}, %{label}]" for at, label in enumerate(entries))
        phi = w.emit(values[0].type, f"phi {values[0].type} {listed}", *values)
        w.pool.append(replace(phi, uniform=phi.uniform and condition.uniform))


def _masked_access(w: Writer, condition: Value) -> None:
    type, stores = memory.memory_type(w), w.chance(0.35)
    base, room = (memory.window(w), WINDOW) if stores or w.chance(0.6) else (Value(GLOBAL, "%in"), INPUT_BYTES)
    value = w.without_nan(w.operand(type))
    early = memory.place(w, base, type.bits // 8, room) if w.chance(0.6) else None

    def arm() -> Value | None:
        address, align = early or memory.place(w, base, type.bits // 8, room)
        if stores:
            w.do(f"store {{0}}, {{1}}, align {align}{memory.tag(w)}", value, address)
            return None
        loaded = w.emit(type, f"load {type}, {{0}}, align {align}{memory.tag(w)}", address)
        return w.binary("xor", loaded, value) if not type.is_float and w.chance(0.2) else loaded

    _branch(w, condition, arm, None if stores else value)


def masked_accesses(w: Writer) -> None:
    condition = w.condition()
    for _ in range(w.rng.choice([1, 2, 2, 4])):
        _masked_access(w, condition)
        condition = w.condition() if w.chance(0.7) else condition


def twin_arms(w: Writer) -> None:
    """Both compute nearly the same expression, and a store keeps them from becoming a select."""
    start = w.pick(I32)
    steps = [(w.rng.choice(["add", "and", "or", "xor", "lshr"]), w.below(I32, 32)) for _ in range(w.rng.randint(1, 3))]

    def arm() -> Value:
        memory.store(w)
        value = start
        for op, operand in steps:
            value = w.binary(op if w.chance(0.9) else "shl", value, operand)
        return value

    _branch(w, w.condition(), arm, arm)


STATEMENTS: list[Callable[[Writer], None]] = [masked_accesses, masked_accesses, twin_arms]
