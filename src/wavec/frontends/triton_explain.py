"""Explains a Triton kernel. Triton builds it again for advice that the IR alone cannot test."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import triton
from triton.compiler import ASTSource, CompiledKernel
from triton.errors import TritonError

from wavec.errors import Error
from wavec.frontends.triton_launch import MAX_THREADS, Launch, compiling_for
from wavec.report.run import Report, explain_subjects
from wavec.report.sources import Sources
from wavec.report.subject import Subject, Variant
from wavec.target.processors import find_target


def explain(kernel: Any, *, advise: bool = True, sweep: bool = False) -> Report:
    """As `wavec.explain`, for what a launch, `warmup`, `triton.compile` or `emulate(...)[grid](...)` returns."""
    if isinstance(kernel, Launch):
        kernel = kernel.kernel
    if not isinstance(kernel, CompiledKernel) or kernel.metadata.target.backend != "hip" or "llir" not in kernel.asm:
        raise Error("explain takes a kernel compiled for an AMD GPU, with its IR; pass what kernel[grid](...) returns")
    metadata = kernel.metadata
    changes = []
    if isinstance(kernel.src, ASTSource):
        warps = (2 * metadata.num_warps, 4 * metadata.num_warps)
        changes += [{"num_warps": count} for count in warps if count * metadata.warp_size <= MAX_THREADS]
        changes += [{"num_stages": 1}] * (metadata.num_stages > 1)
    variants = [Variant(f"Launch with {_spelled(change)}", partial(_rebuilt, kernel, change)) for change in changes]
    subject = replace(_subject(kernel), variants=tuple(variants), front_end="Triton")
    return explain_subjects([subject], Sources(subject.filename, ()), None, advise, sweep)


def _spelled(change: dict[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in change.items())


def _subject(kernel: Any) -> Subject:
    metadata = kernel.metadata
    return Subject(
        kernel.asm["llir"].encode(),
        f"{kernel.name}.llir",
        metadata.arch,
        metadata.warp_size,
        fp_contract=metadata.enable_fp_fusion,
        dynamic_lds=metadata.shared,
    )


def _rebuilt(kernel: Any, change: dict[str, int]) -> Subject:
    metadata = kernel.metadata
    # The metadata holds the options as JSON gave them back, but they must be hashable.
    options = {name: _frozen(value) for name, value in metadata._asdict().items() if name != "extern_libs"}
    options["extern_libs"] = dict(metadata.extern_libs)
    try:
        with compiling_for(find_target(metadata.arch)), warnings.catch_warnings(action="ignore"):
            return _subject(triton.compile(kernel.src, metadata.target, options | change))
    except (TritonError, RuntimeError) as error:
        raise Error(f"Triton refuses it ({str(error).strip().splitlines()[-1]})") from error


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
