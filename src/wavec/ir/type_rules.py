"""The types that each instruction takes and gives. Each rule returns what is wrong, or ""."""

from __future__ import annotations

from wavec.errors import SourceError
from wavec.ir import keywords, ops, types
from wavec.ir.builder import gep_type, member_type, with_element
from wavec.ir.spelling import type_text
from wavec.ir.types import FLOAT, I1, INTEGER, POINTER, VECTOR, VOID, Type, same_type
from wavec.ir.values import Constant, Instruction, Value


def fault(instruction: Instruction, problem: str) -> SourceError:
    opcode = keywords.OPCODES.get(instruction.op) or keywords.OTHER_OPCODES[instruction.predicate]
    return SourceError(f"'{opcode}' {problem}", instruction.position)


def check_types(instruction: Instruction) -> None:
    problem = _problem(instruction)
    if problem:
        operands = ", ".join([type_text(operand.type) for operand in instruction.operands[:4]])
        result = "" if instruction.type is types.VOID else f" and gives {type_text(instruction.type)}"
        raise fault(instruction, f"{problem}; here it takes ({operands}){result}" if operands else problem)


def _problem(instruction: Instruction) -> str:
    op = instruction.op
    operands = instruction.operands
    type = instruction.type
    if ops.ADD <= op <= ops.FREM:
        if len(operands) != 2 or operands[0].type is not type or operands[1].type is not type:
            return "takes two operands of its own type"
        if op >= ops.FADD:
            return "" if _scalar_kind(type) == FLOAT else "takes floats"
        return "" if _scalar_kind(type) == INTEGER else "takes integers"
    count = _operand_count(op)
    if count >= 0 and len(operands) != count:
        return f"takes {count} operands"
    if op <= ops.OTHER_TERMINATOR:
        return _terminator_problem(instruction)
    if op <= ops.ADDRSPACECAST:
        return "" if _is_valid_cast(op, operands[0].type, type) else "cannot convert between these types"
    if op <= ops.PHI:
        return _computation_problem(instruction)
    return _call_problem(instruction) if op == ops.CALL else _memory_problem(instruction)


def _scalar_kind(type: Type) -> int:
    return type.element.kind if type.kind == VECTOR else type.kind


def _operand_count(op: int) -> int:
    """-1 where it varies."""
    if ops.TRUNC <= op <= ops.FREEZE or op == ops.LOAD or op == ops.EXTRACTVALUE or op == ops.VA_ARG:
        return 1
    if op in (ops.ICMP, ops.FCMP, ops.STORE, ops.EXTRACTELEMENT, ops.SHUFFLEVECTOR, ops.INSERTVALUE, ops.ATOMICRMW):
        return 2
    if op == ops.SELECT or op == ops.INSERTELEMENT or op == ops.CMPXCHG:
        return 3
    return 0 if op == ops.FENCE or op == ops.UNREACHABLE else -1


def _same_shape(a: Type, b: Type) -> bool:
    return (a.kind == VECTOR) == (b.kind == VECTOR) and a.count == b.count


def _is_valid_cast(op: int, source: Type, result: Type) -> bool:
    source_kind = _scalar_kind(source)
    result_kind = _scalar_kind(result)
    if op == ops.BITCAST:
        if source_kind == POINTER or result_kind == POINTER:
            return source_kind == result_kind and source.element is result.element and source.count == result.count
        return source.bits == result.bits and source.bits > 0
    if not _same_shape(source, result):
        return False
    if op <= ops.FPEXT:
        kind = INTEGER if op <= ops.SEXT else FLOAT
        narrows = op == ops.TRUNC or op == ops.FPTRUNC
        in_order = source.bits > result.bits if narrows else source.bits < result.bits
        return source_kind == kind and result_kind == kind and in_order
    if op <= ops.FPTOSI:
        return source_kind == FLOAT and result_kind == INTEGER
    if op <= ops.SITOFP:
        return source_kind == INTEGER and result_kind == FLOAT
    if op <= ops.PTRTOADDR:
        return source_kind == POINTER and result_kind == INTEGER
    if op == ops.INTTOPTR:
        return source_kind == INTEGER and result_kind == POINTER
    return source_kind == POINTER and result_kind == POINTER and source.element is not result.element


