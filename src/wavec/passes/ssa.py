"""Turns reads and writes of variables into SSA values (Cytron et al. 1991).

Phis go to the iterated dominance frontier of the writes, but only for variables that live across blocks, and are
kept only if a read reaches them.
"""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import Builder, undef
from wavec.ir.cfg import Dominators, predecessors, successor_lists
from wavec.ir.types import Type
from wavec.ir.values import Block, Function, Instruction, Value, resolve
from wavec.passes.edges import add_entry, only_value, phis, place_of


class Variable:
    def __init__(self, type: Type) -> None:
        self.type = type
        self.value: Value = undef(type)  # at the place that the walk has reached
        self.written_in: list[int] = []
        self.crosses_blocks = False

    def note_read(self, block: int) -> None:
        """Reads and writes must be noted in their order, block by block."""
        if not self.written_in or self.written_in[-1] != block:
            self.crosses_blocks = True

    def note_write(self, block: int) -> None:
        if not self.written_in or self.written_in[-1] != block:
            self.written_in.append(block)


class Renamer(Builder):
    """Rebuilds every block, dominators first. All blocks must be reachable."""

    def __init__(self, function: Function, succs: list[list[int]], dominators: Dominators) -> None:
        super().__init__([])
        self.function = function
        self.succs = succs
        self.dominators = dominators
        self._phis: list[list[tuple[Variable, Instruction]]] = [[] for _ in range(len(succs))]
        self._overwritten: list[tuple[Variable, Value]] = []
        self._reached: list[Value] = []

    def rewrite(self, instruction: Instruction) -> bool:
        """Emit what stands for the instruction and return True, or return False to keep it."""
        raise NotImplementedError

    def read(self, variable: Variable) -> Value:
        if variable.value.op == ops.PHI:
            self._reached.append(variable.value)
        return variable.value

    def write(self, variable: Variable, value: Value) -> None:
        self._overwritten.append((variable, variable.value))
        variable.value = value

    def run(self, variables: list[Variable]) -> None:
        self._place_phis(variables)
        work = [0]  # a block, or the complement of the length to which `_overwritten` is unwound
        while work:
            item = work.pop()
            if item >= 0:
                work.append(~len(self._overwritten))
                self._rename(self.function.blocks[item])
                work.extend(self.dominators.children[item])
                continue
            while len(self._overwritten) > ~item:
                variable, value = self._overwritten.pop()
                variable.value = value
        self._insert_reached_phis()
        self.function.apply_replacements()

    def _frontiers(self) -> list[list[int]]:
        idom = self.dominators.idom
        frontiers: list[list[int]] = [[] for _ in range(len(idom))]
        for join, preds in enumerate(predecessors(self.succs)):
            for node in preds:
                while node != idom[join] and not (frontiers[node] and frontiers[node][-1] == join):
                    frontiers[node].append(join)
                    node = idom[node]
        return frontiers

    def _place_phis(self, variables: list[Variable]) -> None:
        frontiers = self._frontiers()
        for variable in variables:
            work = variable.written_in if variable.crosses_blocks else []
            while work:
                for join in frontiers[work.pop()]:
                    placed = self._phis[join]
                    if not placed or placed[-1][0] is not variable:
                        phi = Instruction(ops.PHI, variable.type, [])
                        phi.targets = []
                        placed.append((variable, phi))
                        work.append(join)

    def _rename(self, block: Block) -> None:
        for variable, phi in self._phis[block.index]:
            self.write(variable, phi)
        original = block.instructions
        self.instructions = block.instructions = []
        for instruction in original:
            self.position = instruction.position
            if not self.rewrite(instruction):
                self.instructions.append(instruction)
        for successor in self.succs[block.index]:
            for variable, phi in self._phis[successor]:
                add_entry(phi, block, variable.value)

    def _insert_reached_phis(self) -> None:
        """A new phi has no block until it is known to be needed."""
        needed: set[Value] = set()
        while self._reached:
            value = self._reached.pop()
            if isinstance(value, Instruction) and value.op == ops.PHI and value.block is None and value not in needed:
                needed.add(value)
                self._reached.extend([resolve(operand) for operand in value.operands])
        for node in self.dominators.order:
            kept = [phi for _, phi in self._phis[node] if phi in needed]
            if kept:
                block = self.function.blocks[node]
                for phi in kept:
                    phi.position = block.instructions[0].position
                    phi.replacement = only_value(phi)
                block.instructions = kept + block.instructions


class Definitions:
    """Values that have more than one definition because their blocks were cloned."""

    def __init__(self) -> None:
        self.variables: dict[Value, Variable] = {}
        self.at_end: dict[Block, list[tuple[Variable, Value]]] = {}

    def add(self, original: Value, block: Block, value: Value) -> None:
        """After `block`, `value` stands for `original`."""
        variable = self.variables.get(original)
        if variable is None:
            variable = self.variables[original] = Variable(original.type)
            variable.crosses_blocks = True
        self.at_end.setdefault(block, []).append((variable, value))

    def repair(self, function: Function) -> None:
        """Point each use of an original at the definitions that reach it."""
        function.number()
        for block, definitions in self.at_end.items():
            for variable, _ in definitions:
                variable.note_write(block.index)
        succs = successor_lists(function)
        _Repair(function, succs, Dominators(succs), self).run(list(self.variables.values()))


class _Repair(Renamer):
    def __init__(
        self, function: Function, succs: list[list[int]], dominators: Dominators, definitions: Definitions
    ) -> None:
        super().__init__(function, succs, dominators)
        self.definitions = definitions

    def rewrite(self, instruction: Instruction) -> bool:
        block = instruction.block
        self.instructions.append(instruction)
        if instruction.op != ops.PHI:
            instruction.operands = [self._current(value, block) for value in instruction.operands]
        if instruction.op == ops.BR and block is not None:
            for variable, value in self.definitions.at_end.get(block, []):
                self.write(variable, self._current(value, block))
            for successor in instruction.targets:
                for phi in phis(successor):
                    place = place_of(phi.targets, block)
                    phi.operands[place] = self._current(phi.operands[place], block)
        return True

    def _current(self, value: Value, block: Block | None) -> Value:
        if not isinstance(value, Instruction) or value.block is block:
            return value
        variable = self.definitions.variables.get(value)
        return value if variable is None else self.read(variable)
