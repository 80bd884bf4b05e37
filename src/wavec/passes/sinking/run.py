"""Sweeps over a function until nothing more sinks."""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import Loop, LoopNest
from wavec.ir import ops, types
from wavec.ir.builder import Builder, clone_instruction, int_constant, is_zero
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.types import integer_type
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.edges import only_value
from wavec.passes.editing import Editor, address_place, debug_location, remove_unused
from wavec.passes.options import PassOptions
from wavec.passes.sinking import operands
from wavec.passes.sinking.blocks import bypass_empty_blocks, fold_constant_branches, merge_straight_lines
from wavec.passes.sinking.division import bypass_long_divisions
from wavec.passes.sinking.modes import Matcher, Mode

_MOST_SWEEPS: Final = 16  # each moves a chain one link further
_ADDRESSING_INTRINSICS: Final = frozenset(
    "amdgcn.ds.append amdgcn.ds.consume amdgcn.ds.ordered.add amdgcn.ds.ordered.swap amdgcn.ds.read.tr4.b64 "
    "amdgcn.ds.read.tr6.b96 amdgcn.ds.read.tr8.b64 amdgcn.ds.read.tr16.b64 amdgcn.flat.atomic.fmax.num "
    "amdgcn.flat.atomic.fmin.num amdgcn.global.atomic.fmax.num amdgcn.global.atomic.fmin.num "
    "amdgcn.global.atomic.ordered.add.b64 amdgcn.global.load.tr.b64 amdgcn.global.load.tr.b128".split()
)


def sink_to_uses(function: Function, module: Module, options: PassOptions) -> None:
    if "optnone" in function.attributes.keywords:
        return
    keywords = function.attributes.keywords
    changed = "optsize" not in keywords and "minsize" not in keywords and bypass_long_divisions(function, module)
    changed = _drop_assumptions(function) or changed
    changed = bypass_empty_blocks(function) or changed
    settled: set[Instruction] = set()
    if options.sink_vector_operands:
        changed = _Sweep(function, options, settled).sink_vectors() or changed
    for _ in range(_MOST_SWEEPS):
        if not _Sweep(function, options, settled).run():
            break
        merge_straight_lines(function)
        changed = True
    conditions: list[Value] = []
    if fold_constant_branches(function, conditions) or changed:
        remove_unused(function, conditions)
        merge_straight_lines(function)


def _drop_assumptions(function: Function) -> bool:
    conditions: list[Value] = []
    for block in function.blocks:
        conditions += [made.operands[0] for made in block.instructions if made.intrinsic() == "assume"]
        block.instructions = [made for made in block.instructions if made.intrinsic() != "assume"]
    remove_unused(function, conditions)
    return bool(conditions)


def _unnamed_copy(original: Instruction) -> Instruction:
    made = clone_instruction(original)
    made.name = ""
    return made


def _enters_loop(user: Instruction, home: int, loop_of: list[Loop | None]) -> bool:
    loop = None if user.block is None else loop_of[user.block.index]
    return loop is not None and not loop.contains(loop_of[home])


