"""Says which instructions cost nothing beside their users, and so are better copied than kept alive."""

from __future__ import annotations

from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Constant, Instruction, Value
from wavec.passes.sinking.modes import is_free_cast
from wavec.target.machine import Target


def _register_bits(type: Type, target: Target) -> int:
    """The width in which the hardware computes an integer or pointer."""
    if type.bits == 1:
        return 1
    return 16 if type.bits <= 16 and target.has("16-bit-insts") else max(32, 1 << (type.bits - 1).bit_length())


def is_free_conversion(cast: Instruction, target: Target) -> bool:
    """A cast that is a copy, or an extension that only adds registers of constant or repeated bits."""
    source = cast.operands[0].type
    result = cast.type
    if cast.operands[0].op < ops.ARGUMENT:
        return False
    if cast.op == ops.ADDRSPACECAST:
        return is_free_cast(source.element.addrspace, result.element.addrspace)
    if source is result:
        return True
    if source.kind not in (types.INTEGER, types.POINTER) or result.kind not in (types.INTEGER, types.POINTER):
        return False
    if source.bits < result.bits:
        return result.bits > 64 and result.bits & (result.bits - 1) == 0
    return _register_bits(source, target) == _register_bits(result, target)


def takes_low_bits(user: Instruction) -> bool:
    """With a right shift before it, this is one bit-field extract."""
    if user.op == ops.AND:
        mask = user.operands[1]
        return isinstance(mask, Constant) and mask.op == ops.CONST_INT and mask.bits & (mask.bits + 1) == 0
    return user.op == ops.TRUNC


def _is_negative_zero(value: Value) -> bool:
    if not isinstance(value, Constant):
        return False
    if value.elements is not None:
        return all(_is_negative_zero(element) for element in value.elements)
    return value.op == ops.CONST_FLOAT and value.bits == 1 << (value.type.bits - 1)


def is_source_modifier(made: Instruction) -> bool:
    if made.op == ops.FSUB:
        return _is_negative_zero(made.operands[0])
    return made.op == ops.FNEG or made.intrinsic() == "fabs"


def is_rearrangement(made: Instruction) -> bool:
    """An extract, insert or shuffle whose places are known."""
    if made.op == ops.EXTRACTELEMENT or made.op == ops.INSERTELEMENT:
        return made.operands[-1].op == ops.CONST_INT
    return made.op == ops.SHUFFLEVECTOR


def moves_whole_registers(made: Instruction) -> bool:
    """Whether a rearrangement needs no shift or permute, and so no instruction."""
    bits = made.operands[0].type.element.bits
    if bits % 32 == 0:
        return True
    per_register = max(1, 32 // bits)
    if made.op != ops.SHUFFLEVECTOR:
        index = made.operands[-1]
        return made.op == ops.EXTRACTELEMENT and isinstance(index, Constant) and index.bits % per_register == 0
    if 32 % bits or made.operands[0].type.count % per_register:
        return False
    for place, source in enumerate(made.indices):
        first = made.indices[place - place % per_register]
        if source >= 0 and (first % per_register or source != first + place % per_register):
            return False
    return True
