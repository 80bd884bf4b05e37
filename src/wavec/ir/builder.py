"""Makes constants, instructions and intrinsic declarations, for passes that write IR."""

from __future__ import annotations

from mypy_extensions import i32

from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.intrinsics import apply_attributes
from wavec.ir.intrinsics import mangle_type as mangle_type
from wavec.ir.types import I1, I8, I32, VOID, Type, function_type, pointer_type, struct_type, vector_type
from wavec.ir.values import (
    NO_ATTRIBUTES,
    Argument,
    Block,
    CallSite,
    Constant,
    Function,
    Instruction,
    Module,
    Value,
)


def int_constant(type: Type, number: int) -> Constant:
    """`number`, wrapped to the type's width; in every element if the type is a vector."""
    element = type.element
    scalar = Constant(ops.CONST_INT, element, number & ((1 << element.bits) - 1))
    return splat(scalar, type.count) if type.kind == types.VECTOR else scalar


def float_constant(type: Type, bits: int) -> Constant:
    """The float with this bit pattern; in every element if the type is a vector."""
    scalar = Constant(ops.CONST_FLOAT, type.element, bits)
    return splat(scalar, type.count) if type.kind == types.VECTOR else scalar


def zero(type: Type) -> Constant:
    if type.kind == types.INTEGER:
        return Constant(ops.CONST_INT, type)
    return Constant(ops.CONST_FLOAT if type.kind == types.FLOAT else ops.CONST_ZERO, type)


def poison(type: Type) -> Constant:
    return Constant(ops.POISON, type)


def undef(type: Type) -> Constant:
    return Constant(ops.UNDEF, type)


def is_zero(value: Value) -> bool:
    """Whether the value is a scalar constant with no bit set, `null` or `zeroinitializer`."""
    return value.op <= ops.CONST_ZERO and isinstance(value, Constant) and value.bits == 0


def is_single(count: Value) -> bool:
    """Whether this is `i32 1`, the count of an alloca that states none."""
    return count.op == ops.CONST_INT and count.type is I32 and isinstance(count, Constant) and count.bits == 1


def aggregate(type: Type, elements: list[Value]) -> Constant:
    """A constant vector, array or struct; `zeroinitializer`, `poison` or `undef` if all elements are."""
    all_zero = True
    shared_op = elements[0].op if elements else i32(ops.CONST_ZERO)
    for element in elements:
        all_zero = all_zero and is_zero(element)
        if element.op != shared_op:
            shared_op = ops.CONST_AGGREGATE
    if all_zero:
        return Constant(ops.CONST_ZERO, type)
    if shared_op == ops.POISON or shared_op == ops.UNDEF:
        return Constant(shared_op, type)
    made = Constant(ops.CONST_AGGREGATE, type)
    made.elements = elements
    return made


def splat(element: Value, count: int) -> Constant:
    return aggregate(vector_type(element.type, count), [element] * count)


def byte_string(data: bytes) -> Constant:
    made = Constant(ops.CONST_BYTES, types.array_type(I8, len(data)))
    made.data = data
    return made


def other_constant(type: Type, text: str) -> Constant:
    made = Constant(ops.CONST_OTHER, type)
    made.data = text.encode()
    return made


def with_element(shape: Type, element: Type) -> Type:
    """`element`, or a vector of it as long as `shape` if that is a vector."""
    return vector_type(element, shape.count) if shape.kind == types.VECTOR else element


def member_type(type: Type, indices: list[int]) -> Type:
    """The type that `extractvalue` finds at these indices; void if they name no member."""
    for index in indices:
        if not 0 <= index < (type.count if type.kind == types.ARRAY else len(type.fields)):
            return VOID
        type = type.fields[index] if type.kind == types.STRUCT else type.element
    return type


def gep_type(operands: list[Value]) -> Type:
    """The result of a getelementptr: a vector of pointers if any operand is a vector."""
    for operand in operands:
        if operand.type.kind == types.VECTOR and operands[0].type.element.kind == types.POINTER:
            return vector_type(operands[0].type.element, operand.type.count)
    return operands[0].type


