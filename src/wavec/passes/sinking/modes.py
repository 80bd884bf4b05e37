"""Matches an address against the forms `base + scale * index + offset` that memory instructions take."""

from __future__ import annotations

from wavec.analysis.addresses import gep_offset
from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Block, Constant, Instruction, Value, computation
from wavec.passes.editing import Editor, address_place
from wavec.target.machine import Target

_MOST_DEPTH = 5
_MOST_USERS = 100
_SCALAR_SPACES = (4, 6, 7, 8, 9)  # constant memory and buffers


class Mode:
    def __init__(self) -> None:
        self.base: Value | None = None
        self.index: Value | None = None
        self.scale = 0
        self.offset = 0
        self.inbounds = True
        self.folded: list[Instruction] = []  # the instructions that the mode stands for

    def copy(self) -> Mode:
        made = Mode()
        made.base = self.base
        made.index = self.index
        made.scale = self.scale
        made.offset = self.offset
        made.inbounds = self.inbounds
        made.folded = self.folded.copy()
        return made


def is_free_cast(source_space: int, space: int) -> bool:
    """Whether a cast between two address spaces keeps every bit."""
    return _is_flat_or_global(source_space) and _is_flat_or_global(space)


def _is_flat_or_global(space: int) -> bool:
    return space in (types.FLAT_SPACE, types.GLOBAL_SPACE, types.CONSTANT_SPACE) or space > types.BUFFER_STRIDED_SPACE


def _fits_flat(target: Target, mode: Mode, space: int) -> bool:
    offset = mode.offset
    if mode.scale or not offset:
        return not mode.scale
    if not target.has("flat-inst-offsets") or (space == types.FLAT_SPACE and target.has("flat-segment-offset-bug")):
        return False
    if offset < 0 and space == types.FLAT_SPACE and target.generation < 12:
        return False
    if offset < 0 and space == types.PRIVATE_SPACE:
        if target.has("negative-scratch-offset-bug"):
            return False
        if offset % 4 and target.has("negative-unaligned-scratch-offset-bug"):
            return False
    reach = 1 << (23 if target.generation >= 12 else 11 if target.generation == 10 else 12)
    return -reach <= offset < reach


def _fits_buffer(target: Target, mode: Mode) -> bool:
    has_registers = mode.scale in (0, 1) or (mode.scale == 2 and mode.base is None)
    return has_registers and 0 <= mode.offset < 1 << (23 if target.generation >= 12 else 12)


def _fits_global(target: Target, mode: Mode) -> bool:
    if target.has("flat-global-insts"):
        return _fits_flat(target, mode, types.GLOBAL_SPACE)
    if target.generation >= 8 or target.has("flat-for-global"):
        return _fits_flat(target, mode, types.FLAT_SPACE)
    return _fits_buffer(target, mode)


def fits(target: Target, mode: Mode, space: int, accessed: Type) -> bool:
    """Whether one instruction can address this."""
    is_sum = mode.scale == 0 or (mode.scale == 1 and mode.base is not None)
    generation = target.generation
    if space in _SCALAR_SPACES:
        if mode.offset % 4:
            return _fits_buffer(target, mode)
        if 0 < accessed.store_size < 4 and generation < 12:
            return _fits_global(target, mode)
        reach = 1 << (10 if generation == 6 else 34 if generation == 7 else 20 if generation < 12 else 23)
        is_signed = generation >= 9 and space >= types.BUFFER_FAT_SPACE
        return is_sum and (-reach if is_signed else 0) <= mode.offset < reach
    if space == types.PRIVATE_SPACE:
        return _fits_flat(target, mode, space) if target.has("enable-flat-scratch") else _fits_buffer(target, mode)
    if space == types.LDS_SPACE or (space == types.REGION_SPACE and target.has("gds")):
        return is_sum and 0 <= mode.offset < 1 << 16
    return _fits_flat(target, mode, space) if space == types.FLAT_SPACE else _fits_global(target, mode)


def accessed_type(access: Instruction) -> Type:
    return (
        access.type if access.op in (ops.LOAD, ops.CALL) else access.operands[0 if access.op == ops.STORE else 1].type
    )


def _integer(value: Value) -> int | None:
    return value.signed() if isinstance(value, Constant) and value.op == ops.CONST_INT else None


