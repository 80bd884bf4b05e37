"""Which values are the same in every active lane of a wave."""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import LoopNest
from wavec.analysis.reconvergence import Reconvergence, compact_order
from wavec.ir import ops
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.types import FLAT_SPACE, I1, PRIVATE_SPACE
from wavec.ir.values import Block, Function, InlineAsm, Instruction, Value

_FROM_OPERANDS: Final = 0
_ALWAYS_UNIFORM: Final = 1
_ALWAYS_DIVERGENT: Final = 2

_UNIFORM_INTRINSICS: Final = frozenset(
    ["amdgcn.readfirstlane", "amdgcn.readlane", "amdgcn.ballot", "amdgcn.icmp", "amdgcn.fcmp"]
)
# By the first word after "amdgcn.".
_DIVERGENT_FAMILIES: Final = frozenset(
    "mbcnt ds update mov permlane16 permlanex16 permlane32 permlane64 writelane set inverse mfma smfmac wmma swmmac "
    "interp lds live ps atomic global flat image dead".split()
)
_WORKITEM_IDS: Final = ["amdgcn.workitem.id.x", "amdgcn.workitem.id.y", "amdgcn.workitem.id.z"]


class Uniformity:
    """Numbers the function. `blocks` are its reachable blocks in the order in which a wave walks them."""

    def __init__(self, function: Function, wave: int, workgroup_shape: list[int]) -> None:
        self.value_count = function.number()
        self.divergent = [False] * self.value_count
        self.workgroup_shape = workgroup_shape
        for argument in function.arguments:
            self.divergent[argument.id] = not function.is_kernel() and "inreg" not in argument.attributes.keywords
        succs = successor_lists(function)
        dominators = Dominators(succs)
        order = compact_order(dominators, LoopNest(succs, dominators))
        self.blocks = [function.blocks[index] for index in order]
        self.place = [-1] * len(succs)  # in `blocks`, by `Block.index`
        for place, index in enumerate(order):
            self.place[index] = place
        self.reducible = True
        for index in order:
            for target in succs[index]:
                if self.place[target] <= self.place[index] and not dominators.dominates(target, index):
                    self.reducible = False
        self.dominators = dominators
        self.flow = Reconvergence([[self.place[target] for target in succs[index]] for index in order])
        self.uniform_until = self.flow.uniform_until()
        self._has_divergent_loop = False
        self._intrinsic_rules: dict[str, int] = {}
        self._solve()

    def is_divergent_at(self, value: Value, block: Block) -> bool:
        """Counts a value that lanes took out of a loop in different iterations."""
        return self._differs(value, self.place[block.index])

    def _differs(self, value: Value, place: int) -> bool:
        if value.id < 0:
            return False
        if self.divergent[value.id]:
            return True
        if self._has_divergent_loop and isinstance(value, Instruction):
            home = value.block
            return home is not None and place > self.uniform_until[self.place[home.index]]
        return False

    def _solve(self) -> None:
        users: list[list[Instruction]] = []
        sweeps = 0
        while self._sweep():
            sweeps += 1
            if sweeps >= 3:  # a long chain of loop phis would otherwise cost a sweep for each link
                users = users or self._users()
                self._spread(users)

    def _sweep(self) -> bool:
        """One walk over the function. True if it must be walked again."""
        flow = self.flow
        divergent = self.divergent
        flow.restart()
        loop_changed = False
        for place, block in enumerate(self.blocks):
            is_header = flow.loop_end[place] >= 0
            joins = flow.parked[place] or (is_header and flow.pred_count[place] > 2)
            for instruction in block.instructions:
                if divergent[instruction.id]:
                    continue
                if instruction.op == ops.PHI:
                    divergent[instruction.id] = joins or not self.reducible or self._phi_differs(instruction, place)
                    continue
                rule = self._rule(instruction) if instruction.op >= ops.LOAD else _FROM_OPERANDS
                if rule == _FROM_OPERANDS:
                    for operand in instruction.operands:
                        if self._differs(operand, place):
                            divergent[instruction.id] = True
                            break
                elif rule == _ALWAYS_DIVERGENT:
                    divergent[instruction.id] = True
            last = block.instructions[-1]
            loop_changed = flow.visit(place, divergent[last.id] and len(last.targets) > 1) or loop_changed
        if loop_changed:
            self._has_divergent_loop = True
            self.uniform_until = flow.uniform_until()
            return True
        for place, block in enumerate(self.blocks):
            if flow.loop_end[place] >= 0:
                for phi in block.instructions:
                    if phi.op != ops.PHI:
                        break
                    if not divergent[phi.id] and self._phi_differs(phi, place):
                        return True
        return False

    def _phi_differs(self, phi: Instruction, place: int) -> bool:
        """A value on a back edge is used at the latch, which may follow an inner loop that lanes left one by one."""
        for entry, pred in enumerate(phi.targets):
            if self._differs(phi.operands[entry], max(place, self.place[pred.index])):
                return True
        return False

    def _rule(self, instruction: Instruction) -> int:
        op = instruction.op
        if not self.reducible:
            return _ALWAYS_DIVERGENT
        if op == ops.LOAD:
            space = instruction.operands[0].type.addrspace
            return _ALWAYS_DIVERGENT if space == PRIVATE_SPACE or space == FLAT_SPACE else _FROM_OPERANDS
        if op != ops.CALL:
            return _ALWAYS_DIVERGENT
        name = instruction.intrinsic()
        if not name:
            callee = instruction.operands[-1]
            if isinstance(callee, InlineAsm) and _has_scalar_outputs(callee.constraints):
                is_mask = instruction.type is I1 or I1 in instruction.type.fields
                return _ALWAYS_DIVERGENT if is_mask else _ALWAYS_UNIFORM
            return _ALWAYS_DIVERGENT
        rule = self._intrinsic_rules.get(name)
        if rule is None:
            rule = self._intrinsic_rules[name] = self._intrinsic_rule(name)
        return rule

    def _intrinsic_rule(self, name: str) -> int:
        if not name.startswith("amdgcn."):
            return _FROM_OPERANDS
        if name in _UNIFORM_INTRINSICS or name.startswith("amdgcn.wave.reduce"):
            return _ALWAYS_UNIFORM
        if name in _WORKITEM_IDS:
            return _ALWAYS_UNIFORM if self.workgroup_shape[_WORKITEM_IDS.index(name)] == 1 else _ALWAYS_DIVERGENT
        if name.split(".", 2)[1] in _DIVERGENT_FAMILIES or ".atomic." in name:
            return _ALWAYS_DIVERGENT
        return _FROM_OPERANDS

    def _users(self) -> list[list[Instruction]]:
        users: list[list[Instruction]] = [[] for _ in self.divergent]
        for block in self.blocks:
            for instruction in block.instructions:
                if instruction.op < ops.LOAD or self._rule(instruction) == _FROM_OPERANDS:
                    for operand in instruction.operands:
                        if operand.id >= 0:
                            users[operand.id].append(instruction)
        return users

    def _spread(self, users: list[list[Instruction]]) -> None:
        work = [id for id, differs in enumerate(self.divergent) if differs]
        while work:
            for user in users[work.pop()]:
                if not self.divergent[user.id]:
                    self.divergent[user.id] = True
                    work.append(user.id)


def _has_scalar_outputs(constraints: str) -> bool:
    outputs = [part.lstrip("=&{") for part in constraints.split(",") if part.startswith("=")]
    return all(output.startswith(("s", "r", "m0", "vcc", "exec")) for output in outputs)