def _terminator_problem(instruction: Instruction) -> str:
    operands = instruction.operands
    if instruction.op == ops.BR:
        if len(operands) > 1 or len(instruction.targets) != len(operands) + 1:
            return "takes one label, or a condition and two labels"
        return "takes a condition of type i1" if operands and operands[0].type is not I1 else ""
    if instruction.op != ops.SWITCH:
        return ""
    if not operands or operands[0].type.kind != INTEGER or len(instruction.targets) != len(operands):
        return "takes an integer, a default label and a label for each case"
    seen: set[int] = set()
    for case in operands[1:]:
        if case.op != ops.CONST_INT or case.type is not operands[0].type or not isinstance(case, Constant):
            return "takes cases that are integer constants of its value's type"
        if case.bits in seen:
            return f"has the case {case.signed()} twice"
        seen.add(case.bits)
    return ""


def _computation_problem(instruction: Instruction) -> str:
    op = instruction.op
    operands = instruction.operands
    type = instruction.type
    if op == ops.PHI:
        for operand in operands:
            if not same_type(operand.type, type):
                return "takes operands of its own type"
        return ""
    if op == ops.GETELEMENTPTR:
        return _gep_problem(instruction)
    first = operands[0].type
    if op == ops.ICMP or op == ops.FCMP:
        kind = _scalar_kind(first)
        if operands[1].type is not first or type is not with_element(first, I1):
            return "takes two operands of one type, and gives i1 for each element"
        if op == ops.FCMP:
            return "" if kind == FLOAT and instruction.predicate <= ops.FCMP_TRUE else "compares floats"
        is_integer = kind == INTEGER or kind == POINTER
        return "" if is_integer and instruction.predicate >= ops.EQ else "compares integers or pointers"
    if op == ops.SELECT:
        if first is not I1 and first is not with_element(type, I1):
            return "takes a condition of type i1, or one i1 for each element"
        return (
            "" if same_type(operands[1].type, type) and same_type(operands[2].type, type) else "takes two like values"
        )
    if op == ops.FNEG or op == ops.FREEZE:
        if not same_type(first, type):
            return "takes an operand of its own type"
        return "takes floats" if op == ops.FNEG and _scalar_kind(type) != FLOAT else ""
    if op == ops.EXTRACTVALUE or op == ops.INSERTVALUE:
        member = type if op == ops.EXTRACTVALUE else operands[1].type
        if not instruction.indices or not same_type(member_type(first, instruction.indices), member):
            return "has indices that name no member of this type"
        return "" if op == ops.EXTRACTVALUE or same_type(first, type) else "gives its aggregate's type"
    return _vector_problem(instruction, first)


def _vector_problem(instruction: Instruction, vector: Type) -> str:
    operands = instruction.operands
    type = instruction.type
    if vector.kind != VECTOR:
        return "takes a vector"
    if instruction.op == ops.SHUFFLEVECTOR:
        for index in instruction.indices:
            if not -1 <= index < 2 * vector.count:
                return f"has the index {index}, which is past the end of its vectors"
        fits = type.kind == VECTOR and type.element is vector.element and type.count == len(instruction.indices)
        return "" if fits and operands[1].type is vector else "takes two vectors of one type"
    if operands[-1].type.kind != INTEGER:
        return "takes an integer index"
    if instruction.op == ops.EXTRACTELEMENT:
        return "" if type is vector.element else "gives its vector's element type"
    return "" if type is vector and operands[1].type is vector.element else "takes an element of its vector's type"


def _gep_problem(instruction: Instruction) -> str:
    operands = instruction.operands
    result = instruction.type
    if not operands or _scalar_kind(operands[0].type) != POINTER or result is not gep_type(operands):
        return "takes a pointer, and gives one in the same address space"
    current = instruction.source_type
    if not current.sized:
        return "needs a type of known size"
    for place in range(1, len(operands)):
        index = operands[place]
        if _scalar_kind(index.type) != INTEGER or (index.type.kind == VECTOR and index.type.count != result.count):
            return "takes integer indices, with all vectors of one length"
        if place == 1:
            continue
        if current.kind == types.STRUCT:
            field = _uniform_integer(index)
            if not 0 <= field < len(current.fields):
                return "needs a constant index that names a field of the struct"
            current = current.fields[field]
        elif current.kind == types.ARRAY or current.kind == VECTOR:
            current = current.element
        else:
            return "has more indices than its type has levels"
    return ""


