"""The third layer of the bitcode reader: function bodies."""

from __future__ import annotations

from typing import Final

from wavec.ir import builder, keywords, limits, ops, types
from wavec.ir.bitcode.attributes import FUNCTION_SLOT
from wavec.ir.bitcode.metadata import MetadataReader
from wavec.ir.bitcode.stream import Record, Section, checked_name, damaged, entry, signed, unsupported
from wavec.ir.bitcode.values import binary_opcode, cast_opcode, checked_predicate, decode_flags
from wavec.ir.types import VOID, Type, same_type
from wavec.ir.values import (
    NO_ATTRIBUTES,
    Attributes,
    Block,
    CallSite,
    DebugRecord,
    Function,
    Instruction,
    Metadata,
    MetadataNode,
    MetadataOperand,
    MetadataValue,
    Value,
    resolve,
)

CONSTANTS_SECTION: Final = 11
METADATA_SECTION: Final = 15
_NAMES_SECTION: Final = 14
_ATTACHMENTS_SECTION: Final = 16

_BLOCK_COUNT: Final = 1
_BINARY: Final = 2
_CAST: Final = 3
_EXTRACT_ELEMENT: Final = 6
_INSERT_ELEMENT: Final = 7
_SHUFFLE: Final = 8
_RET: Final = 10
_BR: Final = 11
_SWITCH: Final = 12
_INVOKE: Final = 13
_UNREACHABLE: Final = 15
_PHI: Final = 16
_ALLOCA: Final = 19
_LOAD: Final = 20
_VA_ARG: Final = 23
_EXTRACT_VALUE: Final = 26
_INSERT_VALUE: Final = 27
_COMPARE: Final = 28
_SELECT: Final = 29
_SAME_LOCATION: Final = 33
_CALL: Final = 34
_LOCATION: Final = 35
_FENCE: Final = 36
_RESUME: Final = 39
_ATOMIC_LOAD: Final = 41
_GEP: Final = 43
_STORE: Final = 44
_ATOMIC_STORE: Final = 45
_CMPXCHG: Final = 46
_LANDING_PAD: Final = 47
_BUNDLE: Final = 55
_NEGATE: Final = 56
_CALLBR: Final = 57
_FREEZE: Final = 58
_ATOMICRMW: Final = 59
_BLOCK_ADDRESS_USERS: Final = 60
_SIMPLE_DEBUG_VALUE: Final = 64
_DEBUG_RECORDS: Final = {
    61: "dbg_value",
    62: "dbg_declare",
    63: "dbg_assign",
    _SIMPLE_DEBUG_VALUE: "dbg_value",
    65: "dbg_label",
    66: "dbg_declare_value",
}
_COMPUTATIONS: Final = [
    *(_BINARY, _CAST, _COMPARE, _SELECT, _PHI, _NEGATE, _FREEZE),
    *(_EXTRACT_ELEMENT, _INSERT_ELEMENT, _SHUFFLE, _EXTRACT_VALUE, _INSERT_VALUE),
]
_RMW_OPERATIONS: Final = [
    *range(ops.RMW_XCHG, ops.RMW_FMIN + 1),
    *(ops.RMW_UINC_WRAP, ops.RMW_UDEC_WRAP, ops.RMW_USUB_COND, ops.RMW_USUB_SAT, ops.RMW_FMAXIMUM, ops.RMW_FMINIMUM),
]


def decode_alignment(number: int) -> int:
    """From one more than its logarithm; 0 if none is stated."""
    return limits.check_alignment(1 << min(number - 1, 64), -1) if number else 0


