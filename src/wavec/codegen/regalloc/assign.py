"""Assigns one register file by a walk over the blocks, in which every value is defined before it is used.

VGPRs are assigned on the program's own graph, since each lane takes only one way through it; SGPRs and whole-wave
registers on the linear graph. A value may change registers or go to memory anywhere; `edges` reconciles the blocks.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyInst
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.liveness import mark_last_uses
from wavec.codegen.machine import Inst, MachineBlock, Reg
from wavec.codegen.regalloc import choose
from wavec.codegen.regalloc.edges import Edges
from wavec.codegen.regalloc.file import RESERVED, TEMPORARY, RegisterFile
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


def _is_tuple(code: int, size: int, align: int) -> bool:
    """VCC follows the last SGPR, but no operand may reach from the one into the other."""
    return code % align == 0 and not code < i.VCC < code + size


class _Walk:
    def __init__(self, file: RegisterFile) -> None:
        self.file = file
        self.bank: i32 = file.bank
        self.even_vectors = file.function.context.target.has("vgpr-align2")
        self.move = file.function.context.isa.get(file.move_name)
        self.temporaries: list[int] = []
        self.tied_code = NONE

    def run(self, block: MachineBlock) -> None:
        file = self.file
        bank = self.bank
        mark_last_uses(block, file.position, bank)
        for phi in block.phis:
            if phi.reg.bank == bank and phi.reg.last < 0:
                file.release(phi.reg)
        out: list[Inst] = []
        file.out = out
        for index, inst in enumerate(block.insts):
            if isinstance(inst, AssemblyInst):
                self._assembly(inst)
                continue
            if not inst.only_vgprs:
                self._instruction(inst, block, index)
            out.append(inst)
            file.position += 1
        block.insts = out

    def _instruction(self, inst: Inst, block: MachineBlock, index: int) -> None:
        bank = self.bank
        reads = writes = has_others = False
        for reg in inst.uses:
            if reg.bank == bank:
                reads = True
                if reg.code == NONE and reg.spill is not None and bank == m.VGPR:
                    reload_ahead(self.file, block.insts, index)
            elif reg.bank < m.FIXED or reg is m.SAVED_EXEC:
                has_others = True
        for reg in inst.defs:
            if reg.bank == bank:
                writes = True
            else:
                has_others = True
        inst.only_vgprs = bank == m.VGPR and not (has_others or inst.is_call or inst.places)
        if reads or inst.is_call:
            self._operands(inst)
            if not inst.early_clobber:
                self._release_operands(inst)
        if writes or (inst.places and inst.defs):
            self._results(inst)
        if reads and inst.early_clobber:
            self._release_operands(inst)

    def _assembly(self, inst: AssemblyInst) -> None:
        file = self.file
        statement = inst.statement
        written = self._vacate_named(inst)
        self._operands(inst)
        for code in written:
            self._overwrite(code)
            file.hold(TEMPORARY, code)
        # First the outputs whose registers are decided, then those that must avoid the inputs, then the rest.
        for turn in range(3):
            if turn == 2:
                self._release_operands(inst)
            start = 0
            for output in statement.outputs:
                defs = inst.defs[start : start + output.size]
                start += output.size
                is_free = output.is_staged or (output.named == NONE and output.tied is None)
                if output.bank == self.bank and turn == (0 if not is_free else 1 if output.is_early else 2):
                    self.tied_code = output.named if output.tied is None else output.tied.home
                    output.home = self._define(inst, defs, not is_free)
        for code in written + list(statement.saved.values()):
            if file.held[code] is TEMPORARY:
                file.free(code)
        for reg in inst.defs:
            if reg.last < 0 and reg.bank == self.bank:
                file.release(reg)
        inst.find_places()
        file.out.append(inst)
        file.position += 1

    def _vacate_named(self, inst: AssemblyInst) -> list[int]:
        """Returns the registers of this file that the statement writes by name."""
        file = self.file
        statement = inst.statement
        if self.bank == m.WHOLE_WAVE:
            return []
        for operand in statement.inputs + statement.outputs:
            if operand.bank == self.bank and operand.named != NONE and not operand.is_staged:
                operand.is_staged = not all(self._gives_out(operand.named + k) for k in range(operand.size))
        inst.find_places()
        named = sorted(set(statement.written_registers()))
        written = [code for code in named if self._gives_out(code)]
        for code in written:
            file.locked[code] = file.position
        for code in written:
            file.clear(code, 1)
            if code not in inst.places[: len(inst.uses)]:
                file.hold(TEMPORARY, code)
        for code in named:
            if code < i.AGPR0 and file.held[code] is RESERVED:
                home = statement.saved[code] = file.make_room(1, 1, True)
                file.take(TEMPORARY, home)
                file.locked[home] = file.position
            elif code < i.AGPR0:
                file.used[code] = True
        return written

    def _gives_out(self, code: int) -> bool:
        file = self.file
        is_inside = file.first <= code < file.end or (self.bank == m.SGPR and i.VCC <= code <= i.VCC_HI)
        return is_inside and file.held[code] is not RESERVED

    def _overwrite(self, code: int) -> None:
        """The instruction reads this register and then writes it."""
        file = self.file
        reg = file.held[code]
        if code in self.temporaries:
            self.temporaries.remove(code)
        elif reg is not None and reg.last > file.position:
            file.evict(reg)
        elif reg is not None:
            reg.code = NONE

    def _operands(self, inst: Inst) -> None:
        file = self.file
        uses = inst.uses
        if inst.is_call:
            self._leave_clobbered()
        if inst.places:
            self._fixed_operands(inst)
        elif len(inst.defs) == 8 and inst.op.flags & i.MATRIX and self._is_crowded(inst):
            self._packed_operands(inst)
            return
        is_plain = inst.tied < 0 and not isinstance(inst, AssemblyInst)  # it overwrites no operand
        misplaced = 0
        start = 0
        for slot, size in enumerate(inst.sizes):
            if not size:
                continue
            first = uses[start]
            if first.bank == self.bank:
                code = first.code
                if inst.places and inst.places[start] != NONE:
                    self._fill(inst, slot, size, inst.places[start])
                elif code != NONE and ((size == 1 and is_plain) or self._is_in_place(inst, slot, start, size)):
                    file.lock(code, size)
                    self._fill(inst, slot, size, code)
                else:
                    misplaced |= 1 << slot
            start += size
        start = 0
        for slot, size in enumerate(inst.sizes if misplaced else m.NO_PLACES):
            if misplaced >> slot & 1:
                self._fill(inst, slot, size, self._gather(inst, slot, uses[start : start + size]))
            start += size

    def _is_crowded(self, inst: Inst) -> bool:
        """Whether this file is too small to be sure of a gap for a wide result, wherever the operands lie."""
        useless = len(inst.uses) + (len(inst.sizes) + 1) * (len(inst.defs) - 1)  # a narrow gap beside each operand
        return self.bank == m.VGPR == inst.defs[0].bank and self.file.end - self.file.first <= useless

    def _packed_operands(self, inst: Inst) -> None:
        """Side by side, with room for the result after them. In a small file, scattered ones may leave it none."""
        file = self.file
        own = sum([reg.bank == self.bank for reg in inst.uses]) + (len(inst.defs) if inst.tied < 0 else 0)
        base = file.make_room(own, tuple_alignment(self.bank, own, self.even_vectors), True)
        start = 0
        for slot, size in enumerate(inst.sizes):
            if size and inst.uses[start].bank == self.bank:
                self._fill(inst, slot, size, self._gather_at(base, inst, slot, inst.uses[start : start + size]))
                base += size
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
        elif isinstance(inst, AssemblyInst):
            inst.statement.inputs[slot].home = code

    def _is_in_place(self, inst: Inst, slot: int, start: int, size: int) -> bool:
        uses = inst.uses
        code = uses[start].code
        if not _is_tuple(code, size, tuple_alignment(self.bank, size, self.even_vectors)):
            return False
        for index in range(size):
            reg = uses[start + index]
            if reg.code != code + index or (reg.last != self.file.position and inst.overwrites(slot)):
                return False
        return True

    def _gather(self, inst: Inst, slot: int, parts: list[Reg]) -> int:
        """Bring the parts of an operand together."""
        file = self.file
        size = len(parts)
        align = tuple_alignment(self.bank, size, self.even_vectors)
        overwritten = inst.overwrites(slot)
        base = self._window_around(parts, align, overwritten)
        if base == NONE:
            base = choose.preferred(file, inst.defs[0] if slot == inst.tied else parts[0], size, align, NONE)
        if base == NONE:
            base = file.make_room(size, align, True)
        return self._gather_at(base, inst, slot, parts)

    def _gather_at(self, base: int, inst: Inst, slot: int, parts: list[Reg]) -> int:
        file = self.file
        overwritten = inst.overwrites(slot)
        for index in range(len(parts)):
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
            if part.code == NONE or base < file.first or not _is_tuple(base, len(parts), align) or base == best:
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
        # A value of this block stays with its tuple, which the next instruction is likely to want again.
        follows = dies or (reg.block == file.block and not overwritten and reg.web is not None and reg.web.size > 4)
        if (reg.code == NONE and (dies or not overwritten)) or (follows and file.locked[reg.code] != file.position):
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
                if inst.op.flags & i.LOADS:  # the next value in that register would have to wait for the load
                    choose.avoid(file, reg.code)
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
                self._overwrite(at)
        else:
            align = tuple_alignment(self.bank, size, self.even_vectors)
            op = inst.op
            hint = NONE
            if op is self.move:
                hint = inst.src0
            elif inst.src2 >= i.VGPR0 and op.name in _ACCUMULATORS:
                hint = inst.src2
            code = choose.preferred(file, defs[0], size, align, hint)
            if code == NONE:
                code = file.make_room(size, align, False)
        for index, reg in enumerate(defs):
            choose.settle(file, reg, code + index)
            file.locked[code + index] = file.position
        return code
