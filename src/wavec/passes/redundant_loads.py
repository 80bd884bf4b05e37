"""Removes loads whose result is known from an earlier load or store, and moves invariant ones out of loops.

The states of memory form a chain, as in memory SSA. A load steps back over the writes that cannot touch it; two
loads of one place that stop at the same state are equal.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.addresses import gep_offset
from wavec.analysis.loops import Loop
from wavec.ir import ops, types
from wavec.ir.cfg import predecessors, successor_lists
from wavec.ir.types import Type
from wavec.ir.values import (
    Argument,
    Block,
    Function,
    GlobalVariable,
    Instruction,
    Value,
    computation,
    resolve,
)
from wavec.passes.loop_forms import Loops

_MOST_STEPS: Final = 48  # writes that one load looks past, and instructions in one address


class _Place:
    """`size` bytes at `base` + `offset` + the sum of `scaled`."""

    def __init__(self, pointer: Value, type: Type) -> None:
        self.type = type
        self.space = pointer.type.addrspace
        self.offset = 0
        self.scaled: list[tuple[Value, int]] = []
        for _ in range(_MOST_STEPS):
            step = computation(pointer)
            if step is None or (step.op != ops.GETELEMENTPTR and step.op != ops.ADDRSPACECAST):
                break
            if step.op == ops.GETELEMENTPTR:
                self.offset += gep_offset(step, self.scaled)
            pointer = resolve(step.operands[0])
        self.base = pointer

    def is_beside(self, other: _Place) -> bool:
        """Whether only the constant offsets differ."""
        return self.base is other.base and self.scaled == other.scaled

    def may_overlap(self, other: _Place, same_trip: bool) -> bool:
        """Between two trips of a loop, one SSA value can be two numbers."""
        if self.space != other.space and (
            _is_on_its_own(self.space, other.space) or _is_on_its_own(other.space, self.space)
        ):
            return False
        if self.base is not other.base:
            return not (_excludes(self.base, other.base) or _excludes(other.base, self.base))
        if same_trip and self.is_beside(other):
            return -other.type.store_size < other.offset - self.offset < self.type.store_size
        return True


def _is_on_its_own(space: int, other: int) -> bool:
    return (space == types.LDS_SPACE or space == types.PRIVATE_SPACE) and other != types.FLAT_SPACE


def _excludes(base: Value, other: Value) -> bool:
    if isinstance(base, GlobalVariable):  # dynamic LDS has many names for one address
        return isinstance(other, GlobalVariable) and base.initializer is not None
    is_unique = base.op == ops.ALLOCA or (isinstance(base, Argument) and "noalias" in base.attributes.keywords)
    return is_unique and (other.op == ops.ALLOCA or other.op == ops.ARGUMENT or other.op == ops.GLOBAL_VARIABLE)


class _State:
    """Memory after `writes` have changed `previous`. With no `previous`, nothing is known of it."""

    def __init__(self, previous: _State | None, writes: list[_Place], loop: Loop | None = None) -> None:
        self.previous = previous
        self.writes = writes
        self.loop = loop  # whose header this state stands at
        self.stored: Value | None = None  # if this is the state after one store


def _written_place(instruction: Instruction) -> _Place | None:
    """None if it may be any."""
    if instruction.op != ops.STORE or not instruction.is_plain():
        return None
    return _Place(resolve(instruction.operands[1]), instruction.operands[0].type)


def remove_redundant_loads(function: Function) -> None:
    """Needs `normalise_cfg` before."""
    _LoadRemover(function).run()
    function.apply_replacements()


class _LoadRemover:
    def __init__(self, function: Function) -> None:
        self.loops = Loops(function)
        self.preds = predecessors(successor_lists(function))
        self.at_end = [_State(None, [])] * len(function.blocks)
        self.loads: dict[tuple[_State, Value, int, Type], list[tuple[_Place, Instruction]]] = {}
        self.loop_writes: list[list[_Place] | None] = [[] for _ in self.loops.nest.loops]
        for block in function.blocks:
            loop = self.loops.nest.loop_of[block.index]
            if loop is not None:
                for instruction in block.instructions:
                    if instruction.may_write():
                        place = _written_place(instruction)
                        self._add_loop_writes(loop, None if place is None else [place])
        for loop in reversed(self.loops.nest.loops):
            if loop.parent is not None:
                self._add_loop_writes(loop.parent, self.loop_writes[loop.index])

    def _add_loop_writes(self, loop: Loop, writes: list[_Place] | None) -> None:
        known = self.loop_writes[loop.index]
        if known is None or writes is None or len(known) + len(writes) > _MOST_STEPS:
            self.loop_writes[loop.index] = None
        else:
            known.extend(writes)

    def run(self) -> None:
        for block in self.loops.order:
            state = self._at_start(block)
            moved = False
            for instruction in block.instructions:
                if instruction.may_write():
                    place = _written_place(instruction)
                    state = _State(None, []) if place is None else _State(state, [place])
                    state.stored = None if place is None else instruction.operands[0]
                elif instruction.op == ops.LOAD:
                    self._visit_load(instruction, block, state)
                    moved = moved or instruction.block is not block
            if moved:
                block.instructions = [kept for kept in block.instructions if kept.block is block]
            self.at_end[block.index] = state

    def _at_start(self, block: Block) -> _State:
        if block.index == 0:
            return _State(None, [])
        above = self.at_end[self.loops.dominators.idom[block.index]]
        loop = self.loops.nest.loop_of[block.index]
        if loop is not None and loop.header == block.index:
            in_loop = self.loop_writes[loop.index]
            return _State(None, []) if in_loop is None else _State(above, in_loop, loop)
        writes: list[_Place] = []
        has_loop = False
        for pred in self.preds[block.index]:
            state = self.at_end[pred]
            while state is not above:
                writes.extend(state.writes)
                has_loop = has_loop or (state.loop is not None and len(state.writes) > 0)
                if state.previous is None or len(writes) > _MOST_STEPS or has_loop:
                    return _State(None, [])
                state = state.previous
        return _State(above, writes) if writes else above

    def _visit_load(self, load: Instruction, block: Block, state: _State) -> None:
        place = _Place(resolve(load.operands[0]), load.type)
        loop = self.loops.nest.loop_of[block.index]
        same_trip = True
        unchanged_in_loop = False
        for _ in range(_MOST_STEPS):
            same_trip = same_trip and state.loop is None
            if state.previous is None or any(place.may_overlap(write, same_trip) for write in state.writes):
                break
            unchanged_in_loop = unchanged_in_loop or state.loop is loop
            state = state.previous
        if state.stored is not None and same_trip:
            write = state.writes[0]
            if write.is_beside(place) and write.offset == place.offset and write.type is place.type:
                load.replacement = state.stored
                return
        earlier = self.loads.setdefault((state, place.base, place.offset, place.type), [])
        for other_place, other in earlier[-_MOST_STEPS:]:
            home = other.block
            if (
                other_place.is_beside(place)
                and home is not None
                and self.loops.dominators.dominates(home.index, block.index)
            ):
                load.replacement = other
                return
        earlier.append((place, load))
        if loop is not None and unchanged_in_loop and loop.header == block.index:
            self._hoist(load, loop)

    def _hoist(self, load: Instruction, loop: Loop) -> None:
        """A load in the header always runs, and so does the part of its address that is computed in the loop."""
        needed = [load]
        for instruction in needed:
            for value in instruction.operands:
                value = resolve(value)
                if isinstance(value, Instruction) and not self.loops.is_invariant(loop, value):
                    if value.op >= ops.PHI or len(needed) > _MOST_STEPS:
                        return
                    needed.append(value)
        preheader = self.loops.preheader(loop)
        for instruction in reversed(needed):
            if instruction.block is not preheader:
                instruction.block = preheader
                preheader.instructions.insert(len(preheader.instructions) - 1, instruction)