def result_type(op: int, operands: list[Value]) -> Type:
    """The type of an operation that is not a cast, a shuffle or a member access and does not touch memory."""
    if op == ops.GETELEMENTPTR:
        return gep_type(operands)
    if op == ops.ICMP or op == ops.FCMP:
        return with_element(operands[0].type, I1)
    if op == ops.EXTRACTELEMENT:
        return operands[0].type.element
    return operands[-1 if op == ops.SELECT else 0].type


def shuffle_by_constant(operands: list[Value], mask: Value, position: int) -> Instruction:
    """The shufflevector whose mask is a vector constant, as files have it."""
    problem = "shufflevector takes two vectors and a constant vector of i32"
    vector = operands[0].type
    if vector.kind != types.VECTOR or mask.type.kind != types.VECTOR or mask.type.element is not I32:
        raise SourceError(problem, position)
    made = Instruction(ops.SHUFFLEVECTOR, vector_type(vector.element, mask.type.count), operands)
    elements = mask.elements if isinstance(mask, Constant) else None
    indices: list[int] = []
    for element in elements or [mask]:
        if not isinstance(element, Constant):
            raise SourceError(problem, position)
        indices.append(element.bits if element.op <= ops.CONST_ZERO else -1)
    made.indices = indices if elements else indices * mask.type.count
    return made


def unnamed_symbol(number: int) -> str:
    """The name that stands in for a numbered global's."""
    return f"__unnamed_{number + 1}"


def intrinsic_symbol(name: str, overloads: list[Type]) -> str:
    """("amdgcn.readlane", [I32]) gives "llvm.amdgcn.readlane.i32"."""
    return "llvm." + name + "".join(["." + mangle_type(overload) for overload in overloads])


def new_function(name: str, signature: Type, addrspace: int = 0) -> Function:
    """A declaration with unnamed arguments, in no module."""
    function = Function(name, signature, addrspace)
    function.arguments = [Argument(type, index, NO_ATTRIBUTES) for index, type in enumerate(signature.fields)]
    return function


def declare_intrinsic(module: Module, name: str, result: Type, parameters: list[Type]) -> Function:
    """The module's function of this full name (see `intrinsic_symbol`), declared now if it is missing."""
    for function in reversed(module.functions):
        if function.name == name:
            return function
    declared = new_function(name, function_type(result, parameters))
    apply_attributes(declared)
    module.functions.append(declared)
    return declared


def clone_instruction(original: Instruction) -> Instruction:
    """A copy with the same name, operands and targets, in no block. Its lists may be changed."""
    made = Instruction(original.op, original.type, original.operands.copy())
    made.name = original.name
    made.flags = original.flags
    made.predicate = original.predicate
    made.align = original.align
    made.source_type = original.source_type
    if original.targets:
        made.targets = original.targets.copy()
    if original.indices:
        made.indices = original.indices.copy()
    made.ordering = original.ordering
    made.failure_ordering = original.failure_ordering
    made.scope = original.scope
    if original.call is not None:
        made.call = original.call.copy()
    made.metadata = original.metadata
    made.position = original.position
    return made


