"""The stated limits on input. Each is far above what front ends emit; input past one is refused at once."""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.types import Type

MAX_FILE_BYTES: Final = 64 << 20
MAX_BITCODE_FIELDS: Final = 1 << 25  # each record counts as 16 more
MAX_NESTING: Final = 64  # of types, constants and metadata written inside one another
MAX_INTEGER_BITS: Final = 8192
MAX_VECTOR_ELEMENTS: Final = 16384
MAX_TYPE_BYTES: Final = 1 << 48
MAX_TYPE_PARTS: Final = 1 << 16  # written out in one type; a named struct counts as one
MAX_ADDRESS_SPACE: Final = (1 << 24) - 1
MAX_ALIGNMENT: Final = 1 << 32
MAX_ATTACHMENTS: Final = 256  # of metadata, on one instruction or global
MAX_CONSTANT_ELEMENTS: Final = 1 << 22  # in all of a module's constants and shuffle masks, strings apart
MAX_VALUE_MEMBERS: Final = 1 << 16  # of an array or struct that an instruction takes or gives
MAX_VALUE_BYTES: Final = 1 << 18  # likewise


def check_limit(amount: int, limit: int, what: str, position: int) -> None:
    if amount > limit:
        raise SourceError(f"{what} is over wavec's limit of {limit:,}", position)


class Allowance:
    """A limit on a sum, for things that take far more memory than they take bytes in the file."""

    def __init__(self, limit: int, what: str) -> None:
        self.limit = limit
        self.what = what
        self.spent = 0

    def spend(self, amount: int, position: int = -1) -> None:
        self.spent += amount
        check_limit(self.spent, self.limit, self.what, position)


def element_allowance() -> Allowance:
    return Allowance(MAX_CONSTANT_ELEMENTS, "the number of elements in constants and shuffle masks")


def check_alignment(align: int, position: int) -> int:
    if align <= 0 or align & (align - 1):
        raise SourceError("an alignment must be a power of two", position)
    check_limit(align, MAX_ALIGNMENT, "the alignment", position)
    return align


def checked_integer(bits: int, position: int) -> Type:
    if bits < 1:
        raise SourceError("an integer type needs at least one bit", position)
    check_limit(bits, MAX_INTEGER_BITS, "the integer's width in bits", position)
    return types.integer_type(bits)


def checked_pointer(addrspace: int, position: int) -> Type:
    check_limit(addrspace, MAX_ADDRESS_SPACE, "the address space", position)
    return types.pointer_type(addrspace)


def checked_vector(element: Type, count: int, position: int) -> Type:
    if count < 1 or not types.INTEGER <= element.kind <= types.POINTER:
        raise SourceError("a vector holds one or more integers, floats or pointers", position)
    check_limit(count, MAX_VECTOR_ELEMENTS, "the vector's length", position)
    return types.vector_type(element, count)


def checked_array(element: Type, count: int, position: int) -> Type:
    check_limit(count, MAX_TYPE_BYTES, "the array's length", position)
    return checked_aggregate(types.array_type(element, count), position)


def checked_aggregate(made: Type, position: int) -> Type:
    for member in made.fields if made.kind == types.STRUCT else [made.element]:
        if not member.sized and member.kind != types.STRUCT and member.kind != types.ARRAY:
            raise SourceError("an array or struct cannot hold this type", position)
    check_limit(made.depth, MAX_NESTING, "the type's nesting depth", position)
    check_limit(made.parts, MAX_TYPE_PARTS, "the number of parts in the type", position)
    check_limit(made.size, MAX_TYPE_BYTES, "the type's size in bytes", position)
    return made