class InstructionReader(MetadataReader):
    def __init__(self) -> None:
        super().__init__()
        self.attribute_lists: list[dict[int, Attributes]] = []
        self.scopes: list[str] = []
        self.bundle_tags: list[str] = []
        self.stack_space = 0  # of an alloca that states none
        self._blocks: list[Block] = []
        self._bundles: list[tuple[str, list[Value]]] = []  # for the next call

    def attribute_list(self, record: Record) -> dict[int, Attributes]:
        return entry(self.attribute_lists, record.take(), "an attribute list")

    def read_body(self, function: Function, section: Section) -> None:
        global_values = len(self.values)
        global_metadata = len(self.metadata)
        self.values.extend(function.arguments)
        for constants in section.sections(CONSTANTS_SECTION):
            self.read_constants(constants)
        for metadata in section.sections(METADATA_SECTION):
            self.read_metadata(metadata)
        instructions = self._read_instructions(function, section.records())
        for names in section.sections(_NAMES_SECTION):
            self._read_names(names)
        for attachments in section.sections(_ATTACHMENTS_SECTION):
            for record in attachments.records():
                if record.left() & 1:
                    holder = entry(instructions, record.take(), "an instruction")
                    holder.metadata = holder.metadata + self.attachments(record)
                else:
                    function.metadata = self.attachments(record)
        if self.forward:
            raise damaged("it names a value that does not exist")
        for each in self.metadata[global_metadata:]:
            if isinstance(each, MetadataValue):
                each.value = resolve(each.value)
        function.apply_replacements()
        function.number()
        del self.values[global_values:]
        del self.metadata[global_metadata:]

    def _read_names(self, section: Section) -> None:
        for record in section.records():
            if record.code == 2:
                block = self._block(record)
                block.name = checked_name(record.take_text())
                continue
            value = entry(self.values, record.take(), "a value")
            if value.op >= ops.ARGUMENT:
                value.name = checked_name(record.take_text())

    def _read_instructions(self, function: Function, records: list[Record]) -> list[Instruction]:
        if not records or records[0].code != _BLOCK_COUNT:
            raise damaged("a function has no blocks")
        function.blocks = self._blocks = [Block() for _ in range(min(records[0].take(), len(records)))]
        instructions: list[Instruction] = []
        location: list[tuple[str, MetadataNode]] = []
        finished = 0
        for record in records[1:]:
            code = record.code
            if code == _BUNDLE:
                self._bundles.append((entry(self.bundle_tags, record.take(), "a tag"), self._typed_rest(record)))
            elif code == _LOCATION or code == _SAME_LOCATION or code in _DEBUG_RECORDS:
                last = entry(instructions, len(instructions) - 1, "an instruction")
                if code in _DEBUG_RECORDS:
                    function.debug_records.setdefault(last, []).append(self._debug_record(record))
                else:
                    last.metadata = location = [("dbg", self.location(record))] if code == _LOCATION else location
            elif code != _BLOCK_ADDRESS_USERS:
                made = self._instruction(record)
                entry(self._blocks, finished, "a block").instructions.append(made)
                instructions.append(made)
                finished += made.op <= ops.OTHER_TERMINATOR
                if made.type is not VOID:
                    self._define(made)
        if finished == 0 or finished != len(self._blocks):
            raise damaged("a block has no end")
        return instructions

    def _define(self, made: Instruction) -> None:
        promised = self.forward.pop(len(self.values), None) if self.forward else None
        if promised is not None:
            if not same_type(promised.type, made.type):
                raise damaged("a value is used with another type than its own")
            promised.replacement = made
        self.values.append(made)

    def _debug_record(self, record: Record) -> DebugRecord:
        """The location comes first here and last in the text; a value comes after its variable here."""
        location = self.node(record.take())
        operands: list[Metadata | None] = []
        if record.code == _SIMPLE_DEBUG_VALUE:
            operands = [self.node(record.take()), self.node(record.take()), MetadataValue(self._typed(record))]
        else:
            operands = [self.optional_metadata(number + 1) for number in record.take_list()]
        if len(operands) >= 3:
            operands.insert(0, operands.pop(2))
        if len(operands) == 6:
            operands.append(operands.pop(4))
        return DebugRecord(_DEBUG_RECORDS[record.code], [*operands, location])

    def _relative(self, record: Record) -> int:
        return (len(self.values) - record.take()) & 0xFFFFFFFF

    def _typed(self, record: Record) -> Value:
        """An operand whose type follows only if it is defined later."""
        number = self._relative(record)
        return self.values[number] if number < len(self.values) else self.value(number, self.value_type(record))

    def _typed_rest(self, record: Record) -> list[Value]:
        found: list[Value] = []
        while record.left():
            found.append(self._typed(record))
        return found

    def _operand(self, record: Record, type: Type) -> Value:
        number = self._relative(record)
        if type is types.METADATA:
            return MetadataOperand(type, entry(self.metadata, number, "metadata"))
        return self.value(number, type)

    def _block(self, record: Record) -> Block:
        return entry(self._blocks, record.take(), "a block")

    def _instruction(self, record: Record) -> Instruction:
        code = record.code
        if code == _CALL or code == _INVOKE or code == _CALLBR:
            return self._call(record)
        if code in (_LOAD, _STORE, _ATOMIC_LOAD, _ATOMIC_STORE, _CMPXCHG, _ATOMICRMW, _FENCE):
            return self._memory_access(record)
        if code == _RET or code == _BR or code == _SWITCH or code == _UNREACHABLE:
            return self._terminator(record)
        if code == _ALLOCA:
            return self._alloca(record)
        if code == _GEP:
            flags = decode_flags(ops.GETELEMENTPTR, record.take())
            element = self.type(record)
            operands = [self._typed(record), *self._typed_rest(record)]
            made = Instruction(ops.GETELEMENTPTR, builder.gep_type(operands), operands)
            made.source_type = element
            made.flags = flags
            return made
        if code == _VA_ARG or code == _RESUME or code == _LANDING_PAD:
            return self._other(record)
        if code not in _COMPUTATIONS:
            raise unsupported(f"an instruction of kind {code}")
        made = self._phi(record) if code == _PHI else self._computation(record)
        made.flags = decode_flags(made.op, record.optional())
        return made

    def _computation(self, record: Record) -> Instruction:
        code = record.code
        first = self._typed(record)
        type = first.type
        if code == _CAST:
            result = self.value_type(record)
            return Instruction(cast_opcode(record.take()), result, [first])
        if code == _NEGATE or code == _FREEZE:
            record.take_list(1 if code == _NEGATE else 0)
            return Instruction(ops.FNEG if code == _NEGATE else ops.FREEZE, type, [first])
        if code == _EXTRACT_ELEMENT:
            return Instruction(ops.EXTRACTELEMENT, type.element, [first, self._typed(record)])
        if code == _INSERT_ELEMENT:
            return Instruction(
                ops.INSERTELEMENT, type, [first, self._operand(record, type.element), self._typed(record)]
            )
        if code == _EXTRACT_VALUE:
            made = Instruction(ops.EXTRACTVALUE, type, [first])
            made.indices = record.take_list()
            made.type = builder.member_type(type, made.indices)
            if made.type is VOID:
                raise damaged("it names a member that does not exist")
            return made
        if code == _INSERT_VALUE:
            made = Instruction(ops.INSERTVALUE, type, [first, self._typed(record)])
            made.indices = record.take_list()
            return made
        operands = [first, self._operand(record, type)]
        if code == _BINARY:
            return Instruction(binary_opcode(record.take(), type), type, operands)
        if code == _SHUFFLE:
            mask = self._typed(record)
            self.elements.spend(mask.type.count)
            return builder.shuffle_by_constant(operands, mask, -1)
        if code == _SELECT:
            return Instruction(ops.SELECT, type, [self._typed(record), *operands])
        predicate = checked_predicate(record.take())
        made = Instruction(
            ops.ICMP if predicate >= ops.EQ else ops.FCMP, builder.with_element(type, types.I1), operands
        )
        made.predicate = predicate
        return made

    def _phi(self, record: Record) -> Instruction:
        made = Instruction(ops.PHI, self.value_type(record), [])
        made.targets = []
        while record.left() > 1:
            made.operands.append(self.value(len(self.values) - signed(record.take()), made.type))
            made.targets.append(self._block(record))
        return made

    def _terminator(self, record: Record) -> Instruction:
        code = record.code
        if code == _RET or code == _UNREACHABLE:
            return Instruction(ops.RET if code == _RET else ops.UNREACHABLE, VOID, self._typed_rest(record)[:1])
        if code == _BR:
            made = Instruction(ops.BR, VOID, [])
            made.targets = [self._block(record)]
            if record.left():
                made.targets.append(self._block(record))
                made.operands.append(self._operand(record, types.I1))
            return made
        type = self.value_type(record)
        made = Instruction(ops.SWITCH, VOID, [self._operand(record, type)])
        made.targets = [self._block(record)]
        while record.left():
            made.operands.append(self.constant(record.take()))
            made.targets.append(self._block(record))
        return made

    def _alloca(self, record: Record) -> Instruction:
        element = self.value_type(record)
        count_type = self.value_type(record)
        count = self.value(record.take(), count_type)
        packed = record.take()
        pointer = limits.checked_pointer(record.take() if record.left() else self.stack_space, -1)
        made = Instruction(ops.ALLOCA, pointer, [] if builder.is_single(count) else [count])
        made.source_type = element
        made.align = decode_alignment((packed & 31) | (packed >> 8 << 5)) or element.align
        if pointer is types.PTR:
            self.module.has_flat_allocas = True
        return made

    def _ordering(self, record: Record) -> int:
        ordering = record.take()
        if ordering not in keywords.ORDERINGS:
            raise damaged("it names an ordering that does not exist")
        return ordering

    def _make_atomic(self, made: Instruction, record: Record) -> None:
        made.ordering = self._ordering(record)
        made.scope = entry(self.scopes, record.take(), "a synchronization scope")

    def _memory_access(self, record: Record) -> Instruction:
        code = record.code
        if code == _FENCE:
            made = Instruction(ops.FENCE, VOID, [])
            self._make_atomic(made, record)
            return made
        pointer = self._typed(record)
        if code == _LOAD or code == _ATOMIC_LOAD:
            data = self.value_type(record)
            made = Instruction(ops.LOAD, data, [pointer])
        else:
            value = self._typed(record)
            data = value.type
            if code == _CMPXCHG:
                operands = [pointer, value, self._operand(record, data)]
                made = Instruction(ops.CMPXCHG, types.struct_type([data, types.I1]), operands)
            elif code == _ATOMICRMW:
                made = Instruction(ops.ATOMICRMW, data, [pointer, value])
                made.predicate = entry(_RMW_OPERATIONS, record.take(), "an atomic operation")
            else:
                made = Instruction(ops.STORE, VOID, [value, pointer])
        if made.op <= ops.STORE:
            made.align = decode_alignment(record.take()) or data.align
        made.flags = ops.VOLATILE if record.take() else 0
        if code != _LOAD and code != _STORE:
            self._make_atomic(made, record)
        if code == _CMPXCHG:
            made.failure_ordering = self._ordering(record)
            made.flags |= ops.WEAK if record.take() else 0
        if made.op > ops.STORE:
            made.align = decode_alignment(record.optional()) or data.size
        return made

    def _call(self, record: Record) -> Instruction:
        attributes = self.attribute_list(record)
        bits = record.take()
        made = Instruction(ops.CALL if record.code == _CALL else ops.OTHER_TERMINATOR, VOID, [])
        if record.code == _CALL:
            marks = [(0, ops.TAIL), (16, ops.NOTAIL), (14, ops.MUSTTAIL)]
            made.flags = ([0] + [flag for bit, flag in marks if bits >> bit & 1])[-1]
            made.flags |= decode_flags(ops.CALL, record.take() if bits >> 17 & 1 else 0)
        else:
            made.predicate = ops.INVOKE if record.code == _INVOKE else ops.CALLBR
            made.targets = [self._block(record)]
            made.targets += [self._block(record) for _ in range(1 if record.code == _INVOKE else record.take())]
        made.source_type = signature = self.type(record)
        if signature.kind != types.FUNCTION:
            raise damaged("a call has no function type")
        made.type = signature.element
        callee = self._typed(record)
        made.operands = [self._operand(record, type) for type in signature.fields] + self._typed_rest(record)
        made.call = site = CallSite()
        site.convention = keywords.convention_name((bits if record.code == _INVOKE else bits >> 1) & 1023)
        site.attributes = attributes.get(FUNCTION_SLOT, NO_ATTRIBUTES)
        site.result_attributes = attributes.get(0, NO_ATTRIBUTES)
        site.argument_attributes = [attributes.get(index + 1, NO_ATTRIBUTES) for index in range(len(made.operands))]
        if self._bundles:
            site.bundles = [(tag, len(values)) for tag, values in self._bundles]
            made.operands += [value for _, values in self._bundles for value in values]
            self._bundles = []
        made.operands.append(callee)
        return made

    def _other(self, record: Record) -> Instruction:
        if record.code == _VA_ARG:
            argument_list = self._operand(record, self.value_type(record))
            return Instruction(ops.VA_ARG, self.value_type(record), [argument_list])
        if record.code == _RESUME:
            made = Instruction(ops.OTHER_TERMINATOR, VOID, [self._typed(record)])
            made.predicate = ops.RESUME
            return made
        made = Instruction(ops.OTHER_INSTRUCTION, self.value_type(record), [])
        made.predicate = ops.LANDINGPAD
        made.flags = ops.CLEANUP if record.take() else 0
        record.take()
        while record.left():
            record.take()  # catch or filter, which the operand's type also says
            made.operands.append(self._typed(record))
        return made
