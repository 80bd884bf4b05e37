"""The constraints of inline assembly. Its text is not read until registers have been assigned."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyNode, Operand, Statement
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import Node
from wavec.codegen.graph.pairs import constant_value, is_constant
from wavec.codegen.lower import layout
from wavec.codegen.lower.lanes import lane_bit
from wavec.codegen.lower.memory import ballot
from wavec.codegen.lower.state import Lowering
from wavec.errors import Error, SourceError
from wavec.ir import types
from wavec.ir.types import I1, Type
from wavec.ir.values import InlineAsm, Instruction
from wavec.isa import instruction as i
from wavec.isa.instruction import AGPR0, NONE, VGPR0

_CONSTANT_LETTERS: Final = "inIJABCEFX"
_WIDEST: Final = 32  # dwords in one operand
_SOME_AGPR: Final = -2  # as `Operand.named`, until all operands are known


def inline_assembly(g: Lowering, call: Instruction, assembly: InlineAsm) -> list[Node]:
    statement = Statement(assembly.text)
    results = call.type.fields if call.type.kind == types.STRUCT else [] if call.type is types.VOID else [call.type]
    constraints = [constraint for constraint in assembly.constraints.split(",") if constraint]
    outputs = [constraint for constraint in constraints if constraint[0] == "="]
    inputs = [constraint for constraint in constraints if constraint[0] not in "=~"]
    if any("*" in constraint for constraint in outputs + inputs):
        raise SourceError("inline assembly cannot take operands in memory; pass the address in a register")
    if len(outputs) != len(results) or len(inputs) >= len(call.operands):
        raise SourceError("the constraints of this inline assembly do not match its operands and results")
    for constraint, type in zip(outputs, results):
        operand = _in_register(g, constraint, type, "v" not in constraint)
        operand.is_early = "&" in constraint
        statement.operands.append(operand)
        statement.outputs.append(operand)
    args: list[Node] = []
    for constraint, value in zip(inputs, call.operands):
        args.extend(_add_input(g, statement, constraint, value.type, g.get(value)))
    for constraint in constraints:
        if constraint[0] == "~":
            statement.clobbers.extend(_clobbered(g, constraint[2:-1]))
    _choose_agprs(g, statement)
    _check_overlaps(statement)
    is_named = len(statement.clobbers) > 0 or any(operand.named != NONE for operand in statement.operands)
    statement.is_ordered = is_named or assembly.has_effects()
    node = AssemblyNode(args, g.block, g.count, statement)
    g.place(node)
    parts = g.split(node, sum([operand.size for operand in statement.outputs]))
    words: list[Node] = []
    for operand, type in zip(statement.outputs, results):
        own, parts = parts[: operand.size], parts[operand.size :]
        for part in own:
            part.vector = operand.bank == m.VGPR
        words.extend([lane_bit(g, own)] if _is_mask(operand, type) else layout.unpack(g, type, own))
    return words


def _is_mask(operand: Operand, type: Type) -> bool:
    return type is I1 and operand.bank == m.SGPR and operand.named != i.SCC


def _register(g: Lowering, name: str) -> tuple[int, int]:
    """The first code and the dwords, or NONE if the target has no such register."""
    from wavec.isa.syntax import register

    try:
        found = (i.SCC, 1) if name == "scc" else register(g.isa, name)
    except Error:
        found = None
    return found if found is not None and g.isa.kinds[found[0]] else (NONE, 0)


def _clobbered(g: Lowering, name: str) -> list[int]:
    """Front ends also list "memory" and the flags of other architectures."""
    if name == "memory":
        return []
    code, size = _register(g, name)
    return list(range(code, code + size))


def _in_register(g: Lowering, constraint: str, type: Type, may_be_scalar: bool) -> Operand:
    """Of several letters, a scalar register is taken only if `may_be_scalar`."""
    operand = Operand((type.bits + 31) >> 5)
    if type.kind > types.VECTOR or not 0 < operand.size <= _WIDEST:
        raise SourceError(f"an operand of inline assembly must be a scalar or a vector of at most {_WIDEST} dwords")
    letters, brace, name = constraint.replace("^VA", "v").partition("{")
    named_size = 0
    if brace:
        name = name.partition("}")[0]
        operand.named, named_size = _register(g, name)
        if operand.named == NONE:
            raise SourceError(f"{g.target.name} has no register {name} for inline assembly")
        operand.bank = m.VGPR if VGPR0 <= operand.named < i.FLAT_SCRATCH else m.SGPR
        operand.is_staged = not (operand.named <= i.VCC_HI or VGPR0 <= operand.named < AGPR0)
    elif "v" in letters:
        operand.bank = m.SGPR if "s" in letters and may_be_scalar else m.VGPR
    elif "a" in letters and g.isa.kinds[AGPR0]:
        operand.bank, operand.named, operand.is_staged = m.VGPR, _SOME_AGPR, True
    elif "s" not in letters and "r" not in letters:
        raise SourceError(f"the constraint '{constraint}' cannot be met here on {g.target.name}; use v or s")
    if _is_mask(operand, type):
        operand.size = g.target.wave >> 5
    if brace:
        # One name may stand for the first register of a tuple, and VCC for its low half.
        end = operand.named + operand.size
        limit = g.isa.sgprs if operand.named < i.VCC else (operand.named | 255) + 1
        is_special = operand.bank == m.SGPR and operand.named >= i.VCC
        if end > limit or (operand.size > named_size if is_special else 1 < named_size != operand.size):
            raise SourceError(f"{name} cannot hold an operand of {operand.size} dwords")
    return operand


def _add_input(g: Lowering, statement: Statement, constraint: str, type: Type, words: list[Node]) -> list[Node]:
    """Returns the dwords that go into registers."""
    letters = constraint.partition("{")[0].replace("^VA", "v")
    if type.kind <= types.VECTOR and any(letter in _CONSTANT_LETTERS for letter in letters):
        dwords = layout.pack(g, type, words)
        if is_constant(dwords):
            operand = Operand(0)
            sign = 1 << (type.bits - 1) if type.kind == types.INTEGER and type is not I1 else 0
            operand.constant = (constant_value(dwords) & ((1 << type.bits) - 1) ^ sign) - sign
            statement.operands.append(operand)
            return n.NO_NODES
    if constraint.isdecimal():
        output = {str(index): each for index, each in enumerate(statement.outputs)}.get(constraint)
        if output is None or output.tied is not None or type.kind > types.VECTOR:
            raise SourceError(f"the constraint '{constraint}' must name an output that no other input names")
        operand = Operand(output.size)
        operand.bank, operand.named, operand.is_staged = output.bank, output.named, output.is_staged
        operand.tied, output.tied = output, operand
    else:
        operand = _in_register(g, constraint, type, not any_vector(words))
    statement.operands.append(operand)
    statement.inputs.append(operand)
    dwords = ballot(g, words[0]) if _is_mask(operand, type) else layout.pack(g, type, words)
    return (dwords + [g.undef] * operand.size)[: operand.size]


def _choose_agprs(g: Lowering, statement: Statement) -> None:
    """Above those that are named. Inputs share with the outputs that are written last."""
    start = max([AGPR0] + [code + 1 for code in statement.written_registers() if AGPR0 <= code < i.FLAT_SCRATCH])
    start = _stack_agprs([each for each in statement.outputs if each.is_early or each.tied is not None], start)
    end = max(_stack_agprs(statement.outputs, start), _stack_agprs(statement.inputs, start))
    if end > i.FLAT_SCRATCH:
        raise SourceError(f"this inline assembly needs more AGPRs than {g.target.name} has")


def _stack_agprs(operands: list[Operand], code: int) -> int:
    for operand in operands:
        if operand.named == _SOME_AGPR:
            operand.named = code + (code & 1 if operand.size > 1 else 0)
            code = operand.named + operand.size
            if operand.tied is not None:
                operand.tied.named = operand.named
    return code


def _check_overlaps(statement: Statement) -> None:
    for operands in (statement.inputs, statement.outputs):
        codes = [each.named + index for each in operands if each.named != NONE for index in range(each.size)]
        if len(set(codes)) < len(codes):
            raise SourceError("two operands of this inline assembly name the same register")
