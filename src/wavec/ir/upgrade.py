"""Rewrites what older and newer LLVM releases write, so that everything after the reader sees LLVM 22's IR."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops, types
from wavec.ir.builder import Builder, int_constant, new_function
from wavec.ir.intrinsics import apply_attributes, canonical_symbol
from wavec.ir.metadata import integer_node
from wavec.ir.types import Type, function_type, same_type
from wavec.ir.values import (
    NO_ATTRIBUTES,
    Constant,
    DebugRecord,
    Function,
    Instruction,
    Metadata,
    MetadataNode,
    MetadataOperand,
    Module,
    Value,
    find_metadata,
)

# Intrinsics that became `atomicrmw`, by `Function.intrinsic`.
_ATOMICS: Final = {
    "amdgcn.atomic.inc": ops.RMW_UINC_WRAP,
    "amdgcn.atomic.dec": ops.RMW_UDEC_WRAP,
    "amdgcn.atomic.cond.sub.u32": ops.RMW_USUB_COND,
    "amdgcn.global.atomic.csub": ops.RMW_USUB_SAT,
    **{
        f"amdgcn.{memory}.{name}": operation
        for memory in ("ds", "global.atomic", "flat.atomic")
        for name, operation in (("fadd", ops.RMW_FADD), ("fmin", ops.RMW_FMIN), ("fmax", ops.RMW_FMAX))
    },
}
_ORDERINGS: Final = {2: ops.MONOTONIC, 4: ops.ACQUIRE, 5: ops.RELEASE, 6: ops.ACQ_REL}
_DEBUG_INTRINSICS: Final = ("dbg.value", "dbg.declare", "dbg.assign", "dbg.label")


def upgrade_module(module: Module) -> None:
    _upgrade_triple(module)
    outdated: list[Function] = []
    for function in module.functions:
        if function.intrinsic and not function.blocks:
            signature = _current_signature(function)
            if (
                signature is not function.value_type
                or canonical_symbol(function.name, signature) != function.name
                or function.intrinsic in _ATOMICS
                or function.intrinsic in _DEBUG_INTRINSICS
            ):
                outdated.append(function)
            else:
                apply_attributes(function)
    if outdated or module.has_flat_allocas:
        _Rewriter(module, outdated).run()


def _upgrade_triple(module: Module) -> None:
    architecture, dash, rest = module.triple.partition("-")
    if architecture.startswith("amdgpu"):
        major, dot, minor = architecture[6:].partition(".")
        module.processor = f"gfx{major}{minor}" if dot and len(minor) == 2 else ""
        module.triple = "amdgcn" + dash + rest


def _current_signature(function: Function) -> Type:
    signature = function.value_type
    name = function.intrinsic
    fields = signature.fields
    if (name == "lifetime.start" or name == "lifetime.end") and len(fields) == 2:
        return function_type(signature.element, fields[1:])
    if name == "amdgcn.make.buffer.rsrc" and len(fields) == 4 and fields[2] is types.I32:
        return function_type(signature.element, [fields[0], fields[1], types.I64, fields[3]])
    if name == "objectsize" and 2 <= len(fields) < 4:
        return function_type(signature.element, fields + [types.I1] * (4 - len(fields)))
    return signature


class _Rewriter:
    def __init__(self, module: Module, outdated: list[Function]) -> None:
        self.module = module
        self.outdated = set(outdated)
        self.successors: dict[Function, Function] = {}
        self.kept: set[Function] = set()  # outdated, but used in a way that cannot be rewritten
        self.private_allocas = module.triple == "" or module.triple.startswith("amdgcn")
        current = {function.name: function for function in module.functions if function not in self.outdated}
        for function in outdated:
            if function.intrinsic in _ATOMICS or function.intrinsic in _DEBUG_INTRINSICS:
                continue
            signature = _current_signature(function)
            symbol = canonical_symbol(function.name, signature)
            successor = current.get(symbol)
            if successor is None:
                successor = current[symbol] = new_function(symbol, signature)
                successor.position = function.position
                apply_attributes(successor)
                module.functions.append(successor)
            if same_type(successor.value_type, signature):
                self.successors[function] = successor

    def run(self) -> None:
        called: set[Function] = set()
        for function in self.module.functions:
            self._rewrite_function(function, called)
        self.module.functions = [
            function
            for function in self.module.functions
            if function in self.kept or not (function in called or function in self.successors)
        ]
        self.module.has_flat_allocas = False

    def _rewrite_function(self, function: Function, called: set[Function]) -> None:
        records: list[DebugRecord] = []
        for block in function.blocks:
            builder = Builder([])
            for instruction in block.instructions:
                builder.position = instruction.position
                first = len(builder.instructions)
                if function.debug_records:
                    records += function.debug_records.pop(instruction, [])
                callee = instruction.callee()
                if callee is not None and callee in self.outdated:
                    called.add(callee)
                    if not self._rewrite_call(instruction, callee, builder, records):
                        self.kept.add(callee)
                        builder.instructions.append(instruction)
                elif instruction.op == ops.ALLOCA and instruction.type is types.PTR and self.private_allocas:
                    _move_to_private(instruction, builder)
                else:
                    builder.instructions.append(instruction)
                if records and len(builder.instructions) > first:
                    function.debug_records[builder.instructions[first]] = records
                    records = []
            block.instructions = builder.instructions
        function.apply_replacements()
        function.number()

    def _rewrite_call(self, call: Instruction, callee: Function, builder: Builder, records: list[DebugRecord]) -> bool:
        site = call.call
        if site is None or site.bundles or not same_type(call.source_type, callee.value_type):
            return False
        if len(call.operands) - 1 != len(callee.arguments):
            return False
        if callee.intrinsic in _ATOMICS:
            return _make_atomicrmw(call, _ATOMICS[callee.intrinsic], builder)
        if callee.intrinsic in _DEBUG_INTRINSICS:
            return _make_debug_record(call, callee.intrinsic, records)
        successor = self.successors.get(callee)
        if successor is None:
            return False
        operands = call.operands
        operands[-1] = successor
        call.source_type = successor.value_type
        if len(successor.arguments) < len(callee.arguments):  # a lifetime marker's size
            del operands[0]
            del site.argument_attributes[0]
        for index, argument in enumerate(successor.arguments):
            if index == len(site.argument_attributes):
                operands.insert(index, int_constant(argument.type, 0))
                site.argument_attributes.append(NO_ATTRIBUTES)
            elif argument.type is types.I64 and operands[index].type is types.I32:
                operands[index] = _widen(operands[index], builder)
        builder.instructions.append(call)
        return True


def _widen(value: Value, builder: Builder) -> Value:
    if value.op == ops.CONST_INT and isinstance(value, Constant):
        return int_constant(types.I64, value.bits)
    return builder.cast(ops.ZEXT, value, types.I64)


def _move_to_private(alloca: Instruction, builder: Builder) -> None:
    """The stack is in the private address space; front ends that leave it out get a flat pointer to it."""
    private = builder.alloca(alloca.source_type, alloca.align)
    private.operands = alloca.operands
    private.name = alloca.name + ".p" if alloca.name else ""
    alloca.op = ops.ADDRSPACECAST
    alloca.operands = [private]
    alloca.source_type = types.VOID
    alloca.align = 0
    builder.instructions.append(alloca)


def _make_debug_record(call: Instruction, name: str, records: list[DebugRecord]) -> bool:
    operands: list[Metadata | None] = []
    for operand in call.operands[:-1]:
        if not isinstance(operand, MetadataOperand):
            return False
        operands.append(operand.metadata)
    location = find_metadata(call.metadata, "dbg")
    if location is not None:
        records.append(DebugRecord(name.replace(".", "_"), [*operands, location]))
    return call.type is types.VOID


def _make_atomicrmw(call: Instruction, operation: int, builder: Builder) -> bool:
    """The arguments are a pointer, a value, and for some an ordering, a scope that never worked, and `volatile`."""
    arguments = call.operands[:-1]
    if len(arguments) < 2 or arguments[0].type.kind != types.POINTER or arguments[1].type is not call.type:
        return False
    pointer = arguments[0]
    value = arguments[1]
    if call.type.kind == types.VECTOR and call.type.element is types.I16:
        value = builder.cast(ops.BITCAST, value, types.vector_type(types.BFLOAT, call.type.count))
    ordering = _ORDERINGS.get(_constant_argument(arguments, 2), ops.SEQ_CST)
    made = builder.atomicrmw(operation, pointer, value, ordering, "agent")
    if _constant_argument(arguments, 4):
        made.flags = ops.VOLATILE
    made.metadata = [attachment for attachment in call.metadata if attachment[0] == "dbg"]
    space = pointer.type.addrspace
    if space == types.FLAT_SPACE:
        made.metadata.append(("noalias.addrspace", integer_node([types.PRIVATE_SPACE, types.PRIVATE_SPACE + 1])))
    if space != types.LDS_SPACE:
        made.metadata.append(("amdgpu.no.fine.grained.memory", MetadataNode()))
        if operation == ops.RMW_FADD and call.type is types.F32:
            made.metadata.append(("amdgpu.ignore.denormal.mode", MetadataNode()))
    call.replacement = made if made.type is call.type else builder.cast(ops.BITCAST, made, call.type)
    return True


def _constant_argument(arguments: list[Value], index: int) -> int:
    """0 if it is absent, -1 if it is not a constant."""
    if index >= len(arguments):
        return 0
    argument = arguments[index]
    return argument.bits if isinstance(argument, Constant) else -1
