"""Checks that IR is well formed, so that later stages may rely on it. It runs on every compile."""

from __future__ import annotations

from wavec.errors import SourceError
from wavec.ir import limits, ops, types
from wavec.ir.cfg import Dominators, predecessors, successor_lists
from wavec.ir.intrinsics import find_intrinsic
from wavec.ir.spelling import name_text, type_text
from wavec.ir.type_rules import check_types, fault
from wavec.ir.types import Type, same_type
from wavec.ir.values import (
    NO_ATTRIBUTES,
    Block,
    Constant,
    ConstantExpression,
    Function,
    GlobalAlias,
    GlobalValue,
    Instruction,
    Module,
    Value,
)


def verify_module(module: Module) -> None:
    """Raises SourceError, with a position but not yet located, at the first fault."""
    names: set[str] = set()
    for variable in module.variables:
        _check_name(variable, names)
        initializer = variable.initializer
        if initializer is not None and not (
            initializer.type.sized and same_type(initializer.type, variable.value_type)
        ):
            raise _global_error(variable, "needs an initializer of its own type, whose size is known")
    acyclic: set[Value] = set()
    for alias in module.aliases:
        _check_name(alias, names)
        _check_alias(alias, acyclic)
    intrinsics: set[Function] = set()
    for function in module.functions:
        _check_name(function, names)
        if function.blocks:
            _FunctionVerifier(function, intrinsics).run()


def check_triple(module: Module) -> None:
    if module.triple and not module.triple.startswith("amdgcn"):
        raise SourceError(f"the module is for '{module.triple}'; wavec takes IR for amdgcn-amd-amdhsa")


def verify_function(function: Function) -> None:
    """Like `verify_module`, for one function. It leaves the function numbered."""
    if function.blocks:
        _FunctionVerifier(function, set()).run()


def _global_error(value: GlobalValue, problem: str) -> SourceError:
    return SourceError(f"@{name_text(value.name)} {problem}", value.position)


def _check_name(value: GlobalValue, names: set[str]) -> None:
    if value.name in names:
        raise _global_error(value, "is defined twice")
    names.add(value.name)


def _check_alias(alias: GlobalAlias, acyclic: set[Value]) -> None:
    path: set[Value] = set()
    value: Value = alias
    while value not in acyclic and value not in path:
        path.add(value)
        if isinstance(value, GlobalAlias):
            value = value.aliasee
        elif isinstance(value, ConstantExpression):
            value = value.instruction.operands[0]
        else:
            acyclic.add(value)
    if value not in acyclic or alias.aliasee.type.kind != types.POINTER:
        raise _global_error(alias, "must stand for the address of a variable or function")
    acyclic.update(path)


def _check_value_type(type: Type, position: int) -> None:
    """For a type that is not a scalar or vector."""
    if type.kind == types.OTHER:
        return
    if not type.sized:
        raise SourceError(f"a value cannot have type {type_text(type)}, whose size is unknown", position)
    limits.check_limit(type.members, limits.MAX_VALUE_MEMBERS, "the number of members in this value", position)
    limits.check_limit(type.size, limits.MAX_VALUE_BYTES, "this value's size in bytes", position)


def _may_be_equal(a: Value, b: Value) -> bool:
    """Equal constants need not be one object, and only numbers are worth comparing."""
    if isinstance(a, Constant) and isinstance(b, Constant):
        return a.bits == b.bits
    return a is b or (a.op == ops.CONST_EXPRESSION and b.op == ops.CONST_EXPRESSION)