class Builder:
    """Appends instructions to `instructions`, each marked with `position`. Both may be reassigned.

    It folds nothing and numbers nothing: call `Function.number` afterwards.
    """

    def __init__(self, instructions: list[Instruction], position: int = -1) -> None:
        self.instructions = instructions
        self.position = position

    def emit(self, op: int, type: Type, operands: list[Value]) -> Instruction:
        made = Instruction(op, type, operands)
        made.position = self.position
        self.instructions.append(made)
        return made

    def binary(self, op: int, left: Value, right: Value, flags: int = 0) -> Instruction:
        made = self.emit(op, left.type, [left, right])
        made.flags = flags
        return made

    def unary(self, op: int, value: Value) -> Instruction:
        """FNEG or FREEZE."""
        return self.emit(op, value.type, [value])

    def cast(self, op: int, value: Value, type: Type) -> Instruction:
        return self.emit(op, type, [value])

    def icmp(self, predicate: int, left: Value, right: Value) -> Instruction:
        made = self.emit(ops.ICMP, with_element(left.type, I1), [left, right])
        made.predicate = predicate
        return made

    def fcmp(self, predicate: int, left: Value, right: Value) -> Instruction:
        made = self.emit(ops.FCMP, with_element(left.type, I1), [left, right])
        made.predicate = predicate
        return made

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Instruction:
        return self.emit(ops.SELECT, if_true.type, [condition, if_true, if_false])

    def gep(self, element: Type, pointer: Value, indices: list[Value], flags: int = 0) -> Instruction:
        operands = [pointer, *indices]
        made = self.emit(ops.GETELEMENTPTR, gep_type(operands), operands)
        made.source_type = element
        made.flags = flags
        return made

    def byte_offset(self, pointer: Value, offset: Value, flags: int = 0) -> Instruction:
        return self.gep(I8, pointer, [offset], flags)

    def alloca(self, type: Type, align: int = 0) -> Instruction:
        made = self.emit(ops.ALLOCA, pointer_type(types.PRIVATE_SPACE), [])
        made.source_type = type
        made.align = align or type.align
        return made

    def load(self, type: Type, pointer: Value, align: int = 0) -> Instruction:
        made = self.emit(ops.LOAD, type, [pointer])
        made.align = align or type.align
        return made

    def store(self, value: Value, pointer: Value, align: int = 0) -> Instruction:
        made = self.emit(ops.STORE, VOID, [value, pointer])
        made.align = align or value.type.align
        return made

    def atomicrmw(self, operation: int, pointer: Value, value: Value, ordering: int, scope: str = "") -> Instruction:
        made = self.emit(ops.ATOMICRMW, value.type, [pointer, value])
        made.predicate = operation
        made.ordering = ordering
        made.scope = scope
        made.align = value.type.size
        return made

    def cmpxchg(
        self, pointer: Value, expected: Value, new: Value, ordering: int, failure_ordering: int, scope: str = ""
    ) -> Instruction:
        made = self.emit(ops.CMPXCHG, struct_type([new.type, I1]), [pointer, expected, new])
        made.ordering = ordering
        made.failure_ordering = failure_ordering
        made.scope = scope
        made.align = new.type.size
        return made

    def fence(self, ordering: int, scope: str = "") -> Instruction:
        made = self.emit(ops.FENCE, VOID, [])
        made.ordering = ordering
        made.scope = scope
        return made

    def extract_element(self, vector: Value, index: int) -> Instruction:
        return self.emit(ops.EXTRACTELEMENT, vector.type.element, [vector, int_constant(I32, index)])

    def insert_element(self, vector: Value, element: Value, index: int) -> Instruction:
        return self.emit(ops.INSERTELEMENT, vector.type, [vector, element, int_constant(I32, index)])

    def shuffle(self, first: Value, second: Value, mask: list[int]) -> Instruction:
        made = self.emit(ops.SHUFFLEVECTOR, vector_type(first.type.element, len(mask)), [first, second])
        made.indices = mask
        return made

    def extract_value(self, whole: Value, indices: list[int]) -> Instruction:
        made = self.emit(ops.EXTRACTVALUE, member_type(whole.type, indices), [whole])
        made.indices = indices
        return made

    def insert_value(self, whole: Value, member: Value, indices: list[int]) -> Instruction:
        made = self.emit(ops.INSERTVALUE, whole.type, [whole, member])
        made.indices = indices
        return made

    def call(self, callee: Function, arguments: list[Value]) -> Instruction:
        made = self.emit(ops.CALL, callee.value_type.element, [*arguments, callee])
        made.source_type = callee.value_type
        site = CallSite()
        site.convention = callee.convention
        site.argument_attributes = [NO_ATTRIBUTES] * len(arguments)
        made.call = site
        return made

    def phi(self, type: Type, values: list[Value], blocks: list[Block]) -> Instruction:
        """The phi keeps both lists, so more entries may be appended to its `operands` and `targets`."""
        made = self.emit(ops.PHI, type, values)
        made.targets = blocks
        return made

    def br(self, target: Block) -> Instruction:
        made = self.emit(ops.BR, VOID, [])
        made.targets = [target]
        return made

    def cond_br(self, condition: Value, if_true: Block, if_false: Block) -> Instruction:
        made = self.emit(ops.BR, VOID, [condition])
        made.targets = [if_true, if_false]
        return made

    def ret(self, value: Value | None = None) -> Instruction:
        return self.emit(ops.RET, VOID, [] if value is None else [value])
