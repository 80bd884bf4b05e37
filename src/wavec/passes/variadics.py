"""Gives variadic functions one more parameter, as LLVM's ABI does: a flat pointer to the other arguments.

The caller stores those in its frame, each at the next multiple of four bytes. A `va_list` is that pointer.
"""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.builder import poison
from wavec.ir.types import I32, PTR, Type, align_up, array_type, function_type
from wavec.ir.values import NO_ATTRIBUTES, Argument, CallSite, Function, Instruction, Module
from wavec.passes.expansion import Expansion, displaced, operand

LIST_INTRINSICS: Final = ("va_start", "va_copy", "va_end")
_SLOT: Final = 4


def _with_list(signature: Type) -> Type:
    return function_type(signature.element, [*signature.fields, PTR])


def add_list_parameter(function: Function) -> None:
    function.value_type = _with_list(function.value_type)
    function.arguments.append(Argument(PTR, len(function.arguments), NO_ATTRIBUTES))


def expand_variadics(function: Function, module: Module) -> None:
    """A variadic function must have its list parameter already."""
    _Variadics(function, module).run()


class _Variadics(Expansion):
    def expand(self, instruction: Instruction) -> bool:
        if instruction.op == ops.VA_ARG:
            holder = operand(instruction, 0)
            slot = self.load(PTR, holder)
            instruction.replacement = self.load(instruction.type, slot, _SLOT)
            self.store(displaced(self, slot, align_up(instruction.type.size, _SLOT)), holder)
            return True
        site = instruction.call
        if site is None:
            return False
        name = instruction.intrinsic()
        if name in LIST_INTRINSICS:
            if name == "va_copy":
                self.store(self.load(PTR, operand(instruction, 1)), operand(instruction, 0))
            elif name == "va_start":
                if not self.function.arguments or self.function.arguments[-1].type is not PTR:
                    raise SourceError("llvm.va_start needs a variadic function", instruction.position)
                self.store(self.function.arguments[-1], operand(instruction, 0))
            instruction.replacement = poison(instruction.type)
            return True
        if instruction.source_type.vararg and not name:
            self._pack_arguments(instruction, site)
        return False

    def _pack_arguments(self, call: Instruction, site: CallSite) -> None:
        fixed = len(call.source_type.fields)
        count = len(site.argument_attributes)
        buffer = self.alloca(I32, _SLOT)
        offset = 0
        for place in range(fixed, count):
            value = operand(call, place)
            attributes = site.argument_attributes[place]
            if attributes.pointee is not None and ("byval" in attributes.keywords or "byref" in attributes.keywords):
                value = self.load(attributes.pointee, value, 1)
            self.store(value, displaced(self, buffer, offset), _SLOT)
            offset += align_up(value.type.size, _SLOT)
        buffer.source_type = array_type(I32, max(1, offset // _SLOT))
        call.operands[fixed:count] = [self.cast(ops.ADDRSPACECAST, buffer, PTR)]
        call.source_type = _with_list(call.source_type)
        call.flags &= ~(ops.TAIL | ops.MUSTTAIL)
        call.call = site.copy()
        call.call.argument_attributes[fixed:] = [NO_ATTRIBUTES]