class _Sweep(Editor):
    def __init__(self, function: Function, options: PassOptions, settled: set[Instruction]) -> None:
        super().__init__(function)
        self.settled = settled  # source modifiers that have moved; as in LLVM, their operands do not follow
        self.target = options.target
        self.sunk: dict[Value, Value] = {}  # the addresses already rebuilt in this block

    def run(self) -> bool:
        for block in self.function.blocks:
            self.sunk.clear()
            for instruction in block.instructions:
                if instruction.block is not None and instruction not in self.settled:
                    self._visit(instruction)
        self.commit()
        return self.changed

    def _visit(self, instruction: Instruction) -> None:
        op = instruction.op
        if op == ops.PHI:
            single = only_value(instruction)
            if single is not None:
                self.replace(instruction, single)
        elif ops.TRUNC <= op <= ops.ADDRSPACECAST:
            if operands.is_free_conversion(instruction, self.target):
                self._copy_to_users(instruction, list(self.users(instruction)))
        elif address_place(instruction) >= 0:
            self._sink_address(instruction, address_place(instruction))
        elif (op == ops.LSHR or op == ops.ASHR) and instruction.operands[1].op == ops.CONST_INT:
            self._copy_to_users(
                instruction, [user for user in self.users(instruction) if operands.takes_low_bits(user)]
            )
        elif op == ops.GETELEMENTPTR and all(is_zero(index) for index in instruction.operands[1:]):
            if instruction.type is instruction.operands[0].type:
                copy = Instruction(ops.BITCAST, instruction.type, instruction.operands[:1])
                copy.name = instruction.name
                self.insert_before(instruction, copy)
                self.replace(instruction, copy)
                self._visit(copy)
        else:
            self._fetch_modifiers(instruction)
            if instruction.intrinsic() in _ADDRESSING_INTRINSICS:
                self._sink_address(instruction, 0)

    def _copy_to_users(self, original: Instruction, users: list[Instruction]) -> None:
        """Give each other block with one of these users a copy of its own."""
        copies: dict[Block, Instruction] = {}
        for user in users:
            for place, operand in enumerate(user.operands):
                block = user.targets[place] if user.op == ops.PHI else user.block
                if operand is original and block is not original.block and block is not None:
                    if block not in copies:
                        copies[block] = _unnamed_copy(original)
                        self.insert_at_top(block, copies[block])
                    self.set_operand(user, place, copies[block])
        if not self.users(original):
            self.erase(original)

    def _fetch_modifiers(self, user: Instruction) -> None:
        for place, operand in enumerate(user.operands):
            if (
                isinstance(operand, Instruction)
                and operand.block is not user.block
                and operands.is_source_modifier(operand)
            ):
                copy = _unnamed_copy(operand)
                self.insert_before(user, copy)
                self.set_operand(user, place, copy)
                self.settled.add(copy)
                if not self.users(operand):
                    self.erase(operand)

    def sink_vectors(self) -> bool:
        """Users are seen before their operands, so one walk moves a whole chain."""
        succs = successor_lists(self.function)
        dominators = Dominators(succs)
        loop_of = LoopNest(succs, dominators).loop_of
        for index in reversed(dominators.order):
            for made in reversed(self.function.blocks[index].instructions):
                users = [user for user in self.users(made) if user.op != ops.PHI]
                outside_new_loops = [user for user in users if not _enters_loop(user, index, loop_of)]
                if users and operands.is_rearrangement(made):
                    self._copy_to_users(made, users if operands.moves_whole_registers(made) else outside_new_loops)
                elif outside_new_loops and ops.ADD <= made.op <= ops.FREM and self._is_taken_apart_in_one_block(made):
                    self._copy_to_users(made, users)
        self.commit()
        return self.changed

    def _is_taken_apart_in_one_block(self, vector: Instruction) -> bool:
        users = list(self.users(vector))
        is_vector = vector.type.kind == types.VECTOR
        return is_vector and all(user.block is users[0].block and operands.is_rearrangement(user) for user in users)

    def _sink_address(self, access: Instruction, place: int) -> None:
        address = access.operands[place]
        if address.type.bits > 64:
            return
        mode = Matcher(self, self.target, access, address, True).mode
        if all(folded.block is access.block for folded in mode.folded):
            return
        if address not in self.sunk:
            builder = Builder([], access.position)
            rebuilt = _rebuild(builder, mode, address)
            if rebuilt is None:
                return
            for made in builder.instructions:
                made.name = "" if made.op == ops.ADDRSPACECAST else "sunkaddr"
                made.metadata = debug_location(access)
                self.insert_before(access, made)
            self.sunk[address] = rebuilt
        self.set_operand(access, place, self.sunk[address])
        self.erase_unused([address])


def _rebuild(builder: Builder, mode: Mode, address: Value) -> Value | None:
    """The mode as a pointer with byte offsets added; None unless at most one of its parts is a pointer."""
    integer = integer_type(address.type.bits)
    terms = [term for term in (mode.base, mode.index) if term is not None]
    pointers = [term for term in terms if term.type.kind == types.POINTER]
    if len(pointers) > 1 or not terms or any(term.type.bits != integer.bits for term in terms):
        return None
    pointer = pointers[0] if pointers else terms[0]
    if pointer is mode.index and mode.scale != 1:
        return None
    terms.remove(pointer)
    if pointer.type is not address.type:
        pointer = builder.cast(ops.ADDRSPACECAST if pointers else ops.INTTOPTR, pointer, address.type)
    if mode.scale > 1:
        terms[-1] = builder.binary(ops.MUL, terms[-1], int_constant(integer, mode.scale))
    if mode.offset:
        terms.append(int_constant(integer, mode.offset))
    for term in terms:
        pointer = builder.byte_offset(pointer, term, ops.INBOUNDS if mode.inbounds else 0)
    return pointer
