"""Compiles a module, from IR to the object file."""

from __future__ import annotations

from wavec.codegen.context import Options
from wavec.codegen.emit import emit_function
from wavec.codegen.machine import MachineFunction
from wavec.codegen.module.kernel_metadata import kernel_metadata, module_metadata
from wavec.codegen.module.output import ObjectBuilder
from wavec.codegen.module.planning import Plan
from wavec.codegen.module.resources import KernelResources, Totals, add_up
from wavec.codegen.module.settings import settle_version
from wavec.codegen.module.usage import Usage
from wavec.codegen.pipeline import compile_function
from wavec.ir.reader import read_module
from wavec.ir.values import GlobalValue, Module
from wavec.ir.verifier import verify_module
from wavec.objfile.descriptor import Descriptor
from wavec.objfile.linker import link
from wavec.objfile.metadata import metadata_note
from wavec.passes.options import PassOptions
from wavec.passes.pipeline import prepare_module
from wavec.target.machine import Target


def read_verified(source: bytes, filename: str) -> Module:
    module = read_module(source, filename)
    verify_module(module)
    return module


class CompiledFunction:
    def __init__(self, machine: MachineFunction, totals: Totals, size: int) -> None:
        self.machine = machine
        self.totals = totals
        self.size = size
        self.resources: KernelResources | None = None  # these two are a kernel's
        self.descriptor: Descriptor | None = None


class CompiledModule:
    def __init__(self, module: Module, target: Target, options: Options) -> None:
        """The module must be verified. It is changed."""
        self.target = target
        self.options = options
        self.target_name = f"{options.triple}--{target.id}"
        self.version = settle_version(module, target, options.code_object_version)
        pass_options = PassOptions(target, options.opt_level, options.atomic_strategy)
        pass_options.remarks = options.remarks
        prepare_module(module, pass_options)
        self.output = ObjectBuilder(module, target, self.version if options.is_hsa() else 0)
        plan = Plan(module, target, options, self.version)
        self.warnings: list[tuple[GlobalValue, str]] = plan.warnings
        machines = {usage: compile_function(context) for usage, context in plan.contexts.items()}
        totals = add_up(plan.usage, machines)
        compiled: dict[Usage, CompiledFunction] = {}
        for usage, machine in machines.items():
            emitted = emit_function(machine)
            self.output.add_function(usage.function, emitted)
            usage.function.release()
            compiled[usage] = CompiledFunction(machine, totals[usage], len(emitted.code))
        self.functions = list(compiled.values())
        kernels: list[object] = []
        for place, usage in enumerate(plan.usage.kernels):
            entry = plan.contexts[usage].entry
            assert entry is not None
            resources = KernelResources(machines[usage], entry, totals[usage], plan.budgets[place])
            self._add_kernel(compiled[usage], resources)
            kernels.append(kernel_metadata(module, resources, len(plan.lds.kernels[place].dynamic) > 0))
        self.output.finish()
        self.metadata = module_metadata(module, self.target_name, self.version, kernels)
        if options.is_hsa():
            self.output.file.note.append(metadata_note(self.metadata))

    def link(self) -> bytes:
        return link(self.output.file)

    def _add_kernel(self, kernel: CompiledFunction, resources: KernelResources) -> None:
        function = kernel.machine.context.function
        descriptor = resources.descriptor(kernel.size)
        kernel.resources = resources
        kernel.descriptor = descriptor
        for warning in resources.warnings():
            self.warnings.append((function, warning))
        if self.options.is_hsa():
            self.output.add_descriptor(function, descriptor.pack(self.target))
        else:
            for word in resources.config(descriptor):
                self.output.file.config.append(word.to_bytes(4, "little"))
