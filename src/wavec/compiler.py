"""`wavec.compile` and what it returns."""

from __future__ import annotations

import gc

from wavec import TYPE_CHECKING
from wavec.codegen.context import Options
from wavec.codegen.module.driver import CompiledModule, read_verified
from wavec.codegen.module.resources import KernelResources
from wavec.codegen.module.settings import settle_target
from wavec.errors import Error, InternalError, SourceError, line_numbers
from wavec.ir.values import GlobalValue, Module
from wavec.objfile.objects import WEAK
from wavec.target.machine import Target

if TYPE_CHECKING:
    from collections.abc import Callable

ATOMIC_STRATEGIES = ("auto", "dpp", "iterative", "none")


class KernelInfo:
    """What a kernel needs. `lds` is in bytes per work-group, `scratch` in bytes per work-item.

    `spills` counts spilled registers of both kinds, and `occupancy` is the most waves that fit on one SIMD.
    """

    def __init__(self, resources: KernelResources) -> None:
        machine = resources.machine
        self.vgprs = resources.totals.vgprs
        self.agprs = resources.totals.agprs
        self.sgprs = resources.sgprs
        self.lds = machine.context.lds_size
        self.scratch = resources.scratch
        self.spills = machine.vgpr_spills + machine.sgpr_spills
        self.occupancy = resources.allocation.occupancy

    def __repr__(self) -> str:
        return f"KernelInfo({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class Source:
    """An input, and the name that messages give it. Errors raised inside a `with` block on it gain their place.

    The collector rests meanwhile: a compilation makes many objects and frees few.
    """

    def __init__(self, data: bytes, filename: str) -> None:
        self.data = data
        self.filename = filename
        self._paused_collector = False

    def __enter__(self) -> Source:
        self._paused_collector = gc.isenabled()
        if self._paused_collector:
            gc.disable()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._paused_collector:
            gc.enable()
        if isinstance(error, SourceError):
            raise error.locate(self.data, self.filename) from None

    def read(self) -> Module:
        return read_verified(self.data, self.filename)

    def warnings(self, found: list[tuple[GlobalValue, str]]) -> list[str]:
        """Each as one line."""
        found = sorted(found, key=lambda warning: warning[0].position)
        lines = line_numbers(self.data, [value.position for value, _ in found])
        places = [f"{self.filename}:{line}" if line else self.filename for line in lines]
        return [f"{place}: warning: @{value.name}: {message}" for place, (value, message) in zip(places, found)]


def compile_module(module: Module, target: Target, options: Options) -> CompiledModule:
    """With `options.verify`, the static checker has the last word."""
    compiled = CompiledModule(module, target, options)
    if options.verify:
        from wavec.checks.run import check_object_file

        descriptors = {f.machine.context.function.name: f.descriptor for f in compiled.functions if f.descriptor}
        if findings := check_object_file(compiled.output.file, descriptors, compiled.metadata):
            raise InternalError("\n".join(["the finished code fails the static check", *map(str, findings)]))
    return compiled


class Request:
    """The arguments of `compile`, checked."""

    def __init__(
        self,
        ir: str | bytes,
        filename: str,
        target: str | None,
        wave: int | None,
        features: str,
        opt_level: int,
        fp_contract: bool,
        verify: bool,
        atomic_strategy: str,
    ) -> None:
        if not isinstance(ir, (str, bytes, bytearray, memoryview)):
            raise Error(f"the IR must be str or bytes, not {type(ir).__name__}; pass the contents of the file")
        if not (isinstance(target, str | None) and isinstance(features, str) and isinstance(filename, str)):
            raise Error('target, features and filename must be strings, as in target="gfx1100", features="+cumode"')
        if wave is not None and (not isinstance(wave, int) or wave not in (32, 64)):
            raise Error(f"the wave size must be 32 or 64, not {wave!r}")
        if not isinstance(opt_level, int) or not 0 <= opt_level <= 3:
            raise Error(f"opt_level must be 0, 1, 2 or 3, not {opt_level!r}")
        if atomic_strategy not in ATOMIC_STRATEGIES:
            raise Error(f"atomic_strategy must be one of {', '.join(ATOMIC_STRATEGIES)}, not {atomic_strategy!r}")
        self.source = Source(ir.encode(errors="surrogatepass") if isinstance(ir, str) else bytes(ir), filename)
        self.machine = (target, wave, features)
        self.settings = (opt_level, bool(fp_contract), bool(verify), atomic_strategy)

    def build(self, prepare: Callable[[Module, Options], None] | None = None) -> CompiledModule:
        """`prepare` may look at the module and the options first, and change them."""
        options = Options()
        options.opt_level, options.fp_contract, options.verify, options.atomic_strategy = self.settings
        module = self.source.read()
        if prepare:
            prepare(module, options)
        return compile_module(module, settle_target(module, *self.machine), options)


class Code:
    """A compiled module. `hsaco` is the linked code object, `target` its target id and `wave` its wave size."""

    def __init__(self, request: Request) -> None:
        module = request.build()
        self.hsaco = module.link()
        self.target = module.target.id
        self.wave = module.target.wave
        self.kernels = {
            f.machine.context.function.name: KernelInfo(f.resources) for f in module.functions if f.resources
        }
        undefined = [
            (module.output.globals[name], "is used but not defined; the code object loads only if the runtime has it")
            for name, symbol in module.output.file.symbols.items()
            if symbol.section is None and symbol.binding != WEAK
        ]
        self.warnings = request.source.warnings(module.warnings + undefined)
        self._request = request
        self._module: CompiledModule | None = module
        self._asm: str | None = None

    @property
    def asm(self) -> str:
        """Assembly text in LLVM's syntax."""
        from wavec.codegen.module.listing import assembly_text

        if self._asm is None:
            with Source(self._request.source.data, self._request.source.filename):  # its own, as threads may share this
                self._asm = assembly_text(self._module or self._request.build())
        return self._asm

    def __getstate__(self) -> dict[str, object]:
        """A pickle leaves the compiler's objects behind. A copy that is asked for `asm` compiles its source again."""
        return vars(self) | {"_module": None}

    def __repr__(self) -> str:
        return f"<wavec.Code for {self.target}: {len(self.hsaco)} bytes, kernels {list(self.kernels)}>"


def compile(
    ir: str | bytes,
    target: str | None = None,
    *,
    wave: int | None = None,
    features: str = "",
    opt_level: int = 3,
    fp_contract: bool = False,
    verify: bool = False,
    atomic_strategy: str = "auto",
    filename: str = "<input>",
) -> Code:
    """Compile LLVM IR, as text or bitcode, to a linked HSA code object.

    `target` is a processor or a target id such as "gfx90a:xnack-"; without it the IR's "target-cpu" counts.
    `wave` and `features` ("+cumode") come before the IR's "target-features". `fp_contract` allows fusing any
    multiply with an add, and `verify` checks the code after every pass and with `wavec.check`.
    `filename` is used in messages.
    """
    request = Request(ir, filename, target, wave, features, opt_level, fp_contract, verify, atomic_strategy)
    with request.source:
        return Code(request)