def _uniform_integer(value: Value) -> int:
    """The value of an integer constant, or of every element of a vector constant; else -1."""
    if not isinstance(value, Constant):
        return -1
    if value.elements:
        numbers = {_uniform_integer(element) for element in value.elements}
        return numbers.pop() if len(numbers) == 1 else -1
    return value.bits if value.op <= ops.CONST_ZERO else -1


def _call_problem(instruction: Instruction) -> str:
    site = instruction.call
    operands = instruction.operands
    signature = instruction.source_type
    if site is None or not operands or operands[-1].type.kind != POINTER or signature.kind != types.FUNCTION:
        return "needs a callee and a function type"
    count = len(operands) - 1
    for bundle in site.bundles:
        count -= bundle[1]
    parameters = signature.fields
    if count < len(parameters) or (count > len(parameters) and not signature.vararg):
        return f"passes {count} arguments where its function type has {len(parameters)}"
    for index, parameter in enumerate(parameters):
        if not same_type(operands[index].type, parameter):
            return f"passes another type as argument {index + 1} than its function type has"
    if len(site.argument_attributes) != count:
        return "needs one attribute set for each argument"
    if site.convention == "amdgpu_kernel":
        return "cannot enter a kernel; move the shared code into a function"
    return "" if same_type(instruction.type, signature.element) else "gives another type than its function type"


def _memory_problem(instruction: Instruction) -> str:
    op = instruction.op
    operands = instruction.operands
    if op == ops.OTHER_INSTRUCTION or op == ops.VA_ARG:
        return ""
    if op == ops.FENCE:
        return "" if instruction.ordering >= ops.ACQUIRE else "must be acquire, release, acq_rel or seq_cst"
    if instruction.align <= 0:
        return "needs an alignment"
    if op == ops.ALLOCA:
        if not instruction.source_type.sized or len(operands) > 1 or (operands and operands[0].type.kind != INTEGER):
            return "takes a type of known size and an integer count"
        is_stack = instruction.type is types.PTR or instruction.type.addrspace == types.PRIVATE_SPACE
        return "" if is_stack else "must be in addrspace(5)"
    if operands[1 if op == ops.STORE else 0].type.kind != POINTER:
        return "takes a pointer as its address"
    data = instruction.type if op == ops.LOAD else operands[0 if op == ops.STORE else 1].type
    if not data.sized:
        return "needs a type of known size"
    if op == ops.STORE and instruction.type is not VOID:
        return "gives no value"
    return _atomic_problem(instruction, data) if instruction.ordering or op > ops.STORE else ""


def _atomic_problem(instruction: Instruction, data: Type) -> str:
    op = instruction.op
    ordering = instruction.ordering
    if data.bits < 8 or data.bits & (data.bits - 1):
        return "is atomic, so it needs a number or pointer whose size is a power of two bytes"
    if op == ops.LOAD or op == ops.STORE:
        forbidden = ops.RELEASE if op == ops.LOAD else ops.ACQUIRE
        return "cannot have this ordering" if ordering == forbidden or ordering == ops.ACQ_REL else ""
    if ordering < ops.MONOTONIC:
        return "must be at least monotonic"
    if op == ops.CMPXCHG:
        if instruction.failure_ordering not in (ops.MONOTONIC, ops.ACQUIRE, ops.SEQ_CST):
            return "must be monotonic, acquire or seq_cst on failure"
        fits = instruction.operands[2].type is data and (data.kind == INTEGER or data.kind == POINTER)
        return "" if fits else "takes two integers or pointers of one type"
    if instruction.type is not data:
        return "gives its operand's type"
    if ops.RMW_FADD <= instruction.predicate <= ops.RMW_FMINIMUM:
        return "" if _scalar_kind(data) == FLOAT else "takes floats for this operation"
    is_scalar_exchange = instruction.predicate == ops.RMW_XCHG and data.kind != VECTOR
    return "" if data.kind == INTEGER or is_scalar_exchange else "takes an integer for this operation"
