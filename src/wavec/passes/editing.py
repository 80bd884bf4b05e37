"""Edits a function in place while keeping each value's users, for passes that move single instructions."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.types import Type
from wavec.ir.values import NO_METADATA, Block, Function, Instruction, MetadataNode, Module, Value
from wavec.passes.expansion import Expansion


def address_place(instruction: Instruction) -> int:
    """Which operand of a load, store or atomic is its address; -1 for other instructions."""
    op = instruction.op
    return 1 if op == ops.STORE else 0 if op == ops.LOAD or op == ops.ATOMICRMW or op == ops.CMPXCHG else -1


def is_removable(instruction: Instruction) -> bool:
    """Whether the instruction does nothing but give its value."""
    if instruction.op == ops.LOAD:
        return instruction.ordering <= ops.UNORDERED and not instruction.flags & ops.VOLATILE
    callee = instruction.callee()
    if callee is not None:
        keywords = callee.attributes.keywords
        return bool(callee.intrinsic) and keywords.get("memory") == "none" and "willreturn" in keywords
    return ops.ADD <= instruction.op <= ops.ALLOCA


class Editor:
    """Blocks show the changes only after `commit`; `Instruction.block` is right at once, and None once erased."""

    def __init__(self, function: Function) -> None:
        function.number()
        self.function = function
        self.changed = False
        self._users: dict[Value, dict[Instruction, int]] = {}  # with the number of operands that each uses
        self._before: dict[Instruction, list[Instruction]] = {}
        self._tops: dict[Block, Instruction] = {}
        for block in function.blocks:
            for instruction in block.instructions:
                for operand in instruction.operands:
                    self._count(operand, instruction, 1)

    def _count(self, value: Value, user: Instruction, change: int) -> None:
        if value.op >= ops.ARGUMENT:
            users = self._users.setdefault(value, {})
            users[user] = users.get(user, 0) + change
            if not users[user]:
                del users[user]

    def users(self, value: Value) -> dict[Instruction, int]:
        return self._users.setdefault(value, {})

    def set_operand(self, user: Instruction, place: int, value: Value) -> None:
        self._count(user.operands[place], user, -1)
        self._count(value, user, 1)
        user.operands[place] = value
        self.changed = True

    def replace(self, old: Instruction, new: Value) -> None:
        for user in list(self.users(old)):
            for place, operand in enumerate(user.operands):
                if operand is old:
                    self.set_operand(user, place, new)
        self.erase(old)

    def insert_before(self, anchor: Instruction, made: Instruction) -> None:
        made.block = anchor.block
        self._before.setdefault(anchor, []).append(made)
        for operand in made.operands:
            self._count(operand, made, 1)
        self.changed = True

    def insert_at_top(self, block: Block, made: Instruction) -> None:
        """Insert right after the phis."""
        anchor = self._tops.get(block)
        if anchor is None:
            anchor = next(other for other in block.instructions if other.op != ops.PHI)
        self.insert_before(anchor, made)
        self._before[anchor].insert(0, self._before[anchor].pop())
        made.block = block
        self._tops[block] = made

    def erase(self, instruction: Instruction) -> None:
        instruction.block = None
        for operand in instruction.operands:
            self._count(operand, instruction, -1)
        self.changed = True

    def erase_unused(self, candidates: list[Value]) -> None:
        """Erase the candidates that nothing uses, and what only they used."""
        pending = candidates.copy()
        while pending:
            value = pending.pop()
            if isinstance(value, Instruction) and value.block and not self.users(value) and is_removable(value):
                self.erase(value)
                pending.extend(value.operands)

    def commit(self) -> None:
        for block in self.function.blocks:
            pending = block.instructions[::-1]
            block.instructions = []
            while pending:
                if pending[-1] in self._before:
                    pending.extend(reversed(self._before.pop(pending[-1])))
                elif pending[-1].block is None:
                    erased = pending.pop()
                    move_debug_records(self.function, erased, pending[-1])
                else:
                    block.instructions.append(pending.pop())
        self._tops.clear()


class LocatedExpansion(Expansion):
    """Gives new instructions the debug location of the one that they replace."""

    def __init__(self, function: Function, module: Module) -> None:
        super().__init__(function, module)
        self._location = NO_METADATA

    def locate_at(self, original: Instruction) -> None:
        self._location = debug_location(original)

    def emit(self, op: int, type: Type, operands: list[Value]) -> Instruction:
        made = super().emit(op, type, operands)
        made.metadata = self._location
        return made


def move_debug_records(function: Function, old: Instruction, new: Instruction) -> None:
    records = function.debug_records
    if old in records:
        records[new] = records.pop(old) + records.get(new, [])


def debug_location(instruction: Instruction) -> list[tuple[str, MetadataNode]]:
    return [(kind, node) for kind, node in instruction.metadata if kind == "dbg"]


def remove_unused(function: Function, candidates: list[Value]) -> None:
    if candidates:
        editor = Editor(function)
        editor.erase_unused(candidates)
        editor.commit()
