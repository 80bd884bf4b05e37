"""Gives LDS variables their addresses.

A variable that a called function uses has one address in all the kernels that reach it. These come first; each
kernel's own variables follow, and dynamic LDS comes last.
"""

from __future__ import annotations

from wavec.codegen.module.usage import ModuleUsage, set_bits
from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.metadata import metadata_integers
from wavec.ir.types import align_up
from wavec.ir.values import GlobalVariable
from wavec.target.budget import hardware, integers_attribute
from wavec.target.machine import Target


class KernelLds:
    def __init__(self, size: int) -> None:
        self.addresses: dict[GlobalVariable, int] = {}
        self.size = size  # without dynamic LDS, which starts here
        self.dynamic: list[GlobalVariable] = []


class LdsLayout:
    def __init__(self, usage: ModuleUsage, target: Target) -> None:
        self.shared: dict[GlobalVariable, int] = {}  # the addresses that called functions use
        self.kernels: list[KernelLds] = []
        for kernel in usage.kernels:
            stated = integers_attribute(kernel.function, "amdgpu-lds-size", 1, 2)  # left by LLVM's own layout
            self.kernels.append(KernelLds(stated[0] if stated else 0))
        users: dict[GlobalVariable, int] = {}  # the kernels that reach each variable
        in_callee: set[GlobalVariable] = set()
        for function in usage.functions:
            for variable in function.lds:
                users[variable] = users.get(variable, 0) | function.kernels
                if not function.function.is_kernel():
                    in_callee.add(variable)
        if users:
            self._place_all(users, in_callee)
        limit = hardware(target).lds
        for i, layout in enumerate(self.kernels):
            if layout.size > limit:
                function_name = usage.kernels[i].function.name
                message = f"@{function_name} uses {layout.size} bytes of LDS, but {target.name} has {limit}; use less"
                raise SourceError(message, usage.kernels[i].function.position)

    def _place_all(self, users: dict[GlobalVariable, int], in_callee: set[GlobalVariable]) -> None:
        order = [(_rank(variable, variable in in_callee), i) for i, variable in enumerate(users)]
        order.sort()
        variables = list(users)
        dynamic_users = 0  # of dynamic LDS in called functions
        for _, i in order:
            variable = variables[i]
            initializer = variable.initializer
            if initializer is not None and initializer.op != ops.UNDEF and initializer.op != ops.POISON:
                raise SourceError(f"LDS variable @{variable.name} cannot have a value; use poison", variable.position)
            kernels = [self.kernels[place] for place in set_bits(users[variable])]
            if _is_dynamic(variable):
                for kernel in kernels:
                    kernel.dynamic.append(variable)
                if variable in in_callee:
                    dynamic_users |= users[variable]
            elif variable in in_callee:
                self.shared[variable] = _place(variable, kernels)
            else:
                for kernel in kernels:
                    _place(variable, [kernel])
        start = _place_dynamic([self.kernels[place] for place in set_bits(dynamic_users)])
        for variable in variables:
            if variable in in_callee and _is_dynamic(variable):
                self.shared[variable] = start
        for kernel in self.kernels:
            _place_dynamic([kernel])


def _is_dynamic(variable: GlobalVariable) -> bool:
    return variable.value_type.size == 0


def _alignment(variable: GlobalVariable) -> int:
    """Static variables get what the widest access to them could need."""
    size = variable.value_type.size
    useful = 16 if size > 8 else 8 if size > 4 else 4 if size > 2 else size
    return max(variable.align or variable.value_type.align, useful)


def _rank(variable: GlobalVariable, in_callee: bool) -> tuple[bool, bool, int, bool]:
    """Sorts variables with a stated address first, then shared ones, and within those to leave little padding."""
    align = _alignment(variable)
    return (
        not metadata_integers(variable, "absolute_symbol"),
        not in_callee,
        -align,
        variable.value_type.size % align > 0,
    )


def _place(variable: GlobalVariable, kernels: list[KernelLds]) -> int:
    stated = metadata_integers(variable, "absolute_symbol")
    address = stated[0] if stated else align_up(max([0] + [kernel.size for kernel in kernels]), _alignment(variable))
    for kernel in kernels:
        kernel.addresses[variable] = address
        kernel.size = max(kernel.size, address + variable.value_type.size)
    return address


def _place_dynamic(kernels: list[KernelLds]) -> int:
    """Start dynamic LDS at one address in all these kernels."""
    start = 0
    align = 1
    for kernel in kernels:
        start = max(start, kernel.size)
        for variable in kernel.dynamic:
            align = max(align, _alignment(variable))
    start = align_up(start, align)
    for kernel in kernels:
        kernel.size = start
        for variable in kernel.dynamic:
            kernel.addresses[variable] = start
    return start
