"""Runs machine code on the emulator and compares its buffers with those that the IR gives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.faults import Fault
from wavec.emu.launch import emulate
from wavec.emu.races import Race
from wavec.interpreter import floating
from wavec.interpreter.lanes import APPROXIMATE, ARBITRARY, EXACT
from wavec.interpreter.launch import Outcome
from wavec.interpreter.state import Launch
from wavec.ir import ops, types
from wavec.ir.types import BFLOAT, F32, F64, HALF, Type
from wavec.ir.values import Instruction, MetadataNode, find_metadata

# How far an approximate result may lie from the IR's, as a share of its size or of the size of its neighbours.
TOLERANCES = {F64: 1e-9, F32: 1e-3, HALF: 1e-2, BFLOAT: 3e-2}


@dataclass(frozen=True)
class Comparison:
    """Counts of the bytes that the IR stored to buffers, and the first difference if there is one."""

    exact: int = 0
    approximate: int = 0
    undefined: int = 0
    difference: str = ""
    races: tuple[Race, ...] = ()
    position: int = -1  # of the store in the source
    faulted: bool = False  # the code did not run to its end


def compare(
    outcome: Outcome, hsaco: bytes, kernel: str, args: Sequence[object], lds: int, max_steps: int
) -> Comparison:
    """`args` are those that the IR was run on. They stay as they are."""
    launch, memory = outcome.launch, outcome.launch.memory
    got = memory.data[: memory.shared_size].copy()
    given = list(args)
    for index, span in outcome.buffers.items():
        got[span] = np.asarray(args[index]).ravel("K").view(np.uint8)
        given[index] = got[span]
    try:
        races = emulate(hsaco, kernel, launch.grid, launch.block, given, lds, max_steps, races=True).races
    except Fault as fault:
        return Comparison(difference=f"the IR runs to its end, but the code does not: {fault}", faulted=True)
    doubt, stamps = memory.doubt[: memory.shared_size], memory.last_store
    wrong = np.flatnonzero((got != memory.data[: memory.shared_size]) & (doubt < ARBITRARY))
    with np.errstate(all="ignore"):
        wrong = wrong[~_close(launch, got, wrong)]
    written = np.concatenate([doubt[span][stamps[span] >= 0] for span in outcome.buffers.values()] or [doubt[:0]])
    exact, undefined = int((written == EXACT).sum()), int((written >= ARBITRARY).sum())
    counts = exact, written.size - exact - undefined, undefined
    if not wrong.size:
        return Comparison(*counts, races=races)
    first = int(wrong[stamps[wrong].astype(np.uint64).argmin()])  # bytes that the IR never wrote come last
    difference, position = _describe(outcome, got, first, wrong.size)
    return Comparison(*counts, difference, races, position)


def _stored_type(inst: Instruction) -> Type:
    type = inst.operands[inst.op in (ops.ATOMICRMW, ops.CMPXCHG)].type.element
    is_number = type.kind in (types.INTEGER, types.FLOAT) and type.bits in (8, 16, 32, 64)
    return type if is_number else types.I8


def _items(data: Array, starts: Array, type: Type) -> Array:
    places = np.minimum(starts[:, None] + np.arange(type.store_size), data.size - 1)
    return data[places].view(f"u{type.store_size}")[:, 0]


def _starts(launch: Launch, places: Array, size: int) -> Array:
    """Where the items begin that hold these bytes. Items are counted from the start of their region."""
    regions = np.unique(launch.memory.starts)
    starts: Array = places - (places - regions[np.searchsorted(regions, places, "right") - 1]) % size
    return starts


def _close(launch: Launch, got: Array, wrong: Array) -> Array:
    """Which of the differing bytes belong to approximate values that are near enough.

    A float that was stored as an integer may be near in any format; an integer made from floats may be off by one.
    """
    memory, close = launch.memory, np.zeros(wrong.size, bool)
    doubt = memory.doubt[: memory.shared_size]
    if not doubt[wrong].any():
        return close
    inexact = np.flatnonzero((doubt != EXACT) & (doubt < ARBITRARY))
    kinds = list(dict.fromkeys(map(_stored_type, launch.stores)))
    kind_of = np.array([kinds.index(_stored_type(inst)) for inst in launch.stores])[memory.last_store // launch.lanes]
    for number, kind in enumerate(kinds):
        for span in map(memory.span, np.unique(memory.addresses[memory.starts < memory.shared_size]).tolist()):
            mine = (kind_of[wrong] == number) & (doubt[wrong] != EXACT) & (span.start <= wrong) & (wrong < span.stop)
            if not mine.any():
                continue
            peers = inexact[(kind_of[inexact] == number) & (span.start <= inexact) & (inexact < span.stop)]
            is_approximate = doubt[wrong[mine]] == APPROXIMATE
            for type in [kind] if kind in TOLERANCES else TOLERANCES:
                starts = _starts(launch, wrong[mine], type.store_size)
                a, b = (floating.numbers(_items(data, starts, type), type) for data in (memory.data, got))
                sizes = np.abs(
                    floating.numbers(_items(memory.data, _starts(launch, peers, type.store_size), type), type)
                )
                scale = np.maximum(np.abs(a), np.median(sizes[np.isfinite(sizes)]) if np.isfinite(sizes).any() else 0)
                near = np.isfinite(a) & (np.abs(a - b) <= TOLERANCES[type] * scale) & is_approximate
                close[mine] |= near | (np.isnan(a) & np.isnan(b))
            if kind not in TOLERANCES:
                a, b = (
                    _items(data, _starts(launch, wrong[mine], kind.store_size), kind) for data in (memory.data, got)
                )
                close[mine] |= (a - b + 1 <= 2) & is_approximate
    return close


def _describe(outcome: Outcome, got: Array, place: int, count: int) -> tuple[str, int]:
    launch, memory = outcome.launch, outcome.launch.memory
    span = next(span for span in outcome.buffers.values() if span.start <= place < span.stop)
    name = next(name for slot, name in memory.names.items() if memory.span(int(memory.addresses[slot])) == span)
    serial, lane = divmod(int(memory.last_store[place]), launch.lanes)
    inst = launch.stores[serial] if serial >= 0 else None
    type = _stored_type(inst) if inst else types.I8
    start = _starts(launch, np.array([place]), type.store_size)
    wanted, found = (_number_text(_items(data, start, type), type) for data in (memory.data, got))
    where = f"byte {start[0] - span.start} of {name}"
    total = f"{count:,} bytes differ in all" if count > 1 else "no other byte differs"
    if inst is None:
        return f"the code stores {found} at {where}, where the IR stores nothing; {total}", -1
    group, item = (tuple(map(int, ids)) for ids in launch.ids(np.array(lane)))
    who = f"work-item {item} of work-group {group}{_debug_line(inst)}"
    return f"the IR stores {wanted} at {where}, but the code leaves {found}; {who}; {total}", inst.position


def _number_text(bits: Array, type: Type) -> str:
    with np.errstate(all="ignore"):
        number = f"{floating.numbers(bits, type)[0]:.9g}" if type in TOLERANCES else str(bits[0])
    return f"{number} ({int(bits[0]):#x})"


def _debug_line(inst: Instruction) -> str:
    """The place in the front end's source, if the IR has debug information."""
    node = find_metadata(inst.metadata, "dbg")
    line = node and re.search(r"\bline: (\d+)", node.text)
    if not node or not line:
        return ""
    around = [node]
    for scope in around:
        if name := re.search(r'\bfilename: "([^"]*)"', scope.text):
            return f", from {name[1]}:{line[1]}"
        around += [part for part in scope.operands if isinstance(part, MetadataNode) and part not in around]
    return ""