class _FunctionVerifier:
    def __init__(self, function: Function, intrinsics: set[Function]) -> None:
        self.function = function
        self.intrinsics = intrinsics  # those whose signature has been checked
        function.number()
        self.values: list[Value] = list(function.arguments)  # by id
        for block in function.blocks:
            self._check_end(block)
            self.values.extend(block.instructions)
        successors = successor_lists(function)
        self.predecessors = predecessors(successors)
        self.dominators = Dominators(successors)
        self.edges = [0] * len(successors)  # from each block, that the phi in hand has yet to name
        self.incoming: list[Value | None] = [None] * len(successors)

    def run(self) -> None:
        function = self.function
        self._check_header()
        if self.predecessors[0]:
            branch = function.blocks[self.predecessors[0][0]].instructions[-1]
            raise fault(branch, "cannot lead to the function's first block; put an entry block before it")
        for block in function.blocks:
            self._check_block(block)

    def _check_header(self) -> None:
        function = self.function
        signature = function.value_type
        if function.intrinsic:
            raise _global_error(function, "cannot be defined: names that start with 'llvm.' are reserved")
        if function.is_kernel() and (signature.element is not types.VOID or signature.vararg):
            raise _global_error(function, "is a kernel, so it must return void and take fixed arguments")
        if len(function.arguments) != len(signature.fields):
            raise _global_error(function, "has other arguments than its type")
        for index, argument in enumerate(function.arguments):
            type = argument.type
            if not same_type(type, signature.fields[index]):
                raise _global_error(function, "has other arguments than its type")
            if type is types.LABEL or type is types.METADATA or type is types.TOKEN:
                raise _global_error(function, f"cannot take an argument of type {type.name}")
            if type.kind > types.VECTOR:
                _check_value_type(type, function.position)
            pointee = argument.attributes.pointee
            if pointee is not None and not (pointee.sized and type.kind == types.POINTER):
                raise _global_error(function, "needs a pointer and a type of known size for byval, byref or sret")

    def _has_block(self, block: Block) -> bool:
        blocks = self.function.blocks
        return 0 <= block.index < len(blocks) and blocks[block.index] is block

    def _check_end(self, block: Block) -> None:
        if not block.instructions or block.instructions[-1].op > ops.OTHER_TERMINATOR:
            raise _global_error(self.function, "has a block that does not end in a branch or return")
        last = block.instructions[-1]
        for target in last.targets:
            if not self._has_block(target):
                raise fault(last, "leads to a block that is not in the function")
        if last.op == ops.RET:
            result = self.function.value_type.element
            if not same_type(last.operands[0].type if last.operands else types.VOID, result):
                raise fault(last, f"must return the function's result type, {type_text(result)}")

    def _check_block(self, block: Block) -> None:
        last = block.instructions[-1]
        past_phis = False
        for instruction in block.instructions:
            op = instruction.op
            check_types(instruction)
            if instruction.type.kind > types.VECTOR:
                _check_value_type(instruction.type, instruction.position)
            if op == ops.PHI:
                if past_phis:
                    raise fault(instruction, "must stand before the other instructions of its block")
                self._check_phi(instruction, block)
                continue
            past_phis = True
            if op <= ops.OTHER_TERMINATOR and instruction is not last:
                raise fault(instruction, "must be the last instruction of its block")
            for operand in instruction.operands:
                self._check_use(operand, instruction, block, instruction.id)
            if op == ops.CALL:
                self._check_call(instruction)

    def _check_use(self, value: Value, user: Instruction, block: Block, before: int) -> None:
        """The value must be there in `block`, ahead of the instruction whose id is `before`."""
        op = value.op
        if op < ops.RET and op != ops.ARGUMENT:
            if value.type.kind > types.VECTOR:
                _check_value_type(value.type, user.position)
            elif isinstance(value, Function) and value.intrinsic and value is not user.operands[-1]:
                raise fault(user, f"takes the address of @{name_text(value.name)}, but intrinsics can only be called")
            return
        number = value.id
        if number < 0 or number >= len(self.values) or self.values[number] is not value:
            raise fault(user, f"uses {_described(value)}, which is not in the function")
        if not isinstance(value, Instruction):
            return
        home = value.block
        if home is block:
            if number < before:
                return
        elif home is not None and self.dominators.dominates(home.index, block.index):
            return
        if self.dominators.is_reachable(block.index):
            raise fault(user, f"uses {_described(value)}, whose definition does not dominate this use")

    def _check_phi(self, phi: Instruction, block: Block) -> None:
        sources = self.predecessors[block.index]
        if len(phi.targets) != len(sources) or len(phi.operands) != len(sources):
            raise fault(phi, f"needs an entry for each of the {len(sources)} edges into its block")
        edges = self.edges
        incoming = self.incoming
        for source in sources:
            edges[source] += 1
            incoming[source] = None
        for index, target in enumerate(phi.targets):
            if not self._has_block(target) or edges[target.index] == 0:
                raise fault(phi, f"entry {index + 1} names a block with no edge, or no further edge, into this one")
            edges[target.index] -= 1
            value = phi.operands[index]
            earlier = incoming[target.index]
            if earlier is not None and not _may_be_equal(earlier, value):
                raise fault(phi, "has two values for one block")
            incoming[target.index] = value
            self._check_use(value, phi, target, len(self.values))

    def _check_call(self, call: Instruction) -> None:
        callee = call.callee()
        if callee is None or not callee.intrinsic:
            return
        if not same_type(call.source_type, callee.value_type):
            raise fault(call, f"must match the type of @{name_text(callee.name)}, {type_text(callee.value_type)}")
        if callee not in self.intrinsics:
            intrinsic = find_intrinsic(callee.name)
            if intrinsic is not None and not intrinsic.can_have(callee.value_type):
                stated = type_text(callee.value_type)
                raise fault(call, f"gives @{intrinsic.name} the type {stated}, which that intrinsic cannot have")
            self.intrinsics.add(callee)
        for argument in callee.arguments:
            is_number = call.operands[argument.index].op <= ops.CONST_FLOAT
            if not is_number and argument.attributes is not NO_ATTRIBUTES and "immarg" in argument.attributes.keywords:
                raise fault(call, f"must pass a number as argument {argument.index + 1} of @{name_text(callee.name)}")


def _described(value: Value) -> str:
    return "%" + name_text(value.name) if value.name else f"a value of type {type_text(value.type)}"
