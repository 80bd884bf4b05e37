"""What is explained: IR with its settings, which can be compiled again with a change."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wavec.codegen.context import Options
from wavec.codegen.module.driver import CompiledFunction, CompiledModule
from wavec.compiler import Request, Source
from wavec.ir.values import Module
from wavec.report.facts import Usage
from wavec.report.occupancy import Footprint


@dataclass(frozen=True)
class Variant:
    """The same kernel as its front end builds it with other options."""

    change: str
    make: Callable[[], Subject]


@dataclass(frozen=True)
class Subject:
    ir: bytes
    filename: str
    target: str | None
    wave: int | None = None
    features: str = ""
    opt_level: int = 3
    fp_contract: bool = False
    atomic_strategy: str = "auto"
    dynamic_lds: int = 0
    front_end: str = ""  # if there is one, it decides the work-group size
    variants: tuple[Variant, ...] = ()
    notes: tuple[str, ...] = ()

    def read(self) -> Module:
        with Source(self.ir, self.filename) as source:
            return source.read()

    def compile(self, prepare: Callable[[Module, Options], None]) -> Build:
        settings = self.opt_level, self.fp_contract, False, self.atomic_strategy
        request = Request(self.ir, self.filename, self.target, self.wave, self.features, *settings)
        with request.source:
            return Build(request.build(prepare), self.dynamic_lds)


class Build:
    def __init__(self, module: CompiledModule, dynamic_lds: int) -> None:
        self.module = module
        self.functions = {function.machine.context.function.name: function for function in module.functions}
        entries = module.metadata["amdhsa.kernels"]
        assert isinstance(entries, list)
        kernels = [(name, f.resources, f.descriptor) for name, f in self.functions.items() if f.resources]
        self.budgets = {name: resources.budget for name, resources, _ in kernels}
        self.footprints = {
            name: Footprint(module.target, entry, descriptor, resources.budget.least_workgroup_size, dynamic_lds)
            for (name, resources, descriptor), entry in zip(kernels, entries, strict=True)
            if descriptor
        }

    def usage(self, kernel: str, callees: Iterable[str]) -> Usage:
        called = [self.functions[name] for name in callees if name in self.functions]
        code = [inst for f in (self.functions[kernel], *called) for block in f.machine.blocks for inst in block.insts]
        return self.footprints[kernel].usage(code, sum(map(spill_count, called)))


def spill_count(function: CompiledFunction) -> int:
    return function.machine.vgpr_spills + function.machine.sgpr_spills
