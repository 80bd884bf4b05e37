"""The first layer of the bitcode reader: the tables of types and of values, and constants."""

from __future__ import annotations

from typing import Final

from wavec.ir import builder, limits, ops, types
from wavec.ir.bitcode.attributes import take_range
from wavec.ir.bitcode.stream import Record, Section, checked_name, damaged, entry, signed, unsupported
from wavec.ir.expressions import constant_expression
from wavec.ir.keywords import allowed_flags
from wavec.ir.spelling import quote, type_text
from wavec.ir.types import VOID, Type, same_type
from wavec.ir.values import Constant, InlineAsm, Instruction, Module, Value

_SIMPLE_TYPES: Final = {
    2: VOID,
    3: types.F32,
    4: types.F64,
    5: types.LABEL,
    10: types.HALF,
    13: types.X86_FP80,
    14: types.FP128,
    15: types.PPC_FP128,
    16: types.METADATA,
    22: types.TOKEN,
    23: types.BFLOAT,
}
_TYPE_COUNT: Final = 1
_OPAQUE_TYPE: Final = 6
_INTEGER_TYPE: Final = 7
_TYPED_POINTER: Final = 8
_ARRAY_TYPE: Final = 11
_VECTOR_TYPE: Final = 12
_LITERAL_STRUCT: Final = 18
_TYPE_NAME: Final = 19
_NAMED_STRUCT: Final = 20
_FUNCTION_TYPE: Final = 21
_POINTER_TYPE: Final = 25
_TARGET_TYPE: Final = 26

_SET_TYPE: Final = 1
_NULL: Final = 2
_UNDEF: Final = 3
_INTEGER: Final = 4
_WIDE_INTEGER: Final = 5
_FLOAT: Final = 6
_AGGREGATE: Final = 7
_STRING: Final = 8
_C_STRING: Final = 9
_BINARY: Final = 10
_CAST: Final = 11
_OLD_GEP: Final = 12
_SELECT: Final = 13
_EXTRACT_ELEMENT: Final = 14
_INSERT_ELEMENT: Final = 15
_COMPARE: Final = 17
_OLD_INBOUNDS_GEP: Final = 20
_DATA: Final = 22
_OLD_INRANGE_GEP: Final = 24
_POISON: Final = 26
_INLINE_ASM: Final = 30
_INRANGE_GEP: Final = 31
_GEP: Final = 32

_CASTS: Final = [
    *(ops.TRUNC, ops.ZEXT, ops.SEXT, ops.FPTOUI, ops.FPTOSI, ops.UITOFP, ops.SITOFP, ops.FPTRUNC, ops.FPEXT),
    *(ops.PTRTOINT, ops.INTTOPTR, ops.BITCAST, ops.ADDRSPACECAST, ops.PTRTOADDR),
]
_FLOAT_OPERATORS: Final = {0: ops.FADD, 1: ops.FSUB, 2: ops.FMUL, 4: ops.FDIV, 6: ops.FREM}
_FAST_MATH_BITS: Final = [ops.FAST, ops.NNAN, ops.NINF, ops.NSZ, ops.ARCP, ops.CONTRACT, ops.AFN, ops.REASSOC]
_ASM_KEYWORDS: Final = ("sideeffect", "alignstack", "inteldialect", "unwind")
_PENDING: Final = Value(-1, VOID)


def cast_opcode(number: int) -> int:
    return entry(_CASTS, number, "a cast")


def binary_opcode(number: int, type: Type) -> int:
    op = _FLOAT_OPERATORS.get(number, 0) if type.element.kind == types.FLOAT else ops.ADD + number
    if not op or number > ops.XOR - ops.ADD:
        raise damaged("it names an operator that does not exist")
    return op


def checked_predicate(number: int) -> int:
    if not (number <= ops.FCMP_TRUE or ops.EQ <= number <= ops.SLE):
        raise damaged("it names a predicate that does not exist")
    return number


def decode_flags(op: int, bits: int) -> int:
    if not bits:
        return 0
    allowed = allowed_flags(op)
    if op == ops.GETELEMENTPTR:
        return (ops.INBOUNDS if bits & 1 else ops.NUSW if bits & 2 else 0) | (ops.NUW if bits & 4 else 0)
    meanings = _FAST_MATH_BITS if allowed == ops.FAST else [ops.NUW, ops.NSW] if allowed & ops.NUW else [allowed]
    flags = 0
    for index, meaning in enumerate(meanings):
        if bits >> index & 1:
            flags |= meaning
    return flags & ops.NNEG if op == ops.UITOFP else flags


