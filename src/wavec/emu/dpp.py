"""Data-parallel primitives: the first source comes from another lane."""

from __future__ import annotations

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.faults import UnknownInstruction
from wavec.emu.waves import Reader, Step, Waves
from wavec.isa.instruction import DPP8, DPP8_FETCH_INACTIVE, DPP_FETCH_INACTIVE, EXEC, Instruction

BOUND_CONTROL = 1 << 11


def source_lanes(pattern: int, lane: Array) -> Array:
    """The lane that each lane reads; -1 where there is none."""
    row, column, amount = lane & ~15, lane & 15, pattern & 15
    if pattern < 0x100:
        return lane & ~3 | pattern >> 2 * (lane & 3) & 3
    by_amount = {
        0x100: np.where(column + amount < 16, lane + amount, -1),
        0x110: np.where(column >= amount, lane - amount, -1),
        0x120: row | column - amount & 15,
        0x150: row | amount,
        0x160: lane ^ amount,
    }
    fixed = {
        0x130: np.where(lane < 63, lane + 1, -1),
        0x134: lane + 1 & 63,
        0x138: lane - 1,
        0x13C: lane - 1 & 63,
        0x140: lane ^ 15,
        0x141: lane ^ 7,
        0x142: row - 1,
        0x143: np.where(lane >= 32, 31, -1),
    }
    source = by_amount.get(pattern & ~15, fixed.get(pattern))
    if source is None or source.max() >= len(lane):
        raise UnknownInstruction(f"{pattern:#x} is not a DPP pattern")
    return source


class Shuffle:
    """The DPP fields of one instruction."""

    def __init__(self, inst: Instruction, lanes: int) -> None:
        lane, control = np.arange(lanes), inst.control
        if inst.form & DPP8:
            self.source = lane & ~7 | control >> 3 * (lane & 7) & 7
            self.enabled = np.ones(lanes, bool)
            self.fetch_inactive, self.zero_fills = bool(control & DPP8_FETCH_INACTIVE), True
        else:
            self.source = source_lanes(control & 0x1FF, lane)
            self.enabled = (control >> 20 + (lane >> 4) & control >> 16 + (lane >> 2 & 3) & 1).astype(bool)
            self.fetch_inactive, self.zero_fills = bool(control & DPP_FETCH_INACTIVE), bool(control & BOUND_CONTROL)
        self.exists = self.source >= 0

    def _valid(self, waves: Waves) -> Array:
        """The lanes that have a lane to read."""
        return self.exists if self.fetch_inactive else self.exists & waves.lane_mask(EXEC).take(self.source, axis=1)

    def reader(self, read: Reader) -> Reader:
        return lambda waves: waves.spread(read(waves)).take(self.source, axis=1) * self._valid(waves)

    def around(self, step: Step) -> Step:
        """Runs the step in the lanes that DPP leaves enabled."""

        def masked(waves: Waves) -> None:
            enabled = self.enabled if self.zero_fills else self.enabled & self._valid(waves)
            waves.active = waves.live = waves.active & enabled
            step(waves)
            waves.exec_changed()

        return masked
