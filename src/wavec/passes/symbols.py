"""Resolves aliases, and removes the functions and variables that nothing outside the module can reach."""

from __future__ import annotations

from wavec.analysis.callgraph import constant_parts
from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.values import (
    Constant,
    ConstantExpression,
    Function,
    GlobalAlias,
    GlobalValue,
    GlobalVariable,
    Module,
    Value,
)


def resolve_aliases(module: Module) -> None:
    """Every use names the aliasee instead. An alias that is visible outside stays in the module."""
    for alias in module.aliases:
        _refuse_cycle(alias)
    for alias in module.aliases:
        alias.aliasee = _without_aliases(alias.aliasee)
    for variable in module.variables:
        if variable.initializer is not None:
            variable.initializer = _without_aliases(variable.initializer)
    for function in module.functions:
        for block in function.blocks:
            for instruction in block.instructions:
                for place, value in enumerate(instruction.operands):
                    if ops.CONST_AGGREGATE <= value.op <= ops.GLOBAL_ALIAS:
                        instruction.operands[place] = _without_aliases(value)
    module.aliases = [alias for alias in module.aliases if not alias.is_local()]


def _refuse_cycle(alias: GlobalAlias) -> None:
    seen: set[Value] = set()
    work = [alias.aliasee]
    while work:
        for part in constant_parts(work.pop()):
            if part is alias:
                raise SourceError(f"the alias @{alias.name} refers to itself; point it at a definition", alias.position)
            if isinstance(part, GlobalAlias) and part not in seen:
                seen.add(part)
                work.append(part.aliasee)


def _aliasee(value: Value) -> Value:
    while isinstance(value, GlobalAlias):
        value = value.aliasee
    return value


def _without_aliases(constant: Value) -> Value:
    work = [_aliasee(constant)]
    while work:
        part = work.pop()
        members: list[Value] = []
        if isinstance(part, ConstantExpression):
            members = part.instruction.operands
        elif isinstance(part, Constant) and part.elements is not None:
            members = part.elements
        for place, member in enumerate(members):
            members[place] = _aliasee(member)
        work.extend(members)
    return _aliasee(constant)


def is_discardable(symbol: GlobalValue) -> bool:
    if isinstance(symbol, Function) and symbol.is_kernel():
        return False
    return symbol.is_local() or symbol.linkage in ("linkonce", "linkonce_odr", "available_externally")


def remove_unused_symbols(module: Module) -> None:
    symbols: list[GlobalValue] = [*module.functions, *module.variables, *module.aliases]
    unused: set[Value] = {symbol for symbol in symbols if is_discardable(symbol)}
    work: list[Value] = [symbol for symbol in symbols if symbol not in unused]
    while work and unused:
        for constant in _constants_in(work.pop()):
            for part in constant_parts(constant):
                if part in unused:
                    unused.remove(part)
                    work.append(part)
    if unused:
        module.functions = [function for function in module.functions if function not in unused]
        module.variables = [variable for variable in module.variables if variable not in unused]
        module.aliases = [alias for alias in module.aliases if alias not in unused]


def _constants_in(symbol: Value) -> list[Value]:
    """Those that can name another symbol."""
    found: list[Value] = []
    if isinstance(symbol, Function):
        for block in symbol.blocks:
            for instruction in block.instructions:
                for value in instruction.operands:
                    if ops.CONST_AGGREGATE <= value.op <= ops.FUNCTION and not (
                        isinstance(value, Function) and value.intrinsic
                    ):
                        found.append(value)
    elif isinstance(symbol, GlobalVariable) and symbol.initializer is not None:
        found.append(symbol.initializer)
    elif isinstance(symbol, GlobalAlias):
        found.append(symbol.aliasee)
    return found
