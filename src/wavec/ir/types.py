"""IR types, with their sizes and alignments under AMDGPU's data layout.

Integer, float, pointer and vector types are interned, so `is` compares them. Use `same_type` for the rest.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

VOID_KIND: Final = 0
INTEGER: Final = 1
FLOAT: Final = 2
POINTER: Final = 3
VECTOR: Final = 4
ARRAY: Final = 5
STRUCT: Final = 6
FUNCTION: Final = 7
OTHER: Final = 8  # label, metadata, token and target types: carried by name

FLAT_SPACE: Final = 0
GLOBAL_SPACE: Final = 1
REGION_SPACE: Final = 2
LDS_SPACE: Final = 3
CONSTANT_SPACE: Final = 4
PRIVATE_SPACE: Final = 5
CONSTANT_32BIT_SPACE: Final = 6
BUFFER_FAT_SPACE: Final = 7
BUFFER_RESOURCE_SPACE: Final = 8
BUFFER_STRIDED_SPACE: Final = 9

_POINTER_BITS: Final = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}


class Type:
    """Any type; `kind` says which of the fields have meaning."""

    def __init__(self, kind: int, bits: int = 0, name: str = "") -> None:
        self.kind: i32 = kind
        self.bits = bits  # of a scalar or a whole vector; 0 for aggregates
        self.name = name  # a float's keyword, a named struct's name, or the text of an OTHER type
        self.element: Type = self  # of a vector or array; a function's result; a scalar's is itself
        self.count = 1  # elements of a vector or array
        self.fields: list[Type] = []  # of a struct; a function's parameters
        self.offsets: list[int] = []  # of a struct's fields, in bytes
        self.addrspace = 0
        self.packed = False
        self.vararg = False
        self.opaque = False  # a named struct with no body
        self.sized = kind != VOID_KIND and kind != FUNCTION and kind != OTHER  # whether memory can hold it
        self.depth = 0  # of nested arrays and structs
        self.parts = 1  # the types that its text spells out
        self.members = 1  # of an aggregate, at every depth, and itself
        self.store_size = (bits + 7) >> 3  # bytes that a store writes
        self.align = 1
        self.size = self.store_size  # bytes between array elements

    def set_alignment(self, align: int) -> None:
        self.align = align
        self.size = align_up(self.store_size, align)

    def set_fields(self, fields: list[Type], packed: bool) -> None:
        """Give a struct its body. The fields must already be laid out."""
        self.fields = fields
        self.packed = packed
        self.opaque = False
        self.offsets = []
        end = 0
        align = 1
        self.sized = True
        self.depth = 1
        for field in fields:
            self.sized = self.sized and field.sized
            self.depth = max(self.depth, field.depth + 1)
            self.members += field.members
            self.parts += 0 if self.name else field.parts
            if not packed:
                end = align_up(end, field.align)
                align = max(align, field.align)
            self.offsets.append(end)
            end += field.size
        self.store_size = align_up(end, align)
        self.set_alignment(align)


def align_up(value: int, align: int) -> int:
    return (value + align - 1) // align * align


def alignment_at(align: int, offset: int) -> int:
    """The alignment of an address `offset` bytes past one aligned to `align`."""
    both = align | offset
    return both & -both


def _power_of_two_above(value: int) -> int:
    return 1 << (value - 1).bit_length() if value > 1 else 1


def _float(name: str, bits: int) -> Type:
    made = Type(FLOAT, bits, name)
    made.set_alignment(_power_of_two_above(made.store_size))
    return made


_integers: Final[dict[int, Type]] = {}
_pointers: Final[dict[int, Type]] = {}
_vectors: Final[dict[tuple[Type, int], Type]] = {}


def integer_type(bits: int) -> Type:
    found = _integers.get(bits)
    if found is None:
        made = Type(INTEGER, bits)
        made.set_alignment(min(8, _power_of_two_above(made.store_size)))
        found = _integers.setdefault(bits, made)
    return found


def pointer_type(addrspace: int) -> Type:
    found = _pointers.get(addrspace)
    if found is None:
        made = Type(POINTER, _POINTER_BITS.get(addrspace, 64))
        made.addrspace = addrspace
        made.set_alignment(_power_of_two_above(made.store_size))
        found = _pointers.setdefault(addrspace, made)
    return found


def vector_type(element: Type, count: int) -> Type:
    found = _vectors.get((element, count))
    if found is None:
        made = Type(VECTOR, element.bits * count)
        made.element = element
        made.count = count
        made.set_alignment(_power_of_two_above(made.store_size))
        found = _vectors.setdefault((element, count), made)
    return found


def array_type(element: Type, count: int) -> Type:
    made = Type(ARRAY)
    made.element = element
    made.count = count
    made.sized = element.sized
    made.depth = element.depth + 1
    made.parts += element.parts
    made.members += element.members * count
    made.store_size = element.size * count
    made.set_alignment(element.align)
    return made


def struct_type(fields: list[Type], packed: bool = False) -> Type:
    made = Type(STRUCT)
    made.set_fields(fields, packed)
    return made


def opaque_struct(name: str) -> Type:
    """A named struct that `set_fields` can give a body."""
    made = Type(STRUCT, 0, name)
    made.opaque = True
    made.sized = False
    return made


def target_type(text: str) -> Type:
    made = Type(OTHER, 0, text)
    if text.startswith('target("amdgcn.named.barrier"'):
        made.sized = True
        made.store_size = 16
        made.set_alignment(16)
    return made


def function_type(result: Type, parameters: list[Type], vararg: bool = False) -> Type:
    made = Type(FUNCTION)
    made.element = result
    made.fields = parameters
    made.vararg = vararg
    return made


def same_type(a: Type, b: Type) -> bool:
    if a is b:
        return True
    if a.kind != b.kind or a.name != b.name:
        return False
    if a.kind == ARRAY:
        return a.count == b.count and same_type(a.element, b.element)
    if a.kind == FUNCTION and (a.vararg != b.vararg or not same_type(a.element, b.element)):
        return False
    if a.kind == FUNCTION or (a.kind == STRUCT and not a.name):
        if a.packed != b.packed or len(a.fields) != len(b.fields):
            return False
        return all(same_type(field, b.fields[i]) for i, field in enumerate(a.fields))
    return a.kind == OTHER


def takes_fast_math(type: Type) -> bool:
    """Whether an instruction that gives this type may carry fast-math flags."""
    while type.kind == ARRAY:
        type = type.element
    return (type.fields[0] if type.kind == STRUCT and type.fields else type).element.kind == FLOAT


VOID: Final = Type(VOID_KIND, name="void")
LABEL: Final = Type(OTHER, name="label")
METADATA: Final = Type(OTHER, name="metadata")
TOKEN: Final = Type(OTHER, name="token")
I1: Final = integer_type(1)
I8: Final = integer_type(8)
I16: Final = integer_type(16)
I32: Final = integer_type(32)
I64: Final = integer_type(64)
HALF: Final = _float("half", 16)
BFLOAT: Final = _float("bfloat", 16)
F32: Final = _float("float", 32)
F64: Final = _float("double", 64)
FP128: Final = _float("fp128", 128)
X86_FP80: Final = _float("x86_fp80", 80)
PPC_FP128: Final = _float("ppc_fp128", 128)
PTR: Final = pointer_type(FLAT_SPACE)
