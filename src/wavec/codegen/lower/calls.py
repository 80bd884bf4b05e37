"""Arguments, results and calls of functions that are not kernels."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs as needs
from wavec.codegen import convention
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.memory_paths import uses_scratch_instructions
from wavec.codegen.graph.nodes import Node
from wavec.codegen.lower import inputs, layout, memory
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.types import Type
from wavec.ir.values import Attributes, Instruction
from wavec.isa.instruction import VGPR0
from wavec.passes.stack import byval_attributes

ON_STACK: Final = 1 << 16  # a place from here up is this plus a byte offset from the stack pointer
_LARGEST_BYVAL: Final = 1 << 16
_POINTERS: Final = [
    (needs.DISPATCH_PTR, convention.DISPATCH_PTR),
    (needs.QUEUE_PTR, convention.QUEUE_PTR),
    (needs.IMPLICITARG_PTR, convention.IMPLICITARG_PTR),
    (needs.DISPATCH_ID, convention.DISPATCH_ID),
]


class _Places:
    """Hands out the registers, then the stack slots, of one argument list."""

    def __init__(self, g: Lowering) -> None:
        self.vgprs = 0
        self.sgprs = 0 if uses_scratch_instructions(g.target) else convention.FIRST_SCALAR_ARGUMENT
        self.stack = 0

    def take(self, attributes: Attributes) -> int:
        if "inreg" in attributes.keywords and self.sgprs < convention.RETURN_ADDRESS:
            code = self.sgprs
            self.sgprs = convention.FIRST_SCALAR_ARGUMENT if code + 1 == convention.DISPATCH_PTR else code + 1
            return code
        if self.vgprs < convention.ARGUMENT_VGPRS:
            self.vgprs += 1
            return VGPR0 + self.vgprs - 1
        self.stack += 4
        return ON_STACK + self.stack - 4

    def take_object(self, type: Type, attributes: Attributes) -> int:
        """The offset of a `byval` argument."""
        if type.size > _LARGEST_BYVAL:
            raise SourceError(f"a byval argument of more than {_LARGEST_BYVAL} bytes is not supported; pass a pointer")
        offset = types.align_up(self.stack, max(4, _alignment(type, attributes)))
        self.stack = offset + types.align_up(max(type.size, 1), 4)
        return offset


def _alignment(type: Type, attributes: Attributes) -> int:
    return attributes.alignment(type.align)


def _is_packed(g: Lowering, leaf: Type) -> bool:
    return leaf.kind == types.VECTOR and leaf.element.bits == 16 and g.target.has("16-bit-insts")


def _dword_count(g: Lowering, type: Type) -> int:
    leaves = layout.leaves(type)
    return sum([(leaf.count + 1) >> 1 if _is_packed(g, leaf) else layout.word_count(leaf) for leaf, _ in leaves])


def _to_dwords(g: Lowering, type: Type, words: list[Node], attributes: Attributes) -> list[Node]:
    dwords: list[Node] = []
    start = 0
    for leaf, _ in layout.leaves(type):
        own = words[start : start + layout.word_count(leaf)]
        start += len(own)
        if leaf.element is types.I1:
            own = [g.as_word(word) for word in own]
        dwords.extend(layout.pack(g, leaf, own) if _is_packed(g, leaf) else own)
    is_signed = "signext" in attributes.keywords
    if type.kind == types.INTEGER and type.bits < 32 and (is_signed or "zeroext" in attributes.keywords):
        return [g.extend(dwords[0], type.bits, is_signed)]
    return dwords


def _from_dwords(g: Lowering, type: Type, dwords: list[Node], attributes: Attributes) -> list[Node]:
    if type.kind == types.INTEGER and type.bits < 32:
        if "zeroext" in attributes.keywords:
            g.assume_below(dwords[0], 1 << type.bits)
        elif "signext" in attributes.keywords:
            dwords[0].signs = 33 - type.bits
    words: list[Node] = []
    start = 0
    for leaf, _ in layout.leaves(type):
        own = dwords[start : start + _dword_count(g, leaf)]
        start += len(own)
        if leaf.element is types.I1:
            own = [g.is_set(g.mask(word, 1)) for word in own]
        words.extend(layout.unpack(g, leaf, own) if _is_packed(g, leaf) else own)
    return words


def _returns_in_memory(g: Lowering, type: Type) -> bool:
    """Then the caller passes the address of a stack object in v0."""
    return _dword_count(g, type) > convention.RESULT_VGPRS


def _stack_place(g: Lowering, address: Node) -> memory.Place:
    return memory.place_at(g, types.PRIVATE_SPACE, [address], 4)


def function_arguments(g: Lowering) -> None:
    function = g.context.function
    places = _Places(g)
    places.vgprs = int(_returns_in_memory(g, function.value_type.element))
    for argument in function.arguments:
        pointee = argument.attributes.pointee
        if pointee is not None and "byval" in argument.attributes.keywords:
            address = [g.frame_address(places.take_object(pointee, argument.attributes))]
            if argument.type.addrspace == types.FLAT_SPACE:
                address.append(inputs.aperture(g, types.PRIVATE_SPACE))
            elif argument.type.addrspace != types.PRIVATE_SPACE:
                raise SourceError("a byval argument must be a pointer in address space 5 or 0")
            g.values[argument.id] = address
            continue
        dwords: list[Node] = []
        for _ in range(_dword_count(g, argument.type)):
            place = places.take(argument.attributes)
            if place < ON_STACK:
                dwords.append(g.input(place))
            else:
                dwords.extend(memory.load_bytes(g, _stack_place(g, g.frame_address(0)), place - ON_STACK, 4))
        if "inreg" in argument.attributes.keywords:
            dwords = [g.uniform(dword) for dword in dwords]
        g.values[argument.id] = _from_dwords(g, argument.type, dwords, argument.attributes)
    g.frame_size = places.stack


def give_back(g: Lowering, instruction: Instruction) -> None:
    dwords: list[Node] = []
    if instruction.operands:
        value = instruction.operands[0]
        if _returns_in_memory(g, value.type):
            memory.store_value(g, _stack_place(g, g.input(VGPR0)), value.type, g.get(value))
        else:
            dwords = _to_dwords(g, value.type, g.get(value), g.context.function.result_attributes)
    address = [g.input(convention.RETURN_ADDRESS), g.input(convention.RETURN_ADDRESS + 1)]
    node = g.named(n.RETURN, address + dwords, "")
    node.places = [-1, -1] + [VGPR0 + index for index in range(len(dwords))]


def call(g: Lowering, instruction: Instruction) -> list[Node]:
    site = instruction.call
    assert site is not None
    callee = instruction.callee()
    if instruction.operands[-1].type.bits != 64:
        raise SourceError("a function must be called through a 64-bit pointer")
    if callee is not None and callee.is_kernel():
        raise SourceError(f"@{callee.name} is a kernel, and kernels cannot be called")
    args = [g.uniform(word) for word in g.get(instruction.operands[-1])]
    codes = [-1, -1]
    places = _Places(g)
    top = _stack_place(g, g.leaf(n.SPECIAL, convention.STACK_POINTER))
    type = instruction.type
    result_slot: Node | None = None
    if _returns_in_memory(g, type):
        result_slot = memory.frame_object(g, type.size, type.align)
        args.append(result_slot)
        codes.append(places.take(Attributes()))
    for index, attributes in enumerate(site.argument_attributes):
        value = instruction.operands[index]
        if callee is not None and index < len(callee.arguments) and not attributes.keywords:
            attributes = callee.arguments[index].attributes
        byval = byval_attributes(instruction, index)
        if byval is not None and byval.pointee is not None:
            size = byval.pointee.size
            source = memory.place_at(g, value.type.addrspace, g.get(value), _alignment(byval.pointee, byval))
            offset = places.take_object(byval.pointee, byval)
            for start in range(0, size, 64):
                step = min(64, size - start)
                memory.store_bytes(g, top, offset + start, step, memory.load_bytes(g, source, start, step))
            continue
        for dword in _to_dwords(g, value.type, g.get(value), attributes):
            place = places.take(attributes)
            if place < ON_STACK:
                args.append(dword)
                codes.append(place)
            else:
                memory.store_bytes(g, top, place - ON_STACK, 4, [dword])
    own = g.context.inputs[g.context.function]
    _pass_inputs(g, own if callee is None else g.context.inputs.get(callee, own), args, codes)
    node = g.named(n.CALL, args, "" if callee is None else callee.name)
    node.vector = True
    g.has_calls = True
    count = 0 if result_slot is not None else _dword_count(g, type)
    node.places = codes + [VGPR0 + index for index in range(count)]
    if result_slot is not None:
        return memory.load_value(g, _stack_place(g, result_slot), type)
    return _from_dwords(g, type, g.split(node, count)[:count], site.result_attributes)


def _pass_inputs(g: Lowering, wanted: int, args: list[Node], codes: list[int]) -> None:
    for bit, code in _POINTERS:
        if wanted & bit:
            args.extend(inputs.pointer(g, bit))
            codes.extend([code, code + 1])
    for axis in range(3):
        if wanted & needs.WORKGROUP_ID_X << axis and not g.target.has("architected-sgprs"):
            args.append(inputs.workgroup_id(g, axis))
            codes.append(convention.WORKGROUP_ID + axis)
    if wanted & (needs.WORKITEM_ID_X | needs.WORKITEM_ID_Y | needs.WORKITEM_ID_Z):
        args.append(inputs.packed_workitem_ids(g))
        codes.append(convention.WORKITEM_IDS)
