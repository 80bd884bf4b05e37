"""Turns the program's graph into the linear one that the wave walks, with EXEC selecting the lanes of each block.

`analysis.reconvergence` says which blocks have parked lanes. This runs after VGPRs are assigned, so the copies of
their phis are already in blocks of the program's graph.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.analysis.reconvergence import Reconvergence
from wavec.codegen import machine as m
from wavec.codegen.guards import apply_guards
from wavec.codegen.indexing import is_indexed
from wavec.codegen.machine import NO_REGS, Inst, MachineBlock, MachineFunction, Phi, Reg, Spill
from wavec.codegen.masks import Masks, depends_on_exec
from wavec.isa import instruction as i

# How a block gets its lanes.
_INHERITED: Final = 0  # EXEC is right when the wave arrives, or the block does not care
_RESTORED: Final = 1  # all the lanes that ran its `source` block
_REST: Final = 2  # those of them that did not take the other side of its branch
_COLLECTED: Final = 3  # a mask that each edge into it adds to

_LONG_REGION: Final = 32  # blocks
_MANY_REGIONS: Final = 16
_WORTH_SKIPPING: Final = 10  # instructions; memory accesses count four


class _Edge:
    def __init__(self, tail: MachineBlock, side: int, origin: MachineBlock, masks: dict[int, list[Reg]]) -> None:
        self.tail = tail
        self.side = side
        self.origin = origin  # the block of the program's graph that it comes from
        self.masks = masks  # the lanes collected so far, by block


class _Plan:
    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.succs = block.succs
        self.preds = block.preds
        self.kind = _INHERITED
        self.source = -1
        self.needs_lanes = True
        self.saves = False
        self.saved = NO_REGS  # EXEC in this block
        self.is_long = False  # its saved mask is needed again only after many blocks
        self.homes: list[Spill] | None = None  # of the saved mask, if that waits in lanes
        self.condition = NO_REGS
        self.may_be_empty = False
        self.edges: list[_Edge] = []
        self.loop_phis: dict[int, list[Phi]] = {}


def lower_exec_masks(function: MachineFunction) -> None:
    _Linearizer(function).run()


class _Linearizer(Masks):
    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function)
        self.plans = [_Plan(block) for block in function.blocks]
        self.flow = Reconvergence([[succ.index for succ in block.succs] for block in function.blocks])
        self.divergent = [len(b.succs) == 2 and b.insts[-1].op is m.DIVERGENT_BRANCH for b in function.blocks]
        self.flow.solve(self.divergent)
        self.linear: list[MachineBlock] = []

    def run(self) -> None:
        self._choose_kinds()
        self._find_needs()
        for index, plan in enumerate(self.plans):
            if self.function.has_guards:
                plan.block.insts = apply_guards(self, plan.block.insts)
            masks = self._enter(index, plan)
            if self.function.has_whole_wave:
                self._switch_whole_wave(plan.block)
            self._leave(index, plan, masks)
            if plan.homes is not None:
                self._keep_in_lanes(plan)
        self.function.blocks = self.linear
        self.function.number_blocks()

    def _choose_kinds(self) -> None:
        flow = self.flow
        dominators = [-1] * len(self.plans)
        passing: list[int] = []  # blocks with an edge that may still jump over the current one
        furthest = [max(targets) if targets else -1 for targets in flow.succs]
        for index, plan in enumerate(self.plans):
            dominator = plan.preds[0].index if plan.preds else i32(-1)
            for pred in plan.preds:
                other = pred.index if pred.index < index else dominator
                while other != dominator:
                    dominator, other = min(dominator, other), dominators[max(dominator, other)]
            dominators[index] = dominator
            while passing and furthest[passing[-1]] <= index:
                passing.pop()
            if flow.parked[index]:
                source = dominator
                while flow.loop_of[source] != flow.loop_of[index]:
                    source = dominators[flow.loop_of[source]]
                plan.source = source
                if not passing or passing[-1] < source:
                    plan.kind = _RESTORED
                elif len(plan.preds) == 1 and source == dominator and self.divergent[source]:
                    plan.kind = _REST
                else:
                    plan.kind = _COLLECTED
            passing.append(index)

    def _find_needs(self) -> None:
        for index in range(len(self.plans) - 1, -1, -1):
            plan = self.plans[index]
            insts = plan.block.insts
            if not plan.succs:
                plan.needs_lanes = any(inst.op.name != "s_endpgm" for inst in insts)
            elif not insts and plan.succs[0].index > index:
                succ = self.plans[plan.succs[0].index]
                plan.needs_lanes = succ.kind == _COLLECTED or (succ.kind == _INHERITED and succ.needs_lanes)
            if plan.saves and plan.kind != _RESTORED:
                plan.needs_lanes = True
            if not plan.needs_lanes and not plan.saves:
                plan.kind = _INHERITED
            elif plan.kind == _RESTORED or plan.kind == _REST:
                self.plans[plan.source].saves = True
                if index - plan.source > _LONG_REGION:
                    self.plans[plan.source].is_long = True
        # As values, the masks of a deep nest would each be alive in every block inside it, which is quadratic.
        long = [plan for plan in self.plans if plan.is_long]
        for plan in long if len(long) > _MANY_REGIONS else []:
            plan.homes = [self.function.new_spill() for _ in range(self.size)]

    def _saved_mask(self, insts: list[Inst], source: _Plan) -> list[Reg]:
        if source.homes is None:
            return source.saved
        mask = self.new_mask()
        for reg, home in zip(mask, source.homes):
            insts.append(Inst(m.RELOAD, [reg]))
            insts[-1].spill = home
        return mask

    def _keep_in_lanes(self, plan: _Plan) -> None:
        insts = plan.block.insts
        for reg, home in zip(plan.saved, plan.homes or []):
            store = Inst(m.SPILL, NO_REGS, [reg])
            store.spill = home
            home.owners.append(reg)
            insts.insert(len(insts) - (len(plan.block.succs) == 2), store)

    def _new_block(self, depth: int) -> MachineBlock:
        block = MachineBlock()
        block.depth = depth
        self.linear.append(block)
        return block

    def _enter(self, index: int, plan: _Plan) -> dict[int, list[Reg]]:
        block = plan.block
        waiting = self.flow.waiting[index]
        if plan.kind == _RESTORED:
            plan.may_be_empty = self.plans[plan.source].may_be_empty
        elif plan.kind != _INHERITED:
            plan.may_be_empty = True
        plan.may_be_empty = plan.may_be_empty and waiting != 0
        skips = plan.may_be_empty and plan.needs_lanes and not self._runs_harmlessly(index, plan)
        head = self._new_block(block.depth) if skips else block
        self.linear.append(block)
        masks = self._join(index, plan, head)
        prologue: list[Inst] = []
        if plan.kind == _COLLECTED:
            masks = masks.copy()
            self.emit(prologue, "s_mov", self.exec, masks.pop(index, [m.fixed(i.INLINE_ZERO)] * self.size))
        elif plan.kind == _REST:
            source = self.plans[plan.source]
            self.emit(
                prologue, self._side(source, block), self.exec, self._saved_mask(prologue, source), source.condition
            )
        elif plan.kind == _RESTORED:
            plan.saved = self._saved_mask(prologue, self.plans[plan.source])
            if plan.needs_lanes:
                self.emit(prologue, "s_mov", self.exec, plan.saved)
        head.insts[:0] = prologue
        if skips:
            plan.may_be_empty = False
            head.insts.append(self.function.make("s_cbranch_execz", i.NONE))
            head.succs = [block, block]
            block.preds = [head]
            self.plans[self.flow.first_waiting(index)].edges.append(_Edge(head, 0, block, masks))
        return masks

    def _side(self, plan: _Plan, succ: MachineBlock) -> str:
        return "s_and" if plan.succs[0] is succ else "s_andn2"

    def _runs_harmlessly(self, index: int, plan: _Plan) -> bool:
        """With no lanes: scalar loads, messages and uniform branches would act on junk."""
        if not self.divergent[index] and (len(plan.succs) != 1 or self.flow.loop_end[plan.succs[0].index] >= 0):
            return False
        cost = 0
        for inst in plan.block.insts:
            format = inst.op.format
            if inst.pinned or format == i.SMEM or format == i.SOPP or inst.op is m.FENCE:
                return False
            if inst.access is not None and not inst.access.is_plain():
                return False
            cost += 4 if format >= i.DS else 1
            if cost > _WORTH_SKIPPING:
                return False
        return True

    def _join(self, index: int, plan: _Plan, head: MachineBlock) -> dict[int, list[Reg]]:
        """Link the edges into the block, with phis for the masks that differ between them."""
        edges = plan.edges
        phis = plan.block.phis
        plan.block.phis = []
        is_header = self.flow.loop_end[index] >= 0
        if phis and not is_header:
            order = [plan.preds.index(edge.origin) for edge in edges]
            for phi in phis:
                phi.sources = [phi.sources[at] for at in order]
        head.phis = phis
        head.preds = [edge.tail for edge in edges]
        for edge in edges:
            edge.tail.succs[edge.side] = head
        if len(edges) == 1 and not is_header:
            return edges[0].masks
        masks: dict[int, list[Reg]] = {}
        for edge in edges:
            for target, mask in edge.masks.items():
                if target not in masks:
                    is_same = all(other.masks.get(target) is mask for other in edges)
                    masks[target] = mask if is_same else self._mask_phi(head, [e.masks.get(target) for e in edges])
        for target in self.flow.exit_blocks(index) if self.flow.divergent_loop[index] else m.NO_PLACES:
            if self.plans[target].kind == _COLLECTED:
                masks[target] = self._mask_phi(head, [masks.get(target)])
                plan.loop_phis[target] = head.phis[-self.size :]
        return masks

    def _mask_phi(self, block: MachineBlock, sources: list[list[Reg] | None]) -> list[Reg]:
        mask = self.new_mask()
        for half, reg in enumerate(mask):
            phi = Phi(reg, [])
            block.phis.append(phi)
            for source in sources:
                _add_source(phi, m.literal(0) if source is None else source[half])
        return mask

    def _leave(self, index: int, plan: _Plan, masks: dict[int, list[Reg]]) -> None:
        block = plan.block
        block.succs = plan.succs.copy()
        if self.divergent[index]:
            self._branch_divergently(index, plan, masks)
            return
        branch = block.insts.pop() if len(plan.succs) == 2 else None
        if plan.saves and not plan.saved:
            plan.saved = self.emit(block.insts, "s_mov", self.new_mask(), self.exec)
        if branch is not None:
            block.insts.append(self.function.make("s_cbranch_scc1", i.NONE))
        for side, succ in enumerate(plan.succs):
            if succ.index <= index:
                self._go_back(block, side, succ, masks)
                continue
            tail, tail_side, own = block, side, masks
            if self.plans[succ.index].kind == _COLLECTED:
                if branch is not None:
                    tail, tail_side = self._new_block(block.depth), 0
                    tail.preds, tail.succs = [block], [succ]
                    block.succs[side] = tail
                own = self._collect(tail.insts, masks, succ.index, self.exec)
            following = self.plans[min(self.flow.first_waiting(index), int(succ.index))]
            following.may_be_empty = following.may_be_empty or plan.may_be_empty
            following.edges.append(_Edge(tail, tail_side, block, own))

    def _collect(
        self, insts: list[Inst], masks: dict[int, list[Reg]], target: int, lanes: list[Reg]
    ) -> dict[int, list[Reg]]:
        masks = masks.copy()
        if target in masks:
            masks[target] = self.emit(insts, "s_or", self.new_mask(), masks[target], lanes)
        else:
            masks[target] = self.emit(insts, "s_mov", self.new_mask(), lanes) if lanes is self.exec else lanes
        return masks

    def _go_back(self, latch: MachineBlock, side: int, header: MachineBlock, masks: dict[int, list[Reg]]) -> None:
        latch.succs[side] = header
        header.preds.append(latch)
        for target, phis in self.plans[header.index].loop_phis.items():
            for half, phi in enumerate(phis):
                _add_source(phi, masks[target][half])

    def _branch_divergently(self, index: int, plan: _Plan, masks: dict[int, list[Reg]]) -> None:
        block = plan.block
        insts = block.insts
        plan.condition = condition = insts.pop().uses
        ahead = self.flow.first_waiting(index)
        for succ in plan.succs:
            if succ.index > index:
                ahead = min(ahead, int(succ.index))
                if self.plans[succ.index].kind == _COLLECTED:
                    lanes = self.emit(insts, self._side(plan, succ), self.new_mask(), self.exec, condition)
                    masks = self._collect(insts, masks, succ.index, lanes)
        following = self.plans[ahead]
        direct: MachineBlock | None = None
        for succ in plan.succs:
            if succ.index <= index or (succ is following.block and not self.flow.parked[succ.index]):
                direct = succ
        stem = "" if direct is None else self._side(plan, direct)
        if plan.saves and not plan.saved:
            if stem == "s_and" or (stem and self.function.context.isa.has("s_andn1_saveexec" + self.suffix)):
                plan.saved = self.emit(insts, stem.replace("n2", "n1") + "_saveexec", self.new_mask(), condition)
                stem = ""
            else:
                plan.saved = self.emit(insts, "s_mov", self.new_mask(), self.exec)
        if stem:
            self.emit(insts, stem, self.exec, self.exec, condition)
        following.may_be_empty = True
        if direct is not None and direct.index <= index:
            insts.append(self.function.make("s_cbranch_execnz", i.NONE))
            self._go_back(block, 0, direct, masks)
        else:
            block.succs.pop()
        following.edges.append(_Edge(block, len(block.succs) - 1, block, masks))

    def _switch_whole_wave(self, block: MachineBlock) -> None:
        out: list[Inst] = []
        saved = NO_REGS
        for inst in block.insts:
            if inst.whole_wave and not saved and (inst.op.format >= i.VOP1 or is_indexed(inst.op)):
                saved = self.emit(out, "s_or_saveexec", self.new_mask(), [m.fixed(i.INLINE_ZERO + 65)] * self.size)
            elif saved and not inst.whole_wave and depends_on_exec(inst):
                self.emit(out, "s_mov", self.exec, saved)
                saved = NO_REGS
            if m.SAVED_EXEC in inst.uses:
                inst.uses[2:] = saved
            out.append(inst)
        if saved:
            self.emit(out, "s_mov", self.exec, saved)
        block.insts = out


def _add_source(phi: Phi, source: Reg) -> None:
    phi.sources.append(source)
    if source.bank == m.SGPR:
        source.phi = phi
