"""Who calls whom. Intrinsics and inline assembly are not calls here."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.values import (
    Constant,
    ConstantExpression,
    Function,
    Instruction,
    MetadataValue,
    Module,
    Value,
    find_metadata,
)


class CallGraph:
    """Every table has an entry for each function of the module, in a repeatable order and without repeats."""

    def __init__(self, module: Module) -> None:
        self.functions = module.functions
        self.callees: dict[Function, list[Function]] = {}  # the known targets of indirect calls too
        self.callers: dict[Function, list[Function]] = {}
        self.call_sites: dict[Function, list[Instruction]] = {}  # the calls that name this function
        self.indirect_calls: dict[Function, list[Instruction]] = {}  # the calls through pointers that it makes
        self.calls_unknown: set[Function] = set()  # makes an indirect call whose targets are not all known
        self.address_taken: set[Function] = set()  # used other than as the callee of a call
        for function in module.functions:
            self.callees[function] = []
            self.callers[function] = []
            self.call_sites[function] = []
            self.indirect_calls[function] = []
        for function in module.functions:
            self._scan(function)
        for variable in module.variables:
            if variable.initializer is not None:
                self._note_addresses(variable.initializer)
        for alias in module.aliases:
            self._note_addresses(alias.aliasee)

    def add_edge(self, caller: Function, callee: Function) -> None:
        """Record a call. Repeats are dropped as long as the edges of one caller are added together."""
        callers = self.callers[callee]
        if not callers or callers[-1] is not caller:
            callers.append(caller)
            self.callees[caller].append(callee)

    def has_unknown_callers(self, function: Function) -> bool:
        return not function.is_local() or function in self.address_taken

    def components(self) -> list[list[Function]]:
        """The strongly connected components, callees before their callers (Tarjan, 1972)."""
        found: list[list[Function]] = []
        lowest: dict[Function, int] = {}
        finished = len(self.functions)
        open_functions: list[Function] = []
        for root in self.functions:
            if root in lowest:
                continue
            lowest[root] = 0
            open_functions.append(root)
            path = [(root, 0, 0)]  # a function, its place among the open ones, and its next callee
            while path:
                function, place, position = path.pop()
                callees = self.callees[function]
                while position < len(callees) and callees[position] in lowest:
                    lowest[function] = min(lowest[function], lowest[callees[position]])
                    position += 1
                if position < len(callees):
                    callee = callees[position]
                    lowest[callee] = len(open_functions)
                    path.append((function, place, position))
                    path.append((callee, len(open_functions), 0))
                    open_functions.append(callee)
                elif lowest[function] == place:
                    found.append(open_functions[place:])
                    del open_functions[place:]
                    for member in found[-1]:
                        lowest[member] = finished
        return found

    def is_recursive(self, component: list[Function]) -> bool:
        return len(component) > 1 or component[0] in self.callees[component[0]]

    def _scan(self, function: Function) -> None:
        for block in function.blocks:
            for instruction in block.instructions:
                operands = instruction.operands
                count = len(operands)
                if instruction.op == ops.CALL and self._note_call(function, instruction):
                    count -= 1
                for i in range(count):
                    if ops.CONST_AGGREGATE <= operands[i].op <= ops.FUNCTION:
                        self._note_addresses(operands[i])

    def _note_call(self, caller: Function, call: Instruction) -> bool:
        """Add the call's edges, and say whether it is a direct one."""
        callee = call.operands[-1]
        if isinstance(callee, Function):
            if not callee.intrinsic:
                self.add_edge(caller, callee)
                self.call_sites[callee].append(call)
            return True
        if callee.op != ops.INLINE_ASM:
            self.indirect_calls[caller].append(call)
            targets = possible_callees(call)
            if targets is None:
                self.calls_unknown.add(caller)
            else:
                for target in targets:
                    self.add_edge(caller, target)
        return False

    def _note_addresses(self, constant: Value) -> None:
        for part in constant_parts(constant):
            if isinstance(part, Function):
                self.address_taken.add(part)


def constant_parts(constant: Value) -> list[Value]:
    """A constant and all that it is built from. Initializers of globals are not entered."""
    parts = [constant]
    position = 0
    while position < len(parts):
        part = parts[position]
        position += 1
        if isinstance(part, ConstantExpression):
            parts.extend(part.instruction.operands)
        elif isinstance(part, Constant) and part.elements is not None:
            parts.extend(part.elements)
    return parts


def listed_callees(call: Instruction) -> list[Function] | None:
    """The targets that a call's `!callees` promises."""
    node = find_metadata(call.metadata, "callees")
    if node is None:
        return None
    values = [operand.value for operand in node.operands if isinstance(operand, MetadataValue)]
    return [value for value in values if isinstance(value, Function)]


def possible_callees(call: Instruction) -> list[Function] | None:
    """The functions that a call can reach through casts, selects and phis; None if that is not all."""
    targets: list[Function] = []
    pending = [call.operands[-1]]
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in seen or value.op == ops.UNDEF or value.op == ops.POISON:
            continue
        seen.add(value)
        if isinstance(value, ConstantExpression):
            value = value.instruction
        if isinstance(value, Function):
            targets.append(value)
        elif isinstance(value, Instruction) and value.op == ops.SELECT:
            pending.extend(value.operands[1:])
        elif isinstance(value, Instruction) and value.op in (ops.PHI, ops.BITCAST, ops.ADDRSPACECAST):
            pending.extend(value.operands)
        else:
            return listed_callees(call)
    return targets or None
