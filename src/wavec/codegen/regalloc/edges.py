"""Where values are when a block starts, and the copies on each edge that put them there.

The first predecessor to be finished decides; the others adapt.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from wavec.codegen import machine as m
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.machine import Inst, MachineBlock, Phi, Reg
from wavec.codegen.regalloc import choose
from wavec.codegen.regalloc.copies import ParallelCopy
from wavec.codegen.regalloc.distances import AFTER_LOOP
from wavec.codegen.regalloc.file import RESERVED, RegisterFile
from wavec.isa.instruction import NONE, VCC

_FEW_COPIES: Final = 4
_STAYS: Final = -2  # as `Reg.mark`
_NO_PHIS: Final[list[Phi]] = []


class Edges:
    def __init__(self, file: RegisterFile, peaks: list[int]) -> None:
        self.file = file
        self.bank: i32 = file.bank
        blocks = file.function.blocks
        self.peaks = peaks.copy()  # a header's is that of its whole loop
        self.calls = [file.function.has_calls and any(inst.is_call for inst in block.insts) for block in blocks]
        for block in reversed(blocks):
            is_header = file.distances.loop_end[block.index] >= 0
            header = file.distances.loop_of[block.preds[0].index if is_header else block.index]
            if header >= 0:
                self.peaks[header] = max(self.peaks[header], self.peaks[block.index])
                self.calls[header] = self.calls[header] or self.calls[block.index]
        self.live_in = [_in_bank(block.live_in, self.bank) for block in blocks]
        self.phis = [[phi for phi in b.phis if phi.reg.bank == self.bank] if b.phis else _NO_PHIS for b in blocks]
        self.entry_codes = vec[vec[i64]]([vec[i64]()] * len(blocks))  # of `live_in`; NONE for memory
        self.is_decided = [False] * len(blocks)
        self.resident = m.NO_REGS  # at the end of the last block
        self.at_end: dict[int, list[Inst]] = {}
        self.on_edges: list[tuple[MachineBlock, MachineBlock, list[Inst]]] = []

    def enter(self, block: MachineBlock) -> None:
        file = self.file
        file.block = block.index
        file.position = file.distances.starts[i64(block.index)]
        self._load(self.resident, self.live_in[block.index], self.entry_codes[i64(block.index)])
        last = file.distances.loop_end[block.index]
        for phi in self.phis[block.index]:
            if phi.code != NONE:
                choose.settle(file, phi.reg, phi.code)
                if last >= 0:
                    file.promised[phi.code] = max(file.promised[phi.code], file.distances.starts[last + 1])

    def _resident(self) -> list[Reg]:
        file = self.file
        held = file.held[file.first : file.top]
        if self.bank == m.SGPR:
            held += file.held[VCC : VCC + 2]
        return [reg for reg in held if reg is not None and reg is not RESERVED]

    def _load(self, old: list[Reg], regs: list[Reg], codes: vec[i64]) -> None:
        """Most values stay where they are."""
        file = self.file
        for index, reg in enumerate(regs):
            if reg.code == codes[index]:
                reg.mark = _STAYS
        for reg in old:
            if reg.mark != _STAYS:
                file.release(reg)
        for index, reg in enumerate(regs):
            reg.entered = file.block
            if reg.mark == _STAYS:
                reg.mark = -1
            elif codes[index] != NONE:
                file.take(reg, codes[index])

    def leave(self, block: MachineBlock) -> None:
        resident = self.resident = self._resident()
        for reg in resident:
            if reg.block == block.index:
                reg.exit_code = reg.code
        agrees = True
        for succ in block.succs:
            if not self.is_decided[succ.index]:
                self.is_decided[succ.index] = True
                self._decide(block, succ, resident)
            agrees = agrees and self._agrees(block, succ)
        if agrees:
            return
        copies = [self._copies(block, succ) for succ in block.succs]
        hoisted = False
        for side in range(len(copies)):
            if len(copies) == 2 and block.succs[1].index <= block.index:
                side = 1 - side  # a back edge matters most
            copy = copies[side]
            if copy.is_empty():
                continue
            may_hoist = not hoisted and _is_worth_hoisting(block, block.succs[side], copy)
            if len(copies) == 1 or (may_hoist and copy.can_precede(copies[1 - side])):
                hoisted = True
                self.at_end[block.index] = copy.instructions()
            else:
                self.on_edges.append((block, block.succs[side], copy.instructions()))

    def _agrees(self, block: MachineBlock, succ: MachineBlock) -> bool:
        """Whether everything is already where the successor expects it, as on most edges."""
        if len(succ.preds) == 1:
            return True
        codes = self.entry_codes[i64(succ.index)]
        if any(reg.code != codes[index] for index, reg in enumerate(self.live_in[succ.index])):
            return False
        phis = self.phis[succ.index]
        at = succ.preds.index(block) if phis else 0
        return all(
            phi.code != NONE and phi.sources[at].bank == self.bank and phi.sources[at].code == phi.code for phi in phis
        )

    def _decide(self, block: MachineBlock, succ: MachineBlock, resident: list[Reg]) -> None:
        file = self.file
        live_in, phis = self.live_in[succ.index], self.phis[succ.index]
        last = file.distances.loop_end[succ.index]
        excess = self.peaks[succ.index] - (file.end - file.first) if last >= 0 else 0
        calls = last >= 0 and self.calls[succ.index]
        if not phis and excess <= 0 and not calls:
            self.entry_codes[i64(succ.index)] = _codes(live_in)
            return
        before = _codes(resident)
        at = succ.preds.index(block)
        hints = [phi.sources[at].code if phi.sources[at].bank == self.bank else NONE for phi in phis]
        file.on_edge = True
        file.block = succ.index
        file.position = file.distances.starts[i64(succ.index)]
        # What only the other successor needs stays in the way, so that the copies can be made before the branch.
        for reg in live_in:
            reg.mark = _STAYS
        for phi in phis:
            if phi.sources[at].bank == self.bank and phi.sources[at].mark != _STAYS:
                file.release(phi.sources[at])
        for reg in live_in:
            reg.mark = -1
        if excess > 0:
            self._evict_for_loop(live_in, excess)
        for reg in live_in if calls else m.NO_REGS:  # once, and not around each call
            if reg.code != NONE and not is_callee_saved(reg.code):
                file.displace(reg, True)
        self._place_phis(phis, hints)
        self.entry_codes[i64(succ.index)] = _codes(live_in)
        for phi in phis:
            phi.code = phi.reg.code
            if phi.code != NONE and last < 0:
                file.promised[phi.code] = max(file.promised[phi.code], file.position)
        file.on_edge = False
        file.block = block.index
        file.position = file.distances.starts[i64(block.index) + 1] - 1
        self._load(self._resident(), resident, before)
        if any(phi.code == NONE for phi in phis):
            self._give_homes(succ, at)

    def _give_homes(self, succ: MachineBlock, at: int) -> None:
        """A phi that starts in memory takes over its source's home, unless another value still needs that."""
        taken = {reg.spill for reg in self.live_in[succ.index]}
        for phi in self.phis[succ.index]:
            if phi.code == NONE:
                home = phi.sources[at].spill
                if home is None or home in taken:
                    home = self.file.function.new_spill()
                    home.phi_block = succ
                taken.add(home)
                home.owners.append(phi.reg)
                phi.reg.spill = home

    def _evict_for_loop(self, live_in: list[Reg], excess: int) -> None:
        """Evicted inside the loop, a value that the loop never reads would be loaded again on every round."""
        file = self.file
        for reg in live_in:
            excess -= reg.code == NONE
        idle = [(-file.distance(reg), index) for index, reg in enumerate(live_in) if reg.code != NONE]
        idle.sort()
        for distance, index in idle[: max(0, excess + excess // 8)]:
            if -distance >= AFTER_LOOP or live_in[index].constant is not None:
                file.evict(live_in[index])

    def _place_phis(self, phis: list[Phi], hints: list[int]) -> None:
        file = self.file
        for phi in phis:
            if phi.reg.web is not None:
                phi.reg.web.base = -1
        for index, phi in enumerate(phis):
            if self._can_stay(phi.reg, hints[index]):
                choose.settle(file, phi.reg, hints[index])
        is_full = False
        for in_webs in (True, False):
            for phi in phis:
                reg = phi.reg
                web = reg.web
                if reg.code != NONE or (web is not None) != in_webs:
                    continue
                is_full = is_full or (file.soft_end == file.end and file.count_free() == 0)
                if is_full:
                    if file.distance(reg) > len(phis) or len(phis) > 2 * (file.end - file.first):
                        continue
                    code = file.make_room(1, 1, False)
                elif web is not None and web.base < 0 and file.find(web.size, web.align, False) == NONE:
                    code = file.make_room(web.size, web.align, False) + reg.offset
                else:
                    code = choose.preferred(file, reg, 1, 1, NONE)
                choose.settle(file, reg, code if code != NONE else file.make_room(1, 1, False))

    def _can_stay(self, reg: Reg, code: int) -> bool:
        """Whether the phi can have its source's register."""
        file = self.file
        if code == NONE or file.held[code] is not None or (reg.crosses_call and not is_callee_saved(code)):
            return False
        web = reg.web
        if web is None:
            return code < file.end or reg.is_mask
        base = code - reg.offset
        return base == web.base or (web.base < 0 and base % web.align == 0 and file.is_free(base, web.size))

    def _copies(self, block: MachineBlock, succ: MachineBlock) -> ParallelCopy:
        copy = ParallelCopy(self.file)
        codes = self.entry_codes[i64(succ.index)]
        for index, reg in enumerate(self.live_in[succ.index]):
            if codes[index] != NONE:
                copy.add(codes[index], reg)
            elif reg.code != NONE:
                self.file.store(reg, True)
        phis = self.phis[succ.index]
        at = succ.preds.index(block) if phis else 0
        for phi in phis:
            source = phi.sources[at]
            if phi.code == NONE and source.phi is phi and source.block == block.index and source.code != NONE:
                if source.bank == self.bank and self.file.home_of_phi(source) is not None:
                    self.file.store(source, True)  # before the branch, where it serves both edges
            copy.add(phi.code if phi.code != NONE else copy.location(phi.reg.spill), phi.sources[at])
        return copy

    def finish(self) -> None:
        function = self.file.function
        for block in function.blocks:
            if block.index in self.file.late_stores or block.index in self.at_end:
                end = len(block.insts) - (len(block.succs) == 2)
                block.insts[end:end] = self.file.late_stores.get(block.index, []) + self.at_end.get(block.index, [])
            if self.phis[block.index]:
                for phi in self.phis[block.index]:
                    phi.reg.web = phi.reg.phi = None
                block.phis = [phi for phi in block.phis if phi.reg.bank != self.bank]
        if self.on_edges:
            self._split_edges()

    def _split_edges(self) -> None:
        """An edge's block follows its source. A loop keeps its latch as its last block."""
        function = self.file.function
        after: dict[int, list[MachineBlock]] = {}
        for block, succ, insts in self.on_edges:
            middle = _split(block, succ)
            middle.insts = insts
            group = after.setdefault(block.index, [])
            group.insert(len(group) if succ.index <= block.index else 0, middle)
        blocks: list[MachineBlock] = []
        for block in function.blocks:
            blocks.append(block)
            if block.index in after:
                blocks.extend(after[block.index])
                for succ in block.succs:
                    if 0 <= succ.index <= block.index and self.bank == m.VGPR:
                        blocks.append(_split(block, succ))
        function.blocks = blocks
        function.number_blocks()


def _in_bank(regs: list[Reg], bank: i32) -> list[Reg]:
    return regs if all(reg.bank == bank for reg in regs) else [reg for reg in regs if reg.bank == bank]


def _codes(regs: list[Reg]) -> vec[i64]:
    return vec[i64]([reg.code for reg in regs])


def _is_worth_hoisting(block: MachineBlock, succ: MachineBlock, copy: ParallelCopy) -> bool:
    """A block on an edge costs a divergent branch several instructions, but a uniform one at most a jump."""
    if len(block.succs) == 1 or succ.index <= block.index or block.insts[-1].op is m.DIVERGENT_BRANCH:
        return True
    return succ.depth >= block.depth and len(copy.sources) <= _FEW_COPIES


def _split(block: MachineBlock, succ: MachineBlock) -> MachineBlock:
    middle = MachineBlock()
    middle.depth = block.depth
    middle.preds, middle.succs = [block], [succ]
    block.succs[block.succs.index(succ)] = middle
    succ.preds[succ.preds.index(block)] = middle
    return middle
