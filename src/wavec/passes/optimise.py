"""The middle end, for input that no optimiser has seen."""

from __future__ import annotations

from typing import Final

from wavec.ir.values import Function, Module
from wavec.passes import scan
from wavec.passes.fold import fold_constants
from wavec.passes.normalise_cfg import normalise_cfg
from wavec.passes.promote_allocas import promote_allocas
from wavec.passes.redundant_loads import remove_redundant_loads
from wavec.passes.rotate_loops import rotate_loops
from wavec.passes.split_indices import split_indices
from wavec.passes.unroll import unroll_loops

_DEEPEST_UNROLLED_NEST: Final = 4


def optimise(function: Function, module: Module) -> None:
    """Takes and leaves the form of `normalise_cfg`."""
    _tidy(function)
    if rotate_loops(function):
        _tidy(function)
    for _ in range(_DEEPEST_UNROLLED_NEST):
        if not unroll_loops(function, False):
            break
        _tidy(function)
    if scan.scan(function) & scan.HAS_ALLOCAS and promote_allocas(function):
        _tidy(function)
    remove_redundant_loads(function)
    if unroll_loops(function, True):
        normalise_cfg(function)
    _tidy(function)
    split_indices(function, module)
    _tidy(function)


def _tidy(function: Function) -> None:
    fold_constants(function)
    normalise_cfg(function, True)
