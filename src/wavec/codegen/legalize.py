"""Makes every operand one that its instruction can encode, by the opcode table.

Constants become inline codes or literals; what still does not fit is copied to the other bank. Copies are shared
within a block and leave the loops that they do not depend on.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyInst
from wavec.codegen.machine import (
    FIXED,
    LITERAL_BANK,
    SGPR,
    UNDEFINED_BANK,
    VGPR,
    Inst,
    MachineBlock,
    MachineFunction,
    Phi,
    Reg,
)
from wavec.codegen.regalloc import webs
from wavec.isa import instruction as i
from wavec.isa.constants import inline_code
from wavec.isa.encoder import constant_bus_limit
from wavec.isa.operands import set_operand

_REUSE_DISTANCE: Final = 96  # instructions over which a copy is worth its register
_MOST_HOISTED_VGPRS: Final = 6  # for each loop


class _Scope:
    """Where copies go: a block as far as it is done, or the preheader of an enclosing loop."""

    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.copies: dict[int, list[Reg]] = {}
        self.vgprs = 0


def legalize(function: MachineFunction) -> None:
    legalizer = _Legalizer(function)
    for block in function.blocks:
        legalizer.run(block)
    webs.tie_accumulators(legalizer.accumulating)
    for block in reversed(function.blocks):
        for phi in block.phis:  # a phi takes its first source's register, so that must suit the phi's tuple
            web, source = phi.reg.web, phi.sources[0]
            if web is not None and source.bank == phi.reg.bank and source.web is None:
                webs.join(web, source, phi.reg.offset)
    for inst in reversed(legalizer.merging):  # the half that is kept starts where the whole word is wanted
        result, kept = inst.defs[0], inst.uses[-1]
        if result.web is not None and kept.web is None and kept.uses == 1:
            webs.join(result.web, kept, result.offset)


def _key(parts: list[Reg], bank: int) -> int:
    key = bank + 1
    for part in parts:
        key = key << 36 | (int(part.id) if part.bank < FIXED else part.code) << 3 | int(part.bank)
    return key


class _Legalizer:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        context = function.context
        self.isa = context.isa
        self.even_vectors = context.target.has("vgpr-align2")
        self.scalar_sub_words = context.target.has("sdwa-scalar")
        self.hoists = context.options.opt_level > 0
        self.here = _Scope(function.blocks[0])
        self.loops: list[_Scope] = []
        self.inst = function.blocks[0].insts[0]
        self.merging: list[Inst] = []  # those that write part of one register
        self.accumulating: list[Inst] = []  # matrix instructions that overwrite their sums
        self.count = 0
        self.bus = 0  # scalar values that the instruction can still read

    def run(self, block: MachineBlock) -> None:
        if block.is_loop_header():
            del self.loops[block.depth - 1 :]
            self.loops.append(self.here if self.here.block is block.preds[0] else _Scope(block.preds[0]))
        else:
            del self.loops[block.depth :]
        self.here = _Scope(block)
        old = block.insts
        block.insts = []
        compare: Inst | None = None  # the one whose result SCC still holds
        for inst in old:
            op = inst.op
            self.inst = inst
            self.count += 1
            if op is m.DIVERGENT_BRANCH or op is m.UNIFORM_BRANCH:
                self._phi_sources(block)
            if inst.uses:
                self._operands(inst)
            if op.format == i.SOPC and compare is not None and _gives_same_scc(compare, inst):
                continue
            if inst.writes_scc() or inst.pinned:
                compare = None if inst.pinned else inst
            if inst.defs:
                self._results(inst)
            block.insts.append(inst)
        if len(block.succs) == 1:
            self._phi_sources(block)

    def _phi_sources(self, block: MachineBlock) -> None:
        for succ in block.succs:
            if succ.phis:
                at = succ.preds.index(block)
                for phi in succ.phis:
                    source = phi.sources[at]
                    if source.bank <= FIXED and source.bank != phi.reg.bank:
                        source = phi.sources[at] = self._copy(source, phi.reg.bank, self.here)
                    if source.bank < FIXED:
                        _note_flow(source, phi, succ.index <= block.index)

    def _results(self, inst: Inst) -> None:
        defs = inst.defs
        if inst.op is m.ENTRY:
            scalars = m.Web(4)
            for index, reg in enumerate(defs):
                if reg.bank == SGPR:
                    webs.join(scalars, reg, inst.places[index])
            return
        size = inst.op.dst_size
        if defs[0].bank == FIXED:
            inst.dst = defs[0].code
        elif size > 1:
            self._new_web(defs[:size])
        if inst.op.dst2_size:
            if defs[size].bank == FIXED:
                inst.dst2 = defs[size].code
            elif inst.op.dst2_size > 1:
                self._new_web(defs[size:])

    def _new_web(self, parts: list[Reg]) -> None:
        web = m.Web(webs.tuple_alignment(parts[0].bank, len(parts), self.even_vectors))
        for offset, part in enumerate(parts):
            webs.join(web, part, offset)

    def _operands(self, inst: Inst) -> None:
        op = inst.op
        uses = inst.uses
        self.bus = 8
        if i.VOP1 <= op.format <= i.VOP3P:
            self.bus = constant_bus_limit(self.isa, inst) if op.dst_size == 2 else self.isa.constant_bus
            if op.flags & i.READS_VCC or (len(op.src_types) == 3 and op.src_types[2] == i.LANE_MASK):
                self.bus -= 1
        start = 0
        for slot, size in enumerate(inst.sizes):
            if size == 0:
                continue
            kinds = self._kinds(inst, slot, start)
            first = uses[start]
            if slot == inst.tied:
                self._tied(inst, slot, start, size)
            elif size > 1:
                self._tuple(inst, slot, start, size, kinds)
            elif first.bank != VGPR or not kinds & i.TAKES_VGPR:
                uses[start] = self._single(inst, slot, start, kinds)
            if inst.places:
                for index in range(start, start + size):
                    if uses[index].bank < FIXED and inst.places[index] != i.NONE:
                        uses[index].wanted = inst.places[index]
            start += size

    def _kinds(self, inst: Inst, slot: int, start: int) -> int:
        op = inst.op
        if slot >= len(op.src_kinds) or inst.is_call:
            if inst.pair is not None:
                return i.TAKES_VGPR
            if isinstance(inst, AssemblyInst):
                return i.TAKES_VGPR if inst.statement.inputs[slot].bank == VGPR else i.TAKES_SGPR
            return i.TAKES_VGPR if inst.places and inst.places[start] >= i.VGPR0 else i.TAKES_SGPR
        kinds = op.src_kinds[slot]
        if inst.form > i.LONG:
            plain = inst.form == i.SDWA and self.scalar_sub_words
            return kinds & ~i.TAKES_LITERAL if plain else i.TAKES_VGPR
        return kinds

    def _single(self, inst: Inst, slot: int, start: int, kinds: int) -> Reg:
        reg = inst.uses[start]
        bank = reg.bank
        if bank == UNDEFINED_BANK:
            reg = m.literal(0)
            bank = LITERAL_BANK
        if bank == LITERAL_BANK:
            if self._as_constant(inst, slot, reg.code, reg.code, kinds):
                return reg
        elif bank != SGPR and bank != FIXED:
            return reg if kinds & i.TAKES_VGPR else self._shared([reg], SGPR)[0]
        if kinds & i.TAKES_SGPR and self._takes_bus(inst, start, kinds):
            if bank == LITERAL_BANK:
                return self._shared([reg], SGPR)[0]
            if bank == FIXED and slot < len(inst.op.src_sizes):
                set_operand(inst, slot, reg.code)
            return reg
        return self._shared([reg], self._vector_bank())[0]

    def _vector_bank(self) -> int:
        return m.WHOLE_WAVE if self.inst.whole_wave else VGPR

    def _takes_bus(self, inst: Inst, start: int, kinds: int) -> bool:
        if not kinds & i.TAKES_VGPR:
            return True
        if start and inst.uses[start - 1] is inst.uses[start] and inst.uses[start].bank == SGPR:
            if inst.op.dst_size == 1 and inst.sizes is inst.op.src_sizes and inst.sizes[0] == 1:
                return True
        self.bus -= 1
        return self.bus >= 0

    def _as_constant(self, inst: Inst, slot: int, bits: int, literal: int, kinds: int) -> bool:
        """Encode the operand as an inline constant, or as `literal` unless that is negative."""
        op = inst.op
        if slot >= len(op.src_types):
            return False
        code = inline_code(self.isa, bits, op.src_types[slot]) if kinds & i.TAKES_INLINE else -1
        if code < 0:
            if literal < 0:
                return False
            if inst.src0 == i.LITERAL or inst.src1 == i.LITERAL:
                if inst.literal != literal or not kinds & i.TAKES_LITERAL or op.src_sizes[slot] != op.src_sizes[0]:
                    return False
            elif self.bus <= 0 or not (kinds & i.TAKES_LITERAL or self._shortens(inst, slot)):
                return False
            else:
                self.bus -= 1
            inst.literal = literal
            code = i.LITERAL
        set_operand(inst, slot, code)
        return True

    def _shortens(self, inst: Inst, slot: int) -> bool:
        """Where the long encoding has no room for a literal, change to a short one if that can be done."""
        op = inst.op
        if inst.neg | inst.abs | inst.op_sel or inst.clamp or inst.form > i.LONG:
            return False
        uses = inst.uses
        if slot and (op.name == "v_fma_f32" or op.name == "v_mad_f32"):
            short = self.isa.find(op.name[:5] + ("ak_f32" if slot == 2 else "mk_f32"))
            if short is not None and uses[0].bank == VGPR and uses[3 - slot].bank == VGPR:
                inst.op = short
                return True
        if slot or op.format > i.VOP2 or op.format < i.VOP1 or op.dst2_size or op.flags & i.SCALAR_DST:
            return False
        if not op.src_kinds[0] & i.TAKES_INLINE or (op.format == i.VOP2 and (len(uses) != 2 or uses[1].bank != VGPR)):
            return False
        inst.form = 0
        return True

    def _tuple(self, inst: Inst, slot: int, start: int, size: int, kinds: int) -> None:
        parts = inst.uses[start : start + size]
        vector_bank = -1
        constants = 0
        for part in parts:
            if part.bank >= LITERAL_BANK:
                constants += 1
            elif part.bank != SGPR and part.bank != FIXED:
                vector_bank = int(part.bank) if vector_bank < 0 or vector_bank == part.bank else self._vector_bank()
        if constants == size and self._as_wide_constant(inst, slot, parts, kinds):
            return
        if not kinds & i.TAKES_VGPR or (
            vector_bank < 0 and kinds & i.TAKES_SGPR and self._takes_bus(inst, start, kinds)
        ):
            if parts[0].bank == FIXED and parts[-1].bank == FIXED and slot < len(inst.op.src_sizes):
                set_operand(inst, slot, parts[0].code)
                return
            bank = SGPR
        else:
            bank = vector_bank if vector_bank >= 0 else self._vector_bank()
        if parts[0].bank != bank or not webs.is_tied(parts, webs.tuple_alignment(bank, size, self.even_vectors)):
            inst.uses[start : start + size] = self._shared(parts, bank)

    def _as_wide_constant(self, inst: Inst, slot: int, parts: list[Reg], kinds: int) -> bool:
        if slot >= len(inst.op.src_types):
            return False
        words = [part.code if part.bank == LITERAL_BANK else 0 for part in parts]
        type = inst.op.src_types[slot]
        low, high = words[0], words[1]
        if len(words) == 2 and (type == i.F64 or type == i.B64 or type == i.LANE_MASK):
            if type == i.F64:
                literal = high if low == 0 else -1
            else:
                literal = low if high == 0 and low < 1 << 31 else -1
            return self._as_constant(inst, slot, high << 32 | low, literal, kinds)
        is_splat = inst.op.flags & i.MATRIX != 0 and words.count(0) == len(words)
        return is_splat and self._as_constant(inst, slot, 0, -1, kinds)

    def _tied(self, inst: Inst, slot: int, start: int, size: int) -> None:
        """The result overwrites this operand, so a copy made for it is not shared."""
        parts = inst.uses[start : start + size]
        bank = inst.defs[0].bank
        is_extra = slot >= len(inst.op.src_sizes)
        if (is_extra and all(part.bank == UNDEFINED_BANK for part in parts)) or (
            size > 1
            and all(part.bank >= LITERAL_BANK for part in parts)
            and self._as_wide_constant(inst, slot, parts, self._kinds(inst, slot, start))
        ):
            inst.tied = -1
            inst.early_clobber = inst.op.flags & i.MATRIX != 0
        else:
            inst.uses[start : start + size] = self._gather(parts, bank, self.here)
            if is_extra and size == 1 and bank == VGPR:
                self.merging.append(inst)
            elif inst.op.flags & i.MATRIX:
                self.accumulating.append(inst)

    def _shared(self, parts: list[Reg], bank: int) -> list[Reg]:
        """The parts as one operand in the bank."""
        scope = self.here
        if bank == m.WHOLE_WAVE:
            return self._gather(parts, bank, scope)
        key = _key(parts, bank)
        found = scope.copies.get(key)
        if found is not None and self.count - found[0].last < _REUSE_DISTANCE:
            found[0].last = self.count
            return found
        if self.loops and self.hoists:
            latest = 0
            for part in parts:
                latest = max(latest, part.block)
            for loop in self.loops if bank == SGPR else self.loops[-1:]:
                if loop.block.index >= latest:
                    found = loop.copies.get(key)
                    if found is not None:
                        return found
                    if bank == SGPR or loop.vgprs + len(parts) <= _MOST_HOISTED_VGPRS:
                        loop.vgprs += 0 if bank == SGPR else len(parts)
                        scope = loop
                    break
        found = self._gather(parts, bank, scope)
        found[0].last = self.count
        scope.copies[key] = found
        return found

    def _gather(self, parts: list[Reg], bank: int, scope: _Scope) -> list[Reg]:
        size = len(parts)
        if size == 1:
            return parts if parts[0].bank == bank else [self._copy(parts[0], bank, scope)]
        host, start = webs.find_host(parts, bank, webs.tuple_alignment(bank, size, self.even_vectors))
        gathered: list[Reg] = []
        for index, part in enumerate(parts):
            if part.bank != bank or not webs.try_to_join(host, part, start + index, start + size):
                part = self._copy(part, bank, scope)
                webs.join(host, part, start + index)
            gathered.append(part)
        return gathered

    def _copy(self, source: Reg, bank: int, scope: _Scope) -> Reg:
        function = self.function
        reg = function.new_reg(bank)
        reg.block = scope.block.index
        reg.uses = 1
        if source.bank == UNDEFINED_BANK:
            inst = Inst(m.UNDEFINE)
            reg.constant = source
        elif bank == SGPR and (source.bank == VGPR or source.bank == m.WHOLE_WAVE):
            inst = function.make("v_readfirstlane_b32", i.NONE)
        else:
            inst = function.make("s_mov_b32" if bank == SGPR else "v_mov_b32", i.NONE)
        inst.defs = [reg]
        if source.bank == LITERAL_BANK:
            function.with_constant(inst, 0, source.code)
            reg.constant = source
        if source.bank != UNDEFINED_BANK:
            inst.uses = [source]
            inst.src0 = source.code if source.bank == FIXED else int(inst.src0)
        inst.position = self.inst.position
        inst.whole_wave = inst.pinned = bank == m.WHOLE_WAVE
        scope.block.insts.append(inst)
        return reg


def _note_flow(source: Reg, phi: Phi, goes_back: bool) -> None:
    """A value that goes both round a loop and out of it wants the loop's phi, and that phi the one outside."""
    other = source.phi
    if other is None or goes_back:
        source.phi = phi
    if other is not None:
        inner, outer = (phi, other) if goes_back else (other, phi)
        if inner.reg.phi is None and inner.reg.block <= source.block:
            inner.reg.phi = outer


def _gives_same_scc(earlier: Inst, compare: Inst) -> bool:
    uses = compare.uses
    if earlier.op is compare.op:
        return all(_same_operand(use, earlier.uses[index]) for index, use in enumerate(uses))
    # Scalar logic sets SCC if its result is not zero.
    if compare.op.name != "s_cmp_lg_u32" or compare.src1 != i.INLINE_ZERO or not earlier.defs:
        return False
    return earlier.defs[0] is uses[0] and earlier.op.name.startswith(("s_and", "s_or", "s_xor", "s_not"))


def _same_operand(a: Reg, b: Reg) -> bool:
    return a is b or (a.bank == LITERAL_BANK and b.bank == LITERAL_BANK and a.code == b.code)
