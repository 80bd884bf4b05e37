"""Replaces the last two stages of Triton's AMD pipeline."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from triton import knobs

from wavec.compiler import compile
from wavec.errors import Error
from wavec.frontends.packages import build_id

Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]


class Assembly(str):
    """The result of the `amdgcn` stage. It brings the code object along, so nothing needs to assemble it."""

    hsaco: bytes


class StageHook:
    """Triton's `add_stages_inspection_hook`. The hook that it displaced runs after it, on wavec's stages."""

    def __init__(self, displaced: Callable[..., Any] | None) -> None:
        self.displaced = displaced

    def __call__(
        self,
        backend: Any = None,
        stages: dict[str, Stage] | None = None,
        options: Any = None,
        language: Any = None,
        capability: Any = None,
    ) -> tuple[str, str] | None:
        if stages is None:
            key = build_id() + ("".join(self.displaced()) if self.displaced else "")
            return key, hashlib.sha256(key.encode()).hexdigest()
        if "amdgcn" in stages:
            stages["amdgcn"] = partial(self._compile, options)
            stages["hsaco"] = partial(_code_object, stages["hsaco"])
        if self.displaced:
            self.displaced(backend, stages, options, language, capability)
        return None

    def _compile(self, options: Any, ir: str, metadata: Metadata) -> Assembly:
        code = compile(
            ir,
            options.arch,
            wave=options.warp_size,
            features="+xnack" if knobs.compilation.enable_asan else "",
            opt_level=0 if knobs.getenv_bool("DISABLE_LLVM_OPT", False) else 3,
            fp_contract=options.enable_fp_fusion,
            filename="<llir>",
        )
        if len(code.kernels) != 1:
            raise Error(f"Triton launches one kernel per module, but this IR defines {len(code.kernels)}")
        (metadata["name"],) = code.kernels
        for warning in code.warnings:
            warnings.warn(warning, stacklevel=1)
        if knobs.amd.dump_amdgcn:
            print(code.asm)
        is_read = self.displaced or knobs.compilation.dump_ir or not knobs.compilation.store_binary_only
        assembly = Assembly(code.asm if is_read else "")
        assembly.hsaco = code.hsaco
        return assembly


def _code_object(assemble: Stage, assembly: str, metadata: Metadata) -> Any:
    """Text that the user put in the place of ours, as with TRITON_KERNEL_OVERRIDE, goes to Triton's assembler."""
    return assembly.hsaco if isinstance(assembly, Assembly) else assemble(assembly, metadata)


def is_installed() -> bool:
    return isinstance(knobs.runtime.add_stages_inspection_hook, StageHook)


def install() -> None:
    """From now on, Triton compiles for AMD GPUs with wavec. Its other back ends stay as they are."""
    if not is_installed():
        knobs.runtime.add_stages_inspection_hook = StageHook(knobs.runtime.add_stages_inspection_hook)


def uninstall() -> None:
    """Gives Triton its own back end again."""
    if is_installed():
        knobs.runtime.add_stages_inspection_hook = knobs.runtime.add_stages_inspection_hook.displaced
