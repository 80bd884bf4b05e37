"""What LLVM 22 fixes for each intrinsic: its signature, the spelling of its name and its attributes.

The facts are in intrinsics.tsv, which scripts/derive_intrinsics.py writes and explains.
"""

from __future__ import annotations

import os
from typing import Final

from wavec.ir import types
from wavec.ir.sorted_rows import SortedRows, read_text
from wavec.ir.types import Type, same_type
from wavec.ir.values import NO_ATTRIBUTES, Attributes, Function

# The types of each of these must be all scalars, or all vectors of one length.
_ONE_SHAPE: Final = tuple("experimental.constrained fpto fptrunc frexp ldexp llr lr mem ptrmask scmp ucmp".split())
_ROWS: Final = SortedRows(read_text(os.path.join(os.path.dirname(__file__), "intrinsics.tsv")), 0, "\t")
_intrinsics: Final[dict[str, Intrinsic]] = {}


def mangle_type(type: Type) -> str:
    """The type as it is spelled in the name of an overloaded intrinsic: i32, v2f16, p1."""
    kind = type.kind
    if kind == types.INTEGER:
        return f"i{type.bits}"
    if kind == types.FLOAT:
        return "bf16" if type is types.BFLOAT else "ppcf128" if type is types.PPC_FP128 else f"f{type.bits}"
    if kind == types.POINTER:
        return f"p{type.addrspace}"
    if kind == types.VECTOR or kind == types.ARRAY:
        return f"{'v' if kind == types.VECTOR else 'a'}{type.count}{mangle_type(type.element)}"
    if kind == types.STRUCT:
        return f"s_{type.name}s" if type.name else f"sl_{''.join([mangle_type(field) for field in type.fields])}s"
    return "isVoid" if type is types.VOID else "Metadata" if type is types.METADATA else type.name


def _attributes(text: str) -> Attributes:
    if not text:
        return NO_ATTRIBUTES
    made = Attributes()
    for item in text.split(";"):
        key, _, value = item.partition("=")
        made.keywords[key] = value
    return made


class Intrinsic:
    def __init__(self, row: str) -> None:
        name, results, parameters, function_attributes, value_attributes = row.split("\t")
        self.name = "llvm." + name
        self.results = results.split()
        self.vararg = parameters.endswith("...")
        self.parameters = parameters.removesuffix("...").split()
        self.patterns = self.results + self.parameters
        self.attributes = _attributes(function_attributes)
        sets = [_attributes(text) for text in value_attributes.split("|")]
        self.result_attributes = sets[0]
        self.parameter_attributes = sets[1:]

    def overloads(self, signature: Type) -> list[Type] | None:
        """The types that the name must spell; None if the intrinsic cannot have this signature."""
        result = signature.element
        results = result.fields if len(self.results) > 1 else [] if result is types.VOID else [result]
        if len(results) != len(self.results) or len(signature.fields) != len(self.parameters):
            return None
        if signature.vararg != self.vararg:
            return None
        patterns = self.patterns
        actual = results + signature.fields
        found = [actual[index] for index, pattern in enumerate(patterns) if pattern.startswith("*")]
        for index, pattern in enumerate(patterns):
            if not _fits(actual[index], pattern, found):
                return None
        return found

    def can_have(self, signature: Type) -> bool:
        overloads = self.overloads(signature)
        if overloads is None or not self.name.startswith(_ONE_SHAPE, len("llvm.")):
            return overloads is not None
        return len({type.count if type.kind == types.VECTOR else 0 for type in overloads}) < 2


def _fits(type: Type, pattern: str, overloads: list[Type]) -> bool:
    if pattern.startswith("*"):
        if pattern == "*v" or pattern == "*p":
            return type.kind == (types.VECTOR if pattern == "*v" else types.POINTER)
        return pattern == "*" or type.element.kind == (types.INTEGER if pattern == "*i" else types.FLOAT)
    if not pattern.startswith("="):
        return pattern == mangle_type(type)
    model = overloads[int(pattern[1])]
    relation = pattern[2:]
    if not relation or relation == "e":
        return same_type(type, model.element if relation else model)
    same_shape = type.count == model.count and (type.kind == types.VECTOR) == (model.kind == types.VECTOR)
    return same_shape and relation[1:] == mangle_type(type.element)


def find_intrinsic(symbol: str) -> Intrinsic | None:
    """The intrinsic that a function's name, such as "llvm.fma.f32", stands for; None if LLVM 22 has none."""
    if not symbol.startswith("llvm."):
        return None
    name = symbol[5:200]
    suffix = ""
    while not (row := _ROWS.get(name)):
        name, dot, suffix = name.rpartition(".")
        if not dot:
            return None
    if suffix.isalpha() and suffix not in ("half", "bfloat", "float", "double", "ptr"):
        return None  # not a type, so a longer name of a later release
    if suffix and "*" not in row:
        return None
    found = _intrinsics.get(name)
    if found is None:
        found = _intrinsics.setdefault(name, Intrinsic(row))
    return found


def canonical_symbol(symbol: str, signature: Type) -> str:
    """The name with its overloaded types spelled as LLVM 22 does; unchanged if it is unknown or does not fit."""
    intrinsic = find_intrinsic(symbol)
    overloads = None if intrinsic is None else intrinsic.overloads(signature)
    if intrinsic is None or overloads is None:
        return symbol
    return intrinsic.name + "".join(["." + mangle_type(type) for type in overloads])


def apply_attributes(function: Function) -> None:
    """Replace a declaration's attributes with those of its intrinsic, if it names one."""
    intrinsic = find_intrinsic(function.name)
    if intrinsic is None or len(function.arguments) != len(intrinsic.parameters):
        return
    function.attributes = intrinsic.attributes
    function.result_attributes = intrinsic.result_attributes
    for index, argument in enumerate(function.arguments):
        argument.attributes = intrinsic.parameter_attributes[index]
