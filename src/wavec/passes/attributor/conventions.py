"""What a function's calling convention and linkage let the attributor assume."""

from __future__ import annotations

from typing import Final

from wavec.ir.values import Function

# Stages whose work-group is one wave unless they say otherwise.
ONE_WAVE_SHADERS: Final = ("amdgpu_vs", "amdgpu_ls", "amdgpu_hs", "amdgpu_es", "amdgpu_gs", "amdgpu_ps")


def is_entry(function: Function) -> bool:
    """Whether the hardware starts the function, and no code calls it."""
    return function.is_kernel() or function.convention == "amdgpu_cs" or function.convention in ONE_WAVE_SHADERS


def is_graphics(function: Function) -> bool:
    return function.convention.startswith("amdgpu_") and not function.is_kernel()


def is_left_alone(function: Function) -> bool:
    keywords = function.attributes.keywords
    return bool(function.intrinsic) or "optnone" in keywords or "naked" in keywords


def has_final_body(function: Function) -> bool:
    """Whether this body is the one that runs: the linker may replace a weak one."""
    if not function.blocks or is_left_alone(function):
        return False
    is_exact = function.is_local() or function.linkage == "external"
    return function.is_kernel() or (is_exact and "nobuiltin" not in function.attributes.keywords)
