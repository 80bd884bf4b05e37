"""Finds the atomics whose lanes share an address, and picks how to combine each."""

from __future__ import annotations

from typing import Final

from wavec.analysis.uniformity import Uniformity
from wavec.ir import ops, types
from wavec.ir.cfg import predecessors, successor_lists
from wavec.ir.values import Block, Constant, Function, Instruction, Value
from wavec.passes.atomic_rules import is_native
from wavec.target.budget import Budget
from wavec.target.machine import Target

# Ways to combine the lanes' values.
ALONE: Final = 0
COUNT: Final = 1  # the value is uniform, so the number of lanes gives the total
DPP: Final = 2
ITERATIVE: Final = 3
_OUTCOMES: Final = [
    "not combined, since ",
    "combined into one per wave by counting lanes, since all have the same address and value",
    "combined into one per wave by a DPP scan, since all lanes have the same address",
    "combined into one per wave by a loop over the lanes, since all have the same address",
]

_BUFFER_OPERATIONS: Final = {
    "add": ops.RMW_ADD,
    "sub": ops.RMW_SUB,
    "and": ops.RMW_AND,
    "or": ops.RMW_OR,
    "xor": ops.RMW_XOR,
    "smin": ops.RMW_MIN,
    "smax": ops.RMW_MAX,
    "umin": ops.RMW_UMIN,
    "umax": ops.RMW_UMAX,
    "fadd": ops.RMW_FADD,
    "fmin": ops.RMW_FMIN,
    "fmax": ops.RMW_FMAX,
}
_MOST_GUARDS: Final = 8  # dominators searched for a test that lets only one lane in


class Site:
    def __init__(self, atomic: Instruction, operation: int, value_place: int) -> None:
        self.atomic = atomic
        self.operation = operation
        self.value_place = value_place
        self.method = ALONE
        self.why_alone = ""
        self.result_used = False

    def leave_alone(self, reason: str) -> int:
        self.why_alone = reason
        return ALONE


def _as_site(atomic: Instruction, tuned: bool) -> Site | None:
    """LLVM leaves fat pointers, float buffer atomics, fminimum and fmaximum alone; only tuned code combines them."""
    if atomic.type.kind != types.INTEGER and atomic.type is not types.F32 and atomic.type is not types.F64:
        return None
    if atomic.op == ops.CALL:
        family, _, name = atomic.intrinsic().partition(".buffer.atomic.")
        operation = _BUFFER_OPERATIONS.get(name) if family.startswith("amdgcn.") else None
        return None if operation is None or (operation >= ops.RMW_FADD and not tuned) else Site(atomic, operation, 0)
    space = atomic.operands[0].type.addrspace
    if space != types.GLOBAL_SPACE and space != types.LDS_SPACE and not (tuned and space == types.BUFFER_FAT_SPACE):
        return None
    operation = atomic.predicate
    if operation in (ops.RMW_XCHG, ops.RMW_NAND) or operation > (ops.RMW_FMINIMUM if tuned else ops.RMW_FMIN):
        return None
    return Site(atomic, operation, 1)


def find_sites(
    function: Function, target: Target, strategy: str, tuned: bool, remarks: list[tuple[int, str]] | None
) -> dict[Instruction, Site]:
    candidates: dict[Instruction, Site] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            site = (
                _as_site(instruction, tuned) if instruction.op == ops.ATOMICRMW or instruction.op == ops.CALL else None
            )
            if site is not None:
                candidates[instruction] = site
    if not candidates:
        return candidates
    for block in function.blocks:
        for instruction in block.instructions:
            for operand in instruction.operands:
                if operand.op >= ops.ATOMICRMW and isinstance(operand, Instruction) and operand in candidates:
                    candidates[operand].result_used = True
    chooser = _Chooser(function, target, strategy, tuned)
    for site in candidates.values():
        site.method = chooser.method(site)
        if remarks is not None:
            remarks.append((site.atomic.position, f"@{function.name}: {_OUTCOMES[site.method]}{site.why_alone}"))
    return {atomic: site for atomic, site in candidates.items() if site.method != ALONE}