class ValueReader:
    def __init__(self) -> None:
        self.module = Module()
        self.types: list[Type] = []
        self.values: list[Value] = []
        # A constant may name later ones of its section, so each is made when it is first asked for.
        self._pending: dict[int, tuple[Type, Record]] = {}
        # Shared parts let a few records describe a huge tree, so its depth and size are counted.
        self._shapes: dict[Value, tuple[int, int]] = {}
        self._depth = 0
        self.elements = limits.element_allowance()
        self.text = limits.Allowance(limits.MAX_FILE_BYTES, "the module's size as text")  # bitcode shares strings

    def type(self, record: Record) -> Type:
        return entry(self.types, record.take(), "a type")

    def value_type(self, record: Record) -> Type:
        found = self.type(record)
        if found is VOID or found.kind == types.FUNCTION:
            raise damaged("a value has a type that no value can have")
        return found

    def _value_types(self, record: Record, count: int) -> list[Type]:
        return [self.value_type(record) for _ in range(count)]

    def read_types(self, section: Section) -> None:
        name = ""
        for record in section.records():
            if record.code == _TYPE_NAME:
                name = checked_name(record.take_text())
            elif record.code != _TYPE_COUNT:
                self.types.append(self._type_entry(record, name))
                name = ""

    def _type_entry(self, record: Record, name: str) -> Type:
        code = record.code
        if code in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[code]
        if code == _INTEGER_TYPE:
            return limits.checked_integer(record.take(), -1)
        if code == _POINTER_TYPE or code == _TYPED_POINTER:
            record.take_list(1 if code == _TYPED_POINTER else 0)
            return limits.checked_pointer(record.optional(), -1)
        if code == _ARRAY_TYPE or code == _VECTOR_TYPE:
            count = record.take()
            element = self.type(record)
            if code == _ARRAY_TYPE:
                return limits.checked_array(element, count, -1)
            if not record.optional():
                return limits.checked_vector(element, count, -1)
        elif code == _FUNCTION_TYPE:
            vararg = record.take() != 0
            result = self.type(record)
            if result.kind != types.FUNCTION:
                return types.function_type(result, self._value_types(record, record.left()), vararg)
        elif code == _TARGET_TYPE:
            parts = [self._spelled(type) for type in self._value_types(record, record.take())]
            parts += [str(number) for number in record.take_list()]
            return types.target_type(f"target({', '.join([quote(name), *parts])})")
        elif code == _LITERAL_STRUCT or code == _NAMED_STRUCT or code == _OPAQUE_TYPE:
            made = Type(types.STRUCT)
            if code != _LITERAL_STRUCT:
                made = types.opaque_struct(name or str(len(self.module.structs)))
                self.module.structs.append(made)
            if code != _OPAQUE_TYPE:
                packed = record.take() != 0
                made.set_fields(self._value_types(record, record.left()), packed)
            return limits.checked_aggregate(made, -1)
        raise unsupported(f"a type of kind {code}")

    def _spelled(self, type: Type) -> str:
        text = type_text(type)
        self.text.spend(len(text))
        return text

    def read_constants(self, section: Section) -> None:
        first = len(self.values)
        type = types.I32
        for record in section.records():
            if record.code == _SET_TYPE:
                type = self.value_type(record)
            else:
                self._pending[len(self.values)] = (type, record)
                self.values.append(_PENDING)
        for number in range(first, len(self.values)):
            self.constant(number)

    def constant(self, number: int) -> Value:
        found = entry(self.values, number, "a constant")
        if found is not _PENDING:
            if found.op >= ops.ARGUMENT and found.op != ops.INLINE_ASM:
                raise damaged("a constant holds a value that is not constant")
            return found
        if number not in self._pending:
            raise damaged("a constant holds itself")
        type, record = self._pending.pop(number)
        self._depth += 1
        limits.check_limit(self._depth, limits.MAX_NESTING, "the nesting depth", -1)
        made = self.values[number] = self._constant(type, record)
        self._depth -= 1
        if not same_type(made.type, type):
            raise damaged("a constant does not have its stated type")
        return made

    def _measure(self, made: Value, parts: list[Value]) -> Value:
        shapes = [self._shapes.get(part, (0, 1)) for part in parts]
        depth = 1 + max([0] + [shape[0] for shape in shapes])
        size = 1 + sum([shape[1] for shape in shapes])
        limits.check_limit(depth, limits.MAX_NESTING, "the nesting depth", -1)
        limits.check_limit(size, limits.MAX_CONSTANT_ELEMENTS, "the number of elements in a constant", -1)
        self._shapes[made] = (depth, size)
        return made

    def _constant(self, type: Type, record: Record) -> Value:
        code = record.code
        if code == _NULL:
            return builder.other_constant(type, "none") if type is types.TOKEN else builder.zero(type)
        if code == _UNDEF or code == _POISON:
            return Constant(ops.UNDEF if code == _UNDEF else ops.POISON, type)
        if code != _STRING and code != _C_STRING:
            self.elements.spend(type.count)
        if code == _INTEGER or code == _WIDE_INTEGER:
            return _number(type, signed(record.take()) if code == _INTEGER else record.take_wide(), types.INTEGER)
        if code == _FLOAT:
            low = record.take()
            high = record.optional()
            return _number(type, (low << 16) | high if type is types.X86_FP80 else low | (high << 64), types.FLOAT)
        if code == _STRING or code == _C_STRING:
            return builder.byte_string(record.take_bytes() + (b"\0" if code == _C_STRING else b""))
        if code == _AGGREGATE or code == _DATA:
            return self._aggregate(type, record)
        if code == _INLINE_ASM:
            record.take()
            flags = record.take()
            text = record.take_text(record.take())
            words = [word for index, word in enumerate(_ASM_KEYWORDS) if flags >> index & 1]
            return InlineAsm(text, record.take_text(record.take()), words)
        made = self._expression(type, record)
        return self._measure(constant_expression(made), made.operands)

    def _aggregate(self, type: Type, record: Record) -> Value:
        is_struct = type.kind == types.STRUCT
        if not types.VECTOR <= type.kind <= types.STRUCT or record.left() != (
            len(type.fields) if is_struct else type.count
        ):
            raise damaged("a constant does not have its stated type")
        elements: list[Value] = []
        for index, field in enumerate(record.fields):
            wanted = type.fields[index] if is_struct else type.element
            element = self.constant(field) if record.code == _AGGREGATE else _number(wanted, field, wanted.kind)
            if not same_type(element.type, wanted):
                raise damaged("a constant does not have its stated type")
            elements.append(element)
        return self._measure(builder.aggregate(type, elements), elements)

    def _typed_constant(self, record: Record) -> Value:
        record.take()
        return self.constant(record.take())

    def _constants(self, record: Record, count: int) -> list[Value]:
        return [self.constant(number) for number in record.take_list(count)]

    def _expression(self, type: Type, record: Record) -> Instruction:
        code = record.code
        if code == _BINARY:
            made = Instruction(binary_opcode(record.take(), type), type, self._constants(record, 2))
            made.flags = decode_flags(made.op, record.optional())
            return made
        if code == _CAST:
            return Instruction(cast_opcode(record.take()), type, [self._typed_constant(record)])
        if code == _SELECT:
            return Instruction(ops.SELECT, type, self._constants(record, 3))
        if code == _EXTRACT_ELEMENT:
            return Instruction(ops.EXTRACTELEMENT, type, [self._typed_constant(record), self._typed_constant(record)])
        if code == _INSERT_ELEMENT:
            return Instruction(ops.INSERTELEMENT, type, [*self._constants(record, 2), self._typed_constant(record)])
        if code == _COMPARE:
            operands = [self._typed_constant(record), self.constant(record.take())]
            predicate = checked_predicate(record.take())
            made = Instruction(ops.ICMP if predicate >= ops.EQ else ops.FCMP, type, operands)
            made.predicate = predicate
            return made
        if code not in (_GEP, _INRANGE_GEP, _OLD_GEP, _OLD_INBOUNDS_GEP, _OLD_INRANGE_GEP):
            raise unsupported(f"a constant of kind {code}")
        made = Instruction(ops.GETELEMENTPTR, type, [])
        made.source_type = self.type(record)
        flags = 0 if code == _OLD_GEP else 1 if code == _OLD_INBOUNDS_GEP else record.take()
        made.flags = decode_flags(made.op, flags & 1 if code == _OLD_INRANGE_GEP else flags)
        if code == _INRANGE_GEP:
            made.scope = take_range(record, record.take())
        while record.left():
            made.operands.append(self._typed_constant(record))
        return made


def _number(type: Type, bits: int, kind: int) -> Constant:
    element = type.element if type.kind == types.VECTOR else type
    if element.kind != kind or (kind != types.INTEGER and kind != types.FLOAT):
        raise damaged("a constant does not have its stated type")
    bits &= (1 << element.bits) - 1
    return builder.int_constant(type, bits) if kind == types.INTEGER else builder.float_constant(type, bits)
