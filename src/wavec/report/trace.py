"""Watches one compilation, and keeps what the later passes destroy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable

from wavec.codegen.context import Options
from wavec.codegen.machine import SGPR, SPILL, VGPR, MachineFunction, Reg
from wavec.ir import ops
from wavec.ir.values import Module
from wavec.isa.instruction import VGPR0
from wavec.passes.promote_allocas import static_size
from wavec.report.facts import Spill, Transfer, Variable
from wavec.report.inputs import Needs
from wavec.report.occupancy import SCRATCH
from wavec.report.places import Places
from wavec.report.pressure import BANK_NAMES, Pressure, nearest_positions, note_origins


class FunctionTrace:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._origins: dict[Reg, int] = {}
        self._agprs_before = 0
        self._agpr_slots = 0
        # By bank, slot, the value's position, whether it is a store, the position where it happens, and loop depth.
        self._transfers = Counter[tuple[int, int, int, bool, int, int]]()
        self.least_vgprs = 0
        self.variables: list[Variable] = []
        self.pressures: dict[int, Pressure] = {}

    def observe(self, after: str, function: MachineFunction) -> None:
        if after == "select":
            note_origins(function, self._origins)
            blocks = function.context.function.blocks
            allocas = [inst for block in blocks for inst in block.instructions if inst.op == ops.ALLOCA]
            self.variables = [Variable(SCRATCH, max(0, static_size(a)), self._places.at(a.position)) for a in allocas]
        elif after == "reduce-pressure":
            self.least_vgprs = max(block.pressure for block in function.blocks)
        elif after == "schedule":
            note_origins(function, self._origins)
            self.pressures = {bank: Pressure(function, bank, self._origins, self._places) for bank in BANK_NAMES}
            self._agprs_before = function.agprs
        elif after == "spill":
            self._note_spills(function)
        elif after == "assign-vgprs":
            self._agpr_slots = function.agprs - self._agprs_before

    def _note_spills(self, function: MachineFunction) -> None:
        positions = nearest_positions(function)
        for block in function.blocks:
            for inst in block.insts:
                if home := inst.spill:
                    bank = VGPR if max(inst.dst, inst.src0) >= VGPR0 else SGPR
                    value = self._origins.get(home.owners[0], -1) if home.owners else -1  # none to break a copy cycle
                    self._transfers[bank, home.slot, value, inst.op is SPILL, positions[inst], block.depth] += 1

    def spills(self, function: str) -> list[Spill]:
        by_value: dict[tuple[int, int, str], Counter[tuple[bool, int, int]]] = defaultdict(Counter)
        for (bank, slot, value, is_store, position, depth), count in self._transfers.items():
            home = "VGPR lanes" if bank == SGPR else "AGPRs" if slot < self._agpr_slots else SCRATCH
            by_value[value, bank, home][is_store, position, depth] += count
        groups: dict[Hashable, int] = {}
        spills = []
        for (value, bank, home), transfers in sorted(by_value.items()):
            group = groups.setdefault(self._places.origin(value), len(groups))
            spill = Spill(function, BANK_NAMES[bank], home, self._places.at(value), group, [], [])
            for (is_store, position, depth), count in transfers.items():
                (spill.stores if is_store else spill.reloads).append(Transfer(self._places.at(position), depth, count))
            spills.append(spill)
        return spills


class Trace:
    def __init__(self, ir: bytes) -> None:
        self._ir = ir
        self.functions: dict[str, FunctionTrace] = {}
        self.remarks: list[tuple[int, str]] = []

    def attach(self, module: Module, options: Options) -> None:
        self._module = module
        self.places = Places(self._ir, module)
        options.observer = self._observe
        options.remarks = self.remarks

    def _observe(self, after: str, function: MachineFunction) -> None:
        name = function.context.function.name
        if not self.functions:
            self.needs = Needs(self._module, function.context)
        if after == "select":  # a function that overran its budget starts again here
            self.functions[name] = FunctionTrace(self.places)
        self.functions[name].observe(after, function)
