"""tinygrad's LLVM IR renderer for AMD, with wavec as its compiler."""

from __future__ import annotations

from typing import Any

from tinygrad import device
from tinygrad.codegen.opt import tc
from tinygrad.helpers import amdgpu_disassemble
from tinygrad.renderer.llvmir import AMDLLVMRenderer, LLVMRenderer, render_wmma_amd
from tinygrad.uop.ops import Ops, PatternMatcher, UPat

from wavec.compiler import compile
from wavec.errors import Error
from wavec.frontends.packages import build_id

# By the start of a processor's name: the rewrites that fit tinygrad's matrix operations to its instructions.
MATRIX_REWRITES = {
    "gfx942": tc.pm_validate_wmma_cdna,
    "gfx950": tc.pm_validate_wmma_cdna,
    "gfx11": tc.pm_validate_wmma_rdna3,
    "gfx120": tc.pm_validate_wmma_rdna4,
}


class CompileError(Error, device.CompileError):
    """Caught by handlers written for either project."""


class WavecCompiler(device.Compiler):
    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_{build_id()}_{arch}")

    def compile(self, src: str) -> bytes:
        try:
            return compile(src, self.arch, features="+cumode", filename="<tinygrad>").hsaco
        except Error as error:
            raise CompileError(str(error)) from None

    def disassemble(self, lib: bytes) -> None:
        amdgpu_disassemble(lib)


class WavecRenderer(AMDLLVMRenderer):
    """Worker processes get it by pickle, which imports this module there; they need no `install`."""

    def __init__(self, target: Any) -> None:
        LLVMRenderer.__init__(self, target)  # the parent's constructor loads libLLVM
        arch = target.arch
        self.compiler = WavecCompiler(arch)
        for family, rewrites in MATRIX_REWRITES.items():
            if arch.startswith(family):
                is_cdna, is_rdna4 = rewrites is tc.pm_validate_wmma_cdna, rewrites is tc.pm_validate_wmma_rdna4
                self.tensor_cores = tc.get_amd(arch)
                self.extra_matcher += rewrites
                self.string_rewrite += _matrix_calls(is_cdna, is_rdna4)


def _matrix_calls(is_cdna: bool, is_rdna4: bool) -> Any:
    return PatternMatcher(
        [(UPat(Ops.WMMA, name="x"), lambda ctx, x, cdna=is_cdna, rdna4=is_rdna4: render_wmma_amd(ctx, x, cdna, rdna4))]
    )
