"""Finds the places where a small edit of a function would shorten the lives of its values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate

from wavec.analysis.loops import Loop, LoopNest
from wavec.ir import ops, types
from wavec.ir.cfg import Dominators, predecessors, successor_lists
from wavec.ir.values import Function, Instruction, Value, computation
from wavec.passes.editing import is_removable

_VIEWS = (ops.EXTRACTELEMENT, ops.SHUFFLEVECTOR, ops.EXTRACTVALUE, ops.BITCAST)  # other names for the same registers
_SCHEDULING_BARRIER = "amdgcn.sched.barrier"
_BARRIERS = ("amdgcn.s.barrier", "amdgcn.wave.barrier", _SCHEDULING_BARRIER)


class Rewrites:
    """It only reads the function, and answers in the terms of `Change`."""

    def __init__(self, function: Function) -> None:
        function.number()
        self._blocks = function.blocks
        self._instructions = [inst for block in function.blocks for inst in block.instructions]
        self._succs = successor_lists(function)
        self._dominators = Dominators(self._succs)

    def scheduling_barriers(self) -> list[int]:
        return [inst.position for inst in self._instructions if inst.intrinsic() == _SCHEDULING_BARRIER]

    def guards(self, positions: Container[int]) -> dict[int, bool]:
        """The branches that skip a loop around one of these instructions, each with the value that enters it.

        Whatever such a loop yields needs a second value for the way round it, and that is live beside the loop's own.
        """
        nest = LoopNest(self._succs, self._dominators)
        inner = {nest.loop_of[_block(inst)] for inst in self._instructions if inst.position in positions}
        preds = predecessors(self._succs)
        around = [loop for loop in nest.loops if any(map(loop.contains, inner))]
        return dict(guard for loop in around if (guard := self._guard(nest, loop, preds)))

    def _guard(self, nest: LoopNest, loop: Loop, preds: list[list[int]]) -> tuple[int, bool] | None:
        body = {block for block, own in enumerate(nest.loop_of) if loop.contains(own)}
        exits = {succ for block in body for succ in self._succs[block]} - body
        after = {block for start in exits for block in self._straight_on(start)}
        way_in, entries = loop.header, set(preds[loop.header]) - body
        while len(entries) == 1:
            block = entries.pop()
            branch = self._blocks[block].instructions[-1]
            if len(self._succs[block]) > 1:
                is_open = branch.op == ops.BR and branch.operands[0].op >= ops.ARGUMENT
                skips = is_open and not after.isdisjoint(set(self._succs[block]) - {way_in})
                return (branch.position, branch.targets[0].index == way_in) if skips else None
            way_in, entries = block, set(preds[block])
        return None

    def _straight_on(self, block: int) -> set[int]:
        reached = {block}
        while len(self._succs[block]) == 1 and (block := self._succs[block][0]) not in reached:
            reached.add(block)
        return reached

    def late_loads(self, positions: Container[int]) -> Iterator[tuple[list[int], int]]:
        """Each of these loads that stands in another block than its first user, or before a barrier, with its views;
        and the place of that user. Memory that the function itself writes is left alone.
        """
        written = _sources(pointer for inst in self._instructions for pointer in _written_pointers(inst))
        loads = {
            inst: None
            for inst in self._instructions
            if inst.position in positions and _is_global_load(inst)
            if all(isinstance(source, Instruction) or source not in written for source in _sources(inst.operands))
        }
        users = self._users() if loads else {}
        barriers = accumulate(inst.intrinsic().startswith(_BARRIERS) for inst in self._instructions)
        region = {inst: (inst.block, passed) for inst, passed in zip(self._instructions, barriers)}
        for load in loads:
            family = [load]
            consumers: list[Instruction] = []
            for member in family:
                for user in users.get(member, []):
                    is_view = user.op in _VIEWS and all(other.op < ops.ARGUMENT for other in user.operands[1:])
                    (family if is_view else consumers).append(user)
            first = self._first(consumers)
            if first and region[first] != region[load] and not any(user in loads for user in consumers):
                yield [member.position for member in family], first.position

    def _users(self) -> dict[Value, list[Instruction]]:
        """A phi reads its operand at the end of the block that it comes from."""
        users: dict[Value, list[Instruction]] = defaultdict(list)
        for inst in self._instructions:
            for place, operand in enumerate(inst.operands):
                users[operand].append(inst.targets[place].instructions[-1] if inst.op == ops.PHI else inst)
        return users

    def _first(self, instructions: list[Instruction]) -> Instruction | None:
        """The one that dominates the others."""

        def precedes(a: Instruction, b: Instruction) -> bool:
            return a.id <= b.id if a.block is b.block else self._dominators.dominates(_block(a), _block(b))

        first = None
        for inst in instructions:
            first = inst if first is None or precedes(inst, first) else first
        return first if first and all(precedes(first, inst) for inst in instructions) else None


def _block(inst: Instruction) -> int:
    assert inst.block is not None
    return inst.block.index


def _is_global_load(inst: Instruction) -> bool:
    if inst.op == ops.LOAD:
        return is_removable(inst) and inst.operands[0].type.addrspace not in (types.LDS_SPACE, types.PRIVATE_SPACE)
    return inst.intrinsic() in ("amdgcn.raw.ptr.buffer.load", "amdgcn.struct.ptr.buffer.load")


def _written_pointers(inst: Instruction) -> list[Value]:
    if inst.op == ops.CALL:
        callee = inst.callee()
        memory = callee.attributes.keywords.get("memory", "write") if callee else "write"
        return inst.operands[:-1] if "write" in memory else []
    return inst.operands if inst.op in (ops.STORE, ops.ATOMICRMW, ops.CMPXCHG) else []


def _sources(values: Iterable[Value]) -> set[Value]:
    """The pointers among the values, and all that those are made from."""
    found: set[Value] = set()
    work = list(values)
    while work:
        value = work.pop()
        if value.type.kind == types.POINTER and value not in found and not isinstance(value, Function):
            found.add(value)
            if made := computation(value):
                work += made.operands
    return found