class _Chooser:
    def __init__(self, function: Function, target: Target, strategy: str, tuned: bool) -> None:
        self.function = function
        self.target = target
        self.strategy = strategy
        self.tuned = tuned
        budget = Budget(target, function, 0)
        self.lanes = min(target.wave, budget.workgroup_size)
        self.uniformity = Uniformity(function, target.wave, budget.required_shape or [budget.workgroup_size] * 3)
        self.preds = predecessors(successor_lists(function))
        self.is_one_row = budget.required_shape[1:] == [1, 1] or not _reads_other_ids(function)

    def method(self, site: Site) -> int:
        atomic = site.atomic
        block = atomic.block
        if block is None or not self.uniformity.dominators.is_reachable(block.index):
            return site.leave_alone("it is never reached")
        for place, operand in enumerate(atomic.operands):
            if place != site.value_place and self.uniformity.is_divergent_at(operand, block):
                return site.leave_alone("its address may differ between lanes")
        if self.strategy == "auto" and (self.lanes == 1 or self._has_one_lane(block)):
            return site.leave_alone("only one lane of a wave runs it")
        has_dpp = self.target.has("dpp")
        if not self.uniformity.is_divergent_at(atomic.operands[site.value_place], block):
            method = COUNT
        elif atomic.type.bits != 32 and atomic.type.bits != 64:
            return site.leave_alone("only values of 32 or 64 bits are scanned")
        elif self.strategy == "auto":
            method = DPP if has_dpp and self._cost(site, DPP) <= self._cost(site, ITERATIVE) else ITERATIVE
        elif self.strategy == "dpp":
            method = DPP if has_dpp else ITERATIVE if self.tuned else site.leave_alone("the target has no DPP")
        else:
            method = ITERATIVE
        if (
            self.strategy == "auto"
            and self._is_native_lds(site)
            and self._cost(site, ALONE) <= self._cost(site, method)
        ):
            return site.leave_alone("LDS serves the lanes faster than a scan would")
        return method

    def _is_native_lds(self, site: Site) -> bool:
        """Memory and compare-and-swap loops take a round trip for each lane, which always costs more than combining."""
        atomic = site.atomic
        if atomic.op != ops.ATOMICRMW or atomic.operands[0].type.addrspace != types.LDS_SPACE:
            return False
        return is_native(atomic, self.function, self.target, site.result_used)

    def _cost(self, site: Site, method: int) -> int:
        """An estimate in instructions. LDS serves about two conflicting lanes in the time that one takes to issue."""
        if method == ALONE:
            return self.lanes // 2
        words = (site.atomic.type.bits + 31) // 32
        election = 7 + (3 * words if site.result_used else 0)
        if method == COUNT:
            return election + 2 * words
        if method == ITERATIVE:
            return election + self.lanes * (4 + (3 if site.result_used else 2) * words)
        steps = 6 if self.target.wave == 64 else 5
        return election + 4 + steps * (1 if words == 1 else 6) + (4 * words if site.result_used else words)

    def _has_one_lane(self, block: Block) -> bool:
        """Whether the block lies behind a test such as `if (threadIdx.x == 0)`."""
        node = block.index
        for _ in range(_MOST_GUARDS):
            if node <= 0:
                return False
            if len(self.preds[node]) == 1:
                guard = self.function.blocks[self.preds[node][0]]
                branch = guard.instructions[-1]
                test = branch.operands[0] if branch.op == ops.BR and branch.operands else None
                if isinstance(test, Instruction) and test.op == ops.ICMP:
                    on_equal = test.predicate == (ops.EQ if branch.targets[0].index == node else ops.NE)
                    is_fixed = not self.uniformity.is_divergent_at(test.operands[1], guard)
                    if on_equal and is_fixed and self._differs_in_every_lane(test.operands[0]):
                        return True
            node = self.uniformity.dominators.idom[node]
        return False

    def _differs_in_every_lane(self, value: Value) -> bool:
        if isinstance(value, Instruction) and value.op == ops.AND:
            mask = value.operands[1]
            if not isinstance(mask, Constant) or (mask.bits + 1) % self.target.wave:
                return False
            value = value.operands[0]
        name = value.intrinsic() if isinstance(value, Instruction) else ""
        if name == "amdgcn.workitem.id.x":
            return self.is_one_row
        return name == ("amdgcn.mbcnt.hi" if self.target.wave == 64 else "amdgcn.mbcnt.lo")


def _reads_other_ids(function: Function) -> bool:
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.op == ops.CALL and instruction.intrinsic() in (
                "amdgcn.workitem.id.y",
                "amdgcn.workitem.id.z",
            ):
                return True
    return False
