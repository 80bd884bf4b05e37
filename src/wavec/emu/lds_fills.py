"""Checks that LDS is not read while a load straight to it is in flight, from whichever wave."""

from __future__ import annotations

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.faults import MissingWait
from wavec.emu.memory import Piece, fault_place
from wavec.emu.waits import InFlight


class LdsFills:
    def __init__(self, waves: int, lanes: int, lds_bytes: int, in_flight: InFlight) -> None:
        self.lanes = lanes
        self.in_flight = in_flight
        self.issued = np.zeros(waves, np.int64)
        # For each dword, the last load to it: its serial number within its wave, times `waves`, plus that wave.
        self.tickets = np.zeros(lds_bytes // 4 + 1, np.int64)

    def note(self, numbers: Array, pieces: list[Piece], size: int) -> None:
        self.issued[numbers] += 1
        tickets = (self.issued[numbers] * len(self.issued) + numbers).repeat(self.lanes)
        for piece in pieces:
            self.tickets[_dwords(piece, size)] = tickets[piece.places]

    def check(self, pieces: list[Piece], size: int) -> None:
        self.in_flight.settle()
        states = self.in_flight.states
        finished = self.issued - [len(state.lds_fills) for state in states]
        for piece in pieces:
            serial, wave = np.divmod(self.tickets[_dwords(piece, size)], len(states))
            if len(early := np.argwhere(serial > finished[wave])):
                dword, item = early[0]
                loader = wave[dword, item]
                request = states[loader].lds_fills[serial[dword, item] - finished[loader] - 1]
                problem = f"LDS is read before a wait on {request.counter}"
                raise MissingWait(problem, *fault_place(piece.places, item, self.lanes), load=request.address)


def _dwords(piece: Piece, size: int) -> Array:
    result: Array = piece.offsets // 4 + np.arange(-(-size // 4))[:, None]
    return result
