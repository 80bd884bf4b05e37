"""Proves that an assignment gives every instruction the values that it names, by symbolic execution.

Each register and spill slot holds a set of values; where paths meet, only what all of them agree on is left. This
is the method of the regalloc2 checker, per dword. It runs on whichever graph the bank was assigned on.
"""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyInst
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction, Phi, Reg
from wavec.errors import InternalError
from wavec.isa import instruction as i
from wavec.isa.constants import inline_bits
from wavec.isa.operands import operand_code

Symbol = Reg | int  # a value, or the bits of a constant
State = dict[int, frozenset[Symbol]]  # by operand code, or -1 minus a spill slot
_NOTHING: frozenset[Symbol] = frozenset()


def check_assignment(function: MachineFunction, bank: int, phis: dict[MachineBlock, list[Phi]]) -> None:
    """`phis` are the bank's, from before they were turned into copies. Spills must have their slots."""
    checker = _Checker(function, bank, phis)
    exits: dict[MachineBlock, State] = {}
    pending = set(function.blocks)
    while pending:
        for block in function.blocks:
            if block in pending:
                pending.remove(block)
                state = checker.run(block, exits)
                if exits.get(block) != state:
                    exits[block] = state
                    pending.update(block.succs)


def _is_undefined(reg: Reg) -> bool:
    return m.UNDEFINED in (reg, reg.constant)


def _symbol(reg: Reg) -> Symbol:
    constant = reg.constant or reg
    return constant.code if constant.bank == m.LITERAL_BANK else reg


class _Checker:
    """A state only ever loses symbols from one round to the next, so a failure in any round is a real one."""

    def __init__(self, function: MachineFunction, bank: int, phis: dict[MachineBlock, list[Phi]]) -> None:
        self.function = function
        self.bank = bank
        self.phis = phis
        self.state: State = {}
        self.move = "s_mov_b32" if bank == m.SGPR else "v_mov_b32"
        self.block = function.blocks[0]

    def run(self, block: MachineBlock, exits: dict[MachineBlock, State]) -> State:
        self.block = block
        arrivals = [self._across(block, at, exits[pred]) for at, pred in enumerate(block.preds) if pred in exits]
        self.state = arrivals[0] if arrivals else {}
        for other in arrivals[1:]:
            self.state = {place: held & other[place] for place, held in self.state.items() if place in other}
        for inst in block.insts:
            if inst.defs or inst.uses or isinstance(inst, AssemblyInst):
                self._read(inst)
                self._write(inst)
            else:
                self._copy(inst)
        return self.state

    def _across(self, block: MachineBlock, at: int, state: State) -> State:
        phis = self.phis.get(block, [])
        results = frozenset(phi.reg for phi in phis)
        arrived = {place: held - results for place, held in state.items()}
        for phi in phis:
            spill = phi.reg.spill
            place = phi.code if phi.code != i.NONE or spill is None else -1 - spill.slot
            self._expect(state, place, phi.sources[at], "a phi")
            arrived[place] = arrived.get(place, _NOTHING) & results | {phi.reg}
        return arrived

    def _expect(self, state: State, place: int, reg: Reg, user: str) -> None:
        if not _is_undefined(reg) and _symbol(reg) not in state.get(place, _NOTHING):
            name = self.function.context.function.name
            raise InternalError(f"@{name}, block {self.block.index}: {user} does not find %{reg.id} where it looks")

    def _read(self, inst: Inst) -> None:
        start = 0
        for slot, size in enumerate(inst.sizes):
            for index in range(size):
                reg = inst.uses[start + index]
                if reg.bank == self.bank:
                    self._expect(self.state, self._operand_place(inst, slot, start) + index, reg, inst.op.name)
            start += size

    def _operand_place(self, inst: Inst, slot: int, start: int) -> int:
        if isinstance(inst, AssemblyInst):
            return inst.statement.inputs[slot].home
        sources = len(inst.op.src_sizes)
        if slot == inst.tied and (slot >= sources or operand_code(inst, slot) == inst.dst):
            return inst.dst
        if slot < sources:
            is_half = inst.sizes[slot] == 1 and inst.op.src_types[slot] == i.PACKED_F32
            return operand_code(inst, slot) + (inst.op_sel >> slot & 1 if is_half else 0)
        return operand_code(inst.pair, slot - sources) if inst.pair else inst.places[start]

    def _write(self, inst: Inst) -> None:
        state = self.state
        if inst.is_call:
            for place in [place for place in state if place >= 0 and not is_callee_saved(place)]:
                del state[place]
        places = inst.places[len(inst.uses) :]
        if isinstance(inst, AssemblyInst):
            places = [output.home + index for output in inst.statement.outputs for index in range(output.size)]
            for place in inst.statement.clobbers:
                state.pop(place, None)
        size = inst.op.dst_size or len(inst.defs)
        for index, reg in enumerate(inst.defs):
            if reg.bank == self.bank:
                place = places[index] if places else i.NONE
                if place == i.NONE:
                    place = inst.dst + index if index < size else inst.dst2 + index - size
                if inst.early_clobber and inst.tied < 0 and place in self._places_read(inst):
                    raise InternalError(f"{inst.op.name} overwrites an operand that it still needs")
                state[place] = frozenset([_symbol(reg)])

    def _places_read(self, inst: Inst) -> list[int]:
        places: list[int] = []
        start = 0
        for slot, size in enumerate(inst.sizes):
            if size and inst.uses[start].bank == self.bank:
                first = self._operand_place(inst, slot, start)
                places.extend(range(first, first + size))
            start += size
        return places

    def _copy(self, inst: Inst) -> None:
        state = self.state
        if inst.spill is not None:
            slot = -1 - inst.spill.slot
            destination, source = (slot, inst.src0) if inst.op is m.SPILL else (inst.dst, slot)
            state[destination] = state.get(source, _NOTHING)
        elif inst.op.name == "v_swap_b32":
            state[inst.dst], state[inst.src0] = state.get(inst.src0, _NOTHING), state.get(inst.dst, _NOTHING)
        elif inst.op.name == self.move and inst.src0 == i.LITERAL:
            state[inst.dst] = frozenset([inst.literal])
        elif inst.op.name == self.move and i.INLINE_ZERO <= inst.src0 < i.SCC:
            state[inst.dst] = frozenset([inline_bits(self.function.context.isa, inst.src0, i.B32)])
        elif inst.op.name == self.move:
            state[inst.dst] = state.get(inst.src0, _NOTHING)
