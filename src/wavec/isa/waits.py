"""The immediates of the wait instructions.

Before gfx12, s_waitcnt packs three counters. From gfx12 on each counter has an instruction of its own, and
`vm` and `lgkm` stand for the load and LDS counters, which s_wait_loadcnt_dscnt packs.
"""

from __future__ import annotations

from typing import Final

EXP_MAXIMUM: Final = 7
STORE_MAXIMUM: Final = 63  # vscnt from gfx10 on, then storecnt
KM_MAXIMUM: Final = 31  # scalar loads and messages, from gfx12 on


def vm_maximum(generation: int) -> int:
    return 63 if generation >= 9 else 15


def lgkm_maximum(generation: int) -> int:
    return 63 if generation >= 10 else 15


def pack_waitcnt(generation: int, vm: int, exp: int, lgkm: int) -> int:
    """A count at its maximum, or above it, does not wait."""
    vm = min(vm, vm_maximum(generation))
    exp = min(exp, EXP_MAXIMUM)
    lgkm = min(lgkm, lgkm_maximum(generation))
    if generation >= 11:
        return exp | lgkm << 4 | vm << 10
    return vm & 15 | exp << 4 | lgkm << 8 | vm >> 4 << 14


def unpack_waitcnt(generation: int, immediate: int) -> tuple[int, int, int]:
    """The vm, exp and lgkm counts."""
    if generation >= 11:
        return immediate >> 10 & 63, immediate & 7, immediate >> 4 & 63
    vm = (immediate & 15 | immediate >> 10 & 48) & vm_maximum(generation)
    return vm, immediate >> 4 & 7, immediate >> 8 & lgkm_maximum(generation)


def pack_with_dscnt(count: int, ds: int) -> int:
    """For s_wait_loadcnt_dscnt and s_wait_storecnt_dscnt."""
    return min(count, 63) << 8 | min(ds, 63)


def unpack_with_dscnt(immediate: int) -> tuple[int, int]:
    return immediate >> 8 & 63, immediate & 63