class Matcher:
    """Each method extends a mode by one value and returns the new mode, or None if the target cannot address it.

    With `weigh`, a shared instruction is folded only if that keeps no more values alive.
    """

    def __init__(self, editor: Editor, target: Target, access: Instruction, address: Value, weigh: bool) -> None:
        self.editor = editor
        self.target = target
        self.access = access
        self.space = address.type.addrspace
        self.weigh = weigh
        self.mode = self._add(Mode(), address, 0) or Mode()

    def _checked(self, mode: Mode) -> Mode | None:
        return mode if fits(self.target, mode, self.space, accessed_type(self.access)) else None

    def _add(self, mode: Mode, value: Value, depth: int) -> Mode | None:
        if value.op == ops.CONST_ZERO:
            return mode
        number = _integer(value)
        made = computation(value)
        found: Mode | None = None
        if number is not None:
            found = mode.copy()
            found.offset += number
            found = self._checked(found)
        elif made is not None and depth < _MOST_DEPTH:
            found = self._fold(mode.copy(), made, depth)
            if found is not None and made is value:
                if self.weigh and not self._pays(made, mode, found):
                    found = None
                else:
                    found.folded.append(made)
        if found is None and mode.base is None:
            found = mode.copy()
            found.base = value
            found = self._checked(found)
        if found is None and not mode.scale:
            found = mode.copy()
            found.index = value
            found.scale = 1
            found = self._checked(found)
        return found

    def _fold(self, mode: Mode, made: Instruction, depth: int) -> Mode | None:
        op = made.op
        if op == ops.GETELEMENTPTR:
            return self._fold_gep(mode, made, depth)
        if op == ops.ADD:
            mode.inbounds = False
            first, second = made.operands
            if _integer(first) is not None and _integer(second) is None:
                first, second = second, first
            return self._add_both(mode, first, second, depth) or self._add_both(mode, second, first, depth)
        if op == ops.MUL or op == ops.SHL:
            factor = _integer(made.operands[1])
            if factor is None or (op == ops.SHL and not 0 <= factor < 63):
                return None
            mode.inbounds = False
            return self._add_scaled(mode, made.operands[0], factor if op == ops.MUL else 1 << factor, depth)
        if op == ops.PTRTOINT or op == ops.INTTOPTR or op == ops.ADDRSPACECAST:
            source = made.operands[0]
            is_free = op != ops.ADDRSPACECAST or is_free_cast(source.type.addrspace, made.type.addrspace)
            if is_free and source.type.bits == made.type.bits:
                return self._add(mode, source, depth + 1)
        return None

    def _add_both(self, mode: Mode, first: Value, second: Value, depth: int) -> Mode | None:
        found = self._add(mode, first, depth + 1)
        return None if found is None else self._add(found, second, depth + 1)

    def _fold_gep(self, mode: Mode, gep: Instruction, depth: int) -> Mode | None:
        if gep.type.kind != types.POINTER:
            return None
        scaled: list[tuple[Value, int]] = []
        mode.offset += gep_offset(gep, scaled)
        mode.inbounds = mode.inbounds and gep.flags & ops.INBOUNDS != 0
        found = self._add(mode, gep.operands[0], depth + 1) if len(scaled) < 2 else None
        if len(scaled) != 1:
            return found
        index, stride = scaled[0]
        if index.type.bits != gep.type.bits:  # the index would have to be extended or cut first
            return None
        if found is not None:
            found = self._add_scaled(found, index, stride, depth)
        if found is None and mode.base is None:
            mode.base = gep.operands[0]
            found = self._add_scaled(mode, index, stride, depth)
        return found

    def _add_scaled(self, mode: Mode, index: Value, scale: int, depth: int) -> Mode | None:
        if scale == 0 or scale == 1:
            return self._add(mode, index, depth + 1) if scale else mode
        if mode.scale and mode.index is not index:
            return None
        found = mode.copy()
        found.index = index
        found.scale += scale
        return self._checked(found)

    def _pays(self, shared: Instruction, before: Mode, after: Mode) -> bool:
        users = self.editor.users(shared)
        if len(users) == 1 and sum(users.values()) == 1:
            return True
        if self._is_live(after.base, before) and self._is_live(after.index, before):
            return True
        accesses = self._accesses(shared)
        if accesses is None:
            return False
        for access in accesses:
            address = access.operands[address_place(access)]
            if shared not in Matcher(self.editor, self.target, access, address, False).mode.folded:
                return False
        return True

    def _is_live(self, value: Value | None, before: Mode) -> bool:
        if value is None or value is before.base or value is before.index or value.op < ops.ARGUMENT:
            return True
        if isinstance(value, Instruction) and value.op == ops.ALLOCA and value.block is self.editor.function.blocks[0]:
            return not value.operands or value.operands[0].op == ops.CONST_INT
        return self._is_used_in(value, self.access.block)

    def _is_used_in(self, value: Value, block: Block | None) -> bool:
        for count, user in enumerate(self.editor.users(value)):
            if user.block is block or count == _MOST_USERS:
                return user.block is block
        return False

    def _accesses(self, shared: Instruction) -> list[Instruction] | None:
        """The accesses whose addresses a value feeds; None if it feeds anything else."""
        found: list[Instruction] = []
        reached = [shared]
        steps = 0
        for value in reached:
            for user, count in self.editor.users(value).items():
                steps += 1
                place = address_place(user)
                if steps > _MOST_USERS:
                    return None
                if place >= 0 and count == 1 and user.operands[place] is value:
                    found.append(user)
                elif user.op not in _ADDRESS_ARITHMETIC:
                    return None
                elif user not in reached:
                    reached.append(user)
        return found


_ADDRESS_ARITHMETIC = frozenset(
    [ops.GETELEMENTPTR, ops.ADD, ops.MUL, ops.SHL, ops.PTRTOINT, ops.INTTOPTR, ops.ADDRSPACECAST]
)
