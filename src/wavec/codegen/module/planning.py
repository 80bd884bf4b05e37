"""Makes each function's `FunctionContext`: its budget, modes, LDS addresses and entry state."""

from __future__ import annotations

from typing import Final

from wavec.analysis.implicit_inputs import infer_inputs
from wavec.codegen.context import FunctionContext, Options
from wavec.codegen.module.interface import kernel_entry
from wavec.codegen.module.lds import LdsLayout
from wavec.codegen.module.usage import ModuleUsage, Usage, set_bits
from wavec.ir.types import align_up
from wavec.ir.values import GlobalValue, Module
from wavec.isa.table import instruction_set
from wavec.target.budget import NAMED_VGPRS, Budget, hardware, integers_attribute
from wavec.target.machine import Target

# The calling convention names registers up to v40 and s33, so code with calls cannot do with much fewer.
_CALL_VGPRS: Final = 48
_CALL_SGPRS: Final = 48


class Plan:
    def __init__(self, module: Module, target: Target, options: Options, version: int) -> None:
        self.usage = ModuleUsage(module)
        self.lds = LdsLayout(self.usage, target)
        self.contexts: dict[Usage, FunctionContext] = {}
        self.budgets: list[Budget] = []  # of the kernels
        self.warnings: list[tuple[GlobalValue, str]] = []
        inputs = infer_inputs(module, target, version)
        isa = instruction_set(target)
        for usage in self.usage.functions:
            context = FunctionContext(usage.function, target, isa, options)
            context.code_object_version = version
            context.inputs = inputs
            _set_modes(context)
            self.contexts[usage] = context
        agprs = [0] * len(self.usage.kernels)
        for usage in self.usage.functions:
            if usage.agprs:
                for place in set_bits(usage.kernels):
                    agprs[place] = max(agprs[place], usage.agprs)
        for place, usage in enumerate(self.usage.kernels):
            self._plan_kernel(usage, place, agprs[place])
        by_callers: dict[int, FunctionContext] = {}
        for usage in self.usage.functions:
            if not usage.function.is_kernel():
                self._plan_callee(usage, by_callers)

    def _budget(self, context: FunctionContext) -> Budget:
        budget = Budget(context.target, context.function, context.lds_size)
        for warning in budget.warnings:
            self.warnings.append((context.function, warning))
        return budget

    def _plan_kernel(self, usage: Usage, place: int, agprs: int) -> None:
        context = self.contexts[usage]
        context.lds_addresses = self.lds.kernels[place].addresses
        context.lds_size = self.lds.kernels[place].size
        budget = self._budget(context)
        self.budgets.append(budget)
        _apply_budget(context, budget, agprs, usage.makes_calls)
        if budget.required_shape:
            shape = budget.required_shape
            context.workgroup_shape = shape
            context.workgroup_size = shape[0] * shape[1] * shape[2]
        entry = kernel_entry(context)
        context.entry = entry
        context.max_sgprs = max(context.max_sgprs, entry.initial_sgprs)

    def _plan_callee(self, usage: Usage, by_callers: dict[int, FunctionContext]) -> None:
        """Its limits are the tightest of its kernels'. Its attributes count only if others may call it as well."""
        context = self.contexts[usage]
        context.lds_addresses = self.lds.shared
        if usage.kernels and usage.kernels not in by_callers:
            merged = FunctionContext(context.function, context.target, context.isa, context.options)
            for place in set_bits(usage.kernels):
                _tighten(merged, self.contexts[self.usage.kernels[place]])
            by_callers[usage.kernels] = merged
        if not (usage.kernels and usage.function.is_local()):
            _apply_budget(context, self._budget(context), usage.agprs, True)
        if usage.kernels:
            _tighten(context, by_callers[usage.kernels])
            context.max_agprs = max(context.max_agprs, usage.agprs)
        elif usage.lds:
            self.warnings.append((usage.function, "uses LDS, which only a kernel of this module can allocate for it"))


def _apply_budget(context: FunctionContext, budget: Budget, agprs: int, has_calls: bool) -> None:
    target = context.target
    total = max(budget.vector_registers, _CALL_VGPRS if has_calls else 0)
    context.max_vgprs = min(total, NAMED_VGPRS)
    if hardware(target).unified:
        stated = integers_attribute(context.function, "amdgpu-agpr-alloc", 1, 2)
        agprs = min(NAMED_VGPRS, align_up(max(agprs, stated[0] if stated else 0), 4))
        context.max_vgprs = min(context.max_vgprs, max(total - agprs, total // 8 * 4))
        context.max_agprs = max(agprs, total - context.max_vgprs)
    elif target.has("mai-insts"):
        context.max_agprs = max(agprs, total)
    context.max_sgprs = max(budget.sgprs, _CALL_SGPRS if has_calls else 0)
    context.max_waves = budget.most_waves
    context.workgroup_size = budget.workgroup_size
    context.workgroup_shape = [budget.workgroup_size] * 3


def _tighten(context: FunctionContext, caller: FunctionContext) -> None:
    """Make `context` fit this caller too. It has no limits yet while `max_waves` is 0."""
    first = context.max_waves == 0
    context.max_vgprs = caller.max_vgprs if first else min(context.max_vgprs, caller.max_vgprs)
    context.max_agprs = caller.max_agprs if first else min(context.max_agprs, caller.max_agprs)
    context.max_sgprs = caller.max_sgprs if first else min(context.max_sgprs, caller.max_sgprs)
    context.max_waves = max(context.max_waves, caller.max_waves)
    context.workgroup_size = caller.workgroup_size if first else max(context.workgroup_size, caller.workgroup_size)
    context.workgroup_shape = [context.workgroup_size] * 3


def _set_modes(context: FunctionContext) -> None:
    strings = context.function.attributes.strings
    general = strings.get("denormal-fp-math", "")
    context.flush_f64_f16_denormals = _flushes(general)
    context.flush_f32_denormals = _flushes(strings.get("denormal-fp-math-f32", general))
    context.ieee_mode = context.target.generation >= 12 or strings.get("amdgpu-ieee", "") != "false"


def _flushes(mode: str) -> bool:
    """A mode that flushes only inputs or only results is compiled as one that keeps denormals."""
    return mode == "preserve-sign" or mode == "preserve-sign,preserve-sign"
