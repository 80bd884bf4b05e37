"""The counters of memory operations in flight, and the instructions that wait on them."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish.roles import describe, make
from wavec.codegen.machine import Inst
from wavec.isa import waits
from wavec.isa.instruction import NULL, PSEUDO, Opcode
from wavec.isa.table import InstructionSet

LOAD: Final = 0
STORE: Final = 1  # counted on LOAD before gfx10
DS: Final = 2
SCALAR: Final = 3  # counted on DS before gfx12
EXPORT: Final = 4  # on gfx6, stores that have yet to read their data
COUNTERS: Final = 5
LDS_LOADS: Final = 5  # not a counter: a soft wait's bit for the loads that write LDS

# A wait is a byte for each counter.
ANY_COUNT: Final = 0xFF
NO_WAIT: Final = 0xFF_FFFF_FFFF

# Waits for zero on those of the counters in `offset`, a bit for each, that have anything in flight.
SOFT_WAIT: Final = Opcode("p_wait", PSEUDO)


def soft_wait(counters: int) -> Inst:
    inst = Inst(SOFT_WAIT)
    inst.offset = counters
    describe(inst, 2)
    return inst


def count_of(wait: i64, counter: i64) -> i64:
    return wait >> 8 * counter & 0xFF


def with_count(wait: i64, counter: i64, count: i64) -> i64:
    return wait ^ (count_of(wait, counter) ^ count) << 8 * counter


class Counters:
    """One target's counters."""

    def __init__(self, isa: InstructionSet) -> None:
        generation = isa.generation
        self.isa = isa
        self.store: i64 = STORE if generation >= 10 else LOAD
        self.scalar: i64 = SCALAR if generation >= 12 else DS
        self.all: i64 = self.physical((1 << COUNTERS) - 1) & ~(0 if isa.target.has("gds") else 1 << EXPORT)
        self.kept_across_calls: i64 = self.all & 1 << STORE
        self.limits = [
            waits.vm_maximum(generation),
            waits.STORE_MAXIMUM,
            waits.lgkm_maximum(generation),
            waits.KM_MAXIMUM,
            waits.EXP_MAXIMUM,
        ]

    def physical(self, counters: i64) -> i64:
        """The same set without the counters that this generation folds into others."""
        own = counters & (1 << LOAD | 1 << DS | 1 << EXPORT)
        return own | (counters >> STORE & 1) << self.store | (counters >> SCALAR & 1) << self.scalar

    def _tighten(self, wait: i64, counter: i64, count: i64) -> i64:
        if count >= self.limits[counter] or count >= count_of(wait, counter):
            return wait
        return with_count(wait, counter, count)

    def with_instruction(self, wait: i64, inst: Inst) -> i64:
        """`wait`, made as strict as a wait instruction."""
        name = inst.op.name
        if name == "s_waitcnt":
            vm, exp, lgkm = waits.unpack_waitcnt(self.isa.generation, inst.offset)
            wait = self._tighten(self._tighten(wait, LOAD, vm), EXPORT, exp)
            return self._tighten(self._tighten(wait, DS, lgkm), self.scalar, lgkm)
        return self._tighten(wait, STORE if name == "s_waitcnt_vscnt" else _SEPARATE_WAITS.index(name), inst.offset)

    def emit(self, wait: i64, out: list[Inst]) -> None:
        isa = self.isa
        load = count_of(wait, LOAD)
        store = count_of(wait, STORE)
        ds = count_of(wait, DS)
        export = count_of(wait, EXPORT)
        if isa.generation < 12:
            if load & ds & export != ANY_COUNT:
                out.append(make(isa, "s_waitcnt", waits.pack_waitcnt(isa.generation, load, export, ds)))
            if store != ANY_COUNT:
                out.append(make(isa, "s_waitcnt_vscnt", store, src0=NULL))
            return
        if ds != ANY_COUNT and load & store != ANY_COUNT:
            partner = LOAD if load != ANY_COUNT else STORE
            immediate = waits.pack_with_dscnt(count_of(wait, partner), ds)
            out.append(make(isa, _SEPARATE_WAITS[partner] + "_dscnt", immediate))
            wait = with_count(with_count(wait, partner, ANY_COUNT), DS, ANY_COUNT)
        for counter in range(COUNTERS):
            if count_of(wait, counter) != ANY_COUNT:
                out.append(make(isa, _SEPARATE_WAITS[counter], count_of(wait, counter)))


_SEPARATE_WAITS: Final = ["s_wait_loadcnt", "s_wait_storecnt", "s_wait_dscnt", "s_wait_kmcnt", "s_wait_expcnt"]
