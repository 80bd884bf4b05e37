"""Assigns one register file by a walk over the blocks, in which every value is defined before it is used.

VGPRs are assigned on the program's own graph, since each lane takes only one way through it; SGPRs and whole-wave
registers on the linear graph. A value may change registers or go to memory anywhere; `edges` reconciles the blocks.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.liveness import mark_last_uses
from wavec.codegen.machine import Inst, MachineBlock, Reg
from wavec.codegen.regalloc import choose
from wavec.codegen.regalloc.edges import Edges
from wavec.codegen.regalloc.file import TEMPORARY, RegisterFile
from wavec.codegen.regalloc.reloads import reload_ahead
from wavec.codegen.regalloc.webs import tuple_alignment
from wavec.errors import SourceError
from wavec.isa import instruction as i
from wavec.isa.instruction import NONE
from wavec.isa.operands import set_operand

_ACCUMULATORS: Final = frozenset(["v_fma_f32", "v_fma_f16", "v_fma_f64", "v_pk_fma_f32", "v_pk_fma_f16"])


def assign(file: RegisterFile, peaks: list[int]) -> None:
    """`peaks` has the highest pressure of each block."""
    walk = _Walk(file)
    edges = Edges(file, peaks)
    for block in file.function.blocks:
        edges.enter(block)
        walk.run(block)
        edges.leave(block)
    edges.finish()


class _Walk:
    def __init__(self, file: RegisterFile) -> None:
        self.file = file
        self.bank = file.bank
        self.even_vectors = file.function.context.target.has("vgpr-align2")
        self.temporaries: list[int] = []
        self.tied_code = NONE

    def run(self, block: MachineBlock) -> None:
        file = self.file
        bank = self.bank
        mark_last_uses(block, file.position)
        for phi in block.phis:
            if phi.reg.bank == bank and phi.reg.last < 0:
                file.release(phi.reg)
        out: list[Inst] = []
        file.out = out
        for index, inst in enumerate(block.insts):
            reads = False
            for reg in inst.uses:
                if reg.bank == bank:
                    reads = True
                    if reg.code == NONE and reg.spill is not None and bank == m.VGPR:
                        reload_ahead(file, block.insts, index)
            if reads or inst.is_call:
                self._operands(inst)
                if not inst.early_clobber:
                    self._release_operands(inst)
            if inst.defs and (inst.defs[0].bank == bank or inst.defs[-1].bank == bank or inst.places):
                self._results(inst)
            if reads and inst.early_clobber:
                self._release_operands(inst)
            out.append(inst)
            file.position += 1
        block.insts = out

    def _operands(self, inst: Inst) -> None:
        file = self.file
        uses = inst.uses
        if inst.is_call:
            self._leave_clobbered()
        if inst.places:
            self._fixed_operands(inst)
        misplaced = 0
        start = 0
        for slot, size in enumerate(inst.sizes):
            if size and uses[start].bank == self.bank:
                if inst.places and inst.places[start] != NONE:
                    self._fill(inst, slot, size, inst.places[start])
                elif self._is_in_place(inst, slot, start, size):
                    code = uses[start].code
                    for at in range(code, code + size):
                        file.locked[at] = file.position
                    self._fill(inst, slot, size, code)
                else:
                    misplaced |= 1 << slot
            start += size
        start = 0
        for slot, size in enumerate(inst.sizes if misplaced else m.NO_PLACES):
            if misplaced >> slot & 1:
                self._fill(inst, slot, size, self._gather(inst, slot, uses[start : start + size]))
            start += size

    def _fill(self, inst: Inst, slot: int, size: int, code: int) -> None:
        op = inst.op
        if slot == inst.tied:
            self.tied_code = code
        if slot < len(op.src_sizes):
            if size == 1 and op.src_types[slot] == i.PACKED_F32:
                inst.op_sel |= (code & 1) << slot
                inst.op_sel_hi |= (code & 1) << slot
                self.file.top = max(self.file.top, (code | 1) + 1)
                code &= ~1
            set_operand(inst, slot, code)
        elif inst.pair is not None:
            set_operand(inst.pair, slot - len(op.src_sizes), code)

    def _is_in_place(self, inst: Inst, slot: int, start: int, size: int) -> bool:
        uses = inst.uses
        code = uses[start].code
        if code == NONE or (size > 1 and code % tuple_alignment(self.bank, size, self.even_vectors)):
            return False
        for index in range(size):
            reg = uses[start + index]
            if reg.code != code + index or (slot == inst.tied and reg.last != self.file.position):
                return False
        return True

    def _gather(self, inst: Inst, slot: int, parts: list[Reg]) -> int:
        """Bring the parts of an operand together."""
        file = self.file
        size = len(parts)
        align = tuple_alignment(self.bank, size, self.even_vectors)
        overwritten = slot == inst.tied
        base = self._window_around(parts, align, overwritten)
        if base == NONE:
            base = choose.preferred(file, inst.defs[0] if overwritten else parts[0], size, align, NONE)
        if base == NONE:
            base = file.make_room(size, align, True)
        for index in range(size):
            file.locked[base + index] = file.position
            if file.held[base + index] is None:
                file.take(TEMPORARY, base + index)  # so that nothing displaced goes there
        for index, part in enumerate(parts):
            code = base + index
            if part.code != code:
                self._bring(part, code, overwritten or inst.is_call)
        return base

    def _window_around(self, parts: list[Reg], align: int, overwritten: bool) -> int:
        """Where the most parts already are, if the other registers there are free."""
        file = self.file
        best, most = NONE, 0
        for index, part in enumerate(parts):
            base = part.code - index
            if part.code == NONE or base < file.first or base % align or base == best:
                continue
            present = 0
            for offset, other in enumerate(parts):
                if other.code == base + offset and not (overwritten and other.last != file.position):
                    present += 1
                elif not file.is_free(base + offset, 1):
                    present = 0
                    break
            if present > most:
                best, most = base, present
        return best

    def _bring(self, reg: Reg, code: int, overwritten: bool) -> None:
        """Move the value there if that is to be its place; else copy it for this instruction."""
        file = self.file
        dies = reg.last == file.position
        if (reg.code == NONE and (dies or not overwritten)) or (dies and file.locked[reg.code] != file.position):
            file.move(reg, code)
        else:
            file.copy(reg, code)
            file.take(TEMPORARY, code)
            self.temporaries.append(code)

    def _fixed_operands(self, inst: Inst) -> None:
        file = self.file
        waiting: list[int] = []
        for index, reg in enumerate(inst.uses):
            code = inst.places[index]
            if reg.bank == self.bank and code != NONE:
                if code >= file.end and code != i.VCC and code != i.VCC_HI:
                    raise SourceError("the register budget is too small for a call or inline assembly", inst.position)
                waiting.append(index)
        places = [inst.places[index] for index in waiting]
        for index in waiting:
            if inst.uses[index].code == inst.places[index]:
                file.locked[inst.places[index]] = file.position
        while waiting:
            blocked: list[int] = []
            for index in waiting:
                reg, code = inst.uses[index], inst.places[index]
                if file.held[code] is None:
                    self._bring(reg, code, inst.is_call)
                    file.locked[code] = file.position
                elif reg.code != code:
                    blocked.append(index)
            if len(blocked) == len(waiting):
                before = [file.locked[code] for code in places]
                for code in places:
                    file.locked[code] = file.position
                file.clear(inst.places[blocked[0]], 1)
                for at, code in enumerate(places):
                    file.locked[code] = before[at]
            waiting = blocked

    def _leave_clobbered(self) -> None:
        file = self.file
        for code in range(file.first, i.VCC + 2 if self.bank == m.SGPR else file.top):
            reg = file.held[code]
            if reg is not None and reg.bank == self.bank and reg.last > file.position and not is_callee_saved(code):
                if reg.constant is None:
                    file.displace(reg, True)
                else:
                    file.evict(reg)

    def _release_operands(self, inst: Inst) -> None:
        file = self.file
        for reg in inst.uses:
            if reg.last == file.position and reg.bank == self.bank:
                file.release(reg)
        while self.temporaries:
            file.free(self.temporaries.pop())

    def _results(self, inst: Inst) -> None:
        file = self.file
        defs = inst.defs
        size = inst.op.dst_size
        if inst.places and inst.places[-1] != NONE:
            self._fixed_results(inst)
        elif len(defs) <= max(size, 1):
            if defs[0].bank == self.bank:
                inst.dst = self._define(inst, defs, inst.tied >= 0)
        else:
            if defs[0].bank == self.bank:
                inst.dst = self._define(inst, defs[:size], inst.tied >= 0)
            if defs[size].bank == self.bank:
                inst.dst2 = self._define(inst, defs[size:], False)
        for reg in defs:
            if reg.last < 0 and reg.bank == self.bank:
                file.release(reg)

    def _fixed_results(self, inst: Inst) -> None:
        file = self.file
        for index, reg in enumerate(inst.defs):
            if reg.bank == self.bank:
                code = inst.places[len(inst.uses) + index]
                file.clear(code, 1)
                choose.settle(file, reg, code)
                if index == 0:
                    inst.dst = code

    def _define(self, inst: Inst, defs: list[Reg], is_tied: bool) -> int:
        file = self.file
        size = len(defs)
        code = self.tied_code
        if is_tied:
            for at in range(code, code + size):
                dying = file.held[at]
                if dying is TEMPORARY:
                    self.temporaries.remove(at)
                elif dying is not None:
                    dying.code = NONE
        else:
            align = tuple_alignment(self.bank, size, self.even_vectors)
            op = inst.op
            hint = inst.src0 if op.name == file.move_name else NONE
            if inst.src2 >= i.VGPR0 and op.name in _ACCUMULATORS:
                hint = inst.src2
            code = choose.preferred(file, defs[0], size, align, hint)
            if code == NONE:
                code = file.make_room(size, align, False)
        for index, reg in enumerate(defs):
            choose.settle(file, reg, code + index)
            file.locked[code + index] = file.position
        return code
