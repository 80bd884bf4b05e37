"""Unrolls innermost loops with a constant trip count: wholly, or by a factor that divides the count."""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import Loop
from wavec.ir import ops, types
from wavec.ir.values import Block, Function, Instruction, MetadataNode, MetadataString, Value, find_metadata
from wavec.passes.cloning import Cloner
from wavec.passes.edges import add_entry, incoming, make_unconditional, phis, place_of, remove_entry, retarget
from wavec.passes.loop_forms import Loops
from wavec.passes.ssa import Definitions
from wavec.passes.trip_counts import count_trips

# The longest result, in instructions that cost something.
_WHOLE: Final = 300
_WHOLE_WITH_LDS: Final = 500  # constant indices become offsets, and neighbours merge into wide accesses
_WHOLE_WITH_STACK: Final = 2700  # constant indices free an array from scratch memory
_WHOLE_ON_REQUEST: Final = 16000
_PARTIAL: Final = 150
_MOST_GROWTH: Final = 50000  # of one function in one run


def unroll_loops(function: Function, partial: bool) -> bool:
    """Needs `normalise_cfg` before, and after if it returns True."""
    loops = Loops(function)
    bodies = loops.own_blocks()
    factors: dict[Loop, int] = {}
    whole: set[Loop] = set()
    growth = 0
    for loop in loops.nest.loops:
        latch = loops.latch(loop)
        if loop.size > 1 or growth > _MOST_GROWTH or not loops.leaves(loop, latch):
            continue
        trips = count_trips(loops.preheader(loop), loops.header(loop), latch)
        factor = _choose_factor(bodies[loop.index], latch, trips, partial) if trips else 0
        if factor:
            factors[loop] = factor
            growth += factor * sum(len(block.instructions) for block in bodies[loop.index])
            if factor == trips:
                whole.add(loop)
    if not factors:
        return False
    escaping = _used_outside_their_loops(loops)
    definitions = Definitions()
    function.blocks = []
    for block in loops.blocks:
        inside = loops.nest.loop_of[block.index]
        if inside is None or inside not in factors:
            function.blocks.append(block)
        elif inside.header == block.index:
            unroller = _Unroller(loops, inside, bodies[inside.index], escaping, definitions)
            function.blocks.extend(unroller.run(factors[inside], inside in whole))
    definitions.repair(function)
    return True


def _choose_factor(body: list[Block], latch: Block, trips: int, partial: bool) -> int:
    """0 to leave the loop alone."""
    size = -2  # the counter and its test go away
    limit = _WHOLE
    for block in body:
        for instruction in block.instructions:
            size += _cost(instruction)
            if instruction.op == ops.GETELEMENTPTR and instruction.operands[-1].op != ops.CONST_INT:
                if instruction.type.addrspace == types.PRIVATE_SPACE:
                    limit = _WHOLE_WITH_STACK
                elif instruction.type.addrspace == types.LDS_SPACE:
                    limit = max(limit, _WHOLE_WITH_LDS)
    size = max(size, 1)
    request = _request(latch.instructions[-1])
    if request == "disable":
        return 0
    if trips == 1 or size * trips <= (_WHOLE_ON_REQUEST if request in ("full", "enable") else limit):
        return trips
    if partial:
        for factor in range(_PARTIAL // size, 1, -1):
            if trips % factor == 0:
                return factor
    return 0


def _cost(instruction: Instruction) -> int:
    op = instruction.op
    if op == ops.PHI or op == ops.BITCAST or op == ops.ADDRSPACECAST or op == ops.TRUNC or op == ops.BR:
        return 0
    if op == ops.GETELEMENTPTR or op == ops.EXTRACTELEMENT or op == ops.INSERTELEMENT:
        return int(instruction.operands[-1].op != ops.CONST_INT)
    if op == ops.CALL and not instruction.intrinsic():
        return 30
    return 10 if ops.UDIV <= op <= ops.SREM or op == ops.FDIV or op == ops.FREM else 1


def _request(branch: Instruction) -> str:
    """What `#pragma unroll` and its like ask for."""
    node = find_metadata(branch.metadata, "llvm.loop")
    for option in [] if node is None else node.operands:
        name = option.operands[0] if isinstance(option, MetadataNode) and option.operands else None
        if isinstance(name, MetadataString) and name.text.startswith("llvm.loop.unroll."):
            return name.text.removeprefix("llvm.loop.unroll.")
    return ""


def _used_outside_their_loops(loops: Loops) -> set[Value]:
    found: set[Value] = set()
    loop_of = loops.nest.loop_of
    for block in loops.blocks:
        for instruction in block.instructions:
            for value in instruction.operands:
                if isinstance(value, Instruction) and value.block is not None:
                    home = loop_of[value.block.index]
                    if home is not None and home is not loop_of[block.index]:
                        found.add(value)
    return found


class _Unroller:
    """Replaces the loop's blocks by a chain of copies. Only the last copy's latch keeps its test."""

    def __init__(
        self, loops: Loops, loop: Loop, body: list[Block], escaping: set[Value], definitions: Definitions
    ) -> None:
        self.body = body
        self.header = loops.header(loop)
        self.latch = loops.latch(loop)
        self.preheader = loops.preheader(loop)
        self.definitions = definitions
        self.escaping = [(block, value) for block in body for value in block.instructions if value in escaping]
        members = set(body)
        self.exits = [(block, target) for block in body for target in block.successors() if target not in members]

    def run(self, factor: int, whole: bool) -> list[Block]:
        blocks: list[Block] = []
        carried = phis(self.header)
        previous = first = Cloner()
        for trip in range(factor):
            cloner = Cloner() if trip else first
            for phi in carried:
                if trip:
                    cloner.values[phi.id] = previous.value(incoming(phi, self.latch))
                elif whole:
                    cloner.values[phi.id] = incoming(phi, self.preheader)
            blocks.extend(cloner.clone(self.body))
            if trip:
                make_unconditional(previous.block(self.latch), cloner.block(self.header))
            self._connect_exits(cloner, trip == factor - 1)
            previous = cloner
        retarget(self.preheader, self.header, blocks[0])
        last = previous.block(self.latch)
        for block, target in self.exits:
            for phi in phis(target):
                remove_entry(phi, block)
            if whole and block is self.latch:
                make_unconditional(last, target)
        if not whole:
            retarget(last, previous.block(self.header), blocks[0])
            for place, phi in enumerate(phis(blocks[0])):
                back = 1 - place_of(phi.targets, self.preheader)
                phi.operands[back] = previous.value(incoming(carried[place], self.latch))
                phi.targets[back] = last
        return blocks

    def _connect_exits(self, cloner: Cloner, is_last: bool) -> None:
        for block, value in self.escaping:
            self.definitions.add(value, cloner.block(block), cloner.value(value))
        for block, target in self.exits:
            if is_last or block is not self.latch:
                for phi in phis(target):
                    add_entry(phi, cloner.block(block), cloner.value(incoming(phi, block)))
