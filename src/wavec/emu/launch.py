"""The emulator's entry point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wavec.emu import scheduler
from wavec.emu.dispatch import Dispatch, Triple
from wavec.emu.faults import LaunchError
from wavec.emu.program import Program
from wavec.emu.races import Race
from wavec.objfile.loader import load_code_object

DEFAULT_MAX_STEPS = 2_000_000
Extent = int | Sequence[int]


@dataclass(frozen=True)
class Run:
    """What a launch did."""

    instructions: int  # wave-instructions; a dual-issue pair is one
    global_atomics: int  # counting each active lane
    races: tuple[Race, ...] = ()  # if they were looked for; one for each pair of instructions


def emulate(
    hsaco: bytes,
    kernel: str,
    grid: Extent = 1,
    block: Extent = 1,
    args: Sequence[object] = (),
    lds: int = 0,
    max_steps: int = DEFAULT_MAX_STEPS,
    progress: scheduler.Progress | None = None,
    races: bool = False,
) -> Run:
    """Runs a kernel of any compiler's code object, and raises a `wavec.Error` if the code does something wrong.

    `grid` counts work-groups and `block` their work-items, in up to three dimensions. In `args`, an array is a
    buffer, changed in place; None is a null pointer; a NumPy scalar or bytes is passed by value. `lds` is the
    dynamic LDS in bytes. No wave may run more than `max_steps` instructions. `progress` is called now and then with
    the number of work-groups that have finished and the number of all. With `races`, the result lists the LDS accesses
    of different waves that no barrier puts in order.
    """
    if not isinstance(hsaco, bytes | bytearray | memoryview):
        raise LaunchError(f"hsaco must be the bytes of a code object, not a {type(hsaco).__name__}")
    if not isinstance(args, list | tuple):
        raise LaunchError(f"args must be a list with an item for each argument, not a {type(args).__name__}")
    program = _program(bytes(hsaco), kernel)
    dispatch = Dispatch(program, extent("grid", grid, 0), extent("block", block, 1), args, _count("lds", lds, 0))
    found: dict[object, Race] = {}
    with np.errstate(all="ignore"):
        instructions = scheduler.run(
            dispatch, min(_count("max_steps", max_steps, 1), scheduler.NEVER), progress, found if races else None
        )
    return Run(instructions, dispatch.memory.atomics, tuple(found.values()))


@lru_cache(maxsize=64)  # a training step launches dozens of kernels in turn
def _program(hsaco: bytes, kernel: str) -> Program:
    code = load_code_object(hsaco)
    return Program(code, code.kernel(kernel))


def _count(name: str, value: object, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise LaunchError(f"{name} takes whole numbers from {least} up, not {value!r}")
    return int(value)


def extent(name: str, given: Extent, least: int) -> Triple:
    sizes = list(given) if isinstance(given, Sequence) else [given]
    if not 1 <= len(sizes) <= 3:
        raise LaunchError(f"{name} has one to three dimensions, not {len(sizes)}")
    x, y, z = (_count(name, size, least) for size in [*sizes, 1, 1][:3])
    return x, y, z
