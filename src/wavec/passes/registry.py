"""Every IR pass by name, for `wavec-opt` and the compile pipeline."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from wavec.ir.values import Function, Module
from wavec.passes.options import PassOptions

MODULE_PASSES: Final[dict[str, Callable[[Module, PassOptions], None]]] = {}

# These run on each function that has a body.
FUNCTION_PASSES: Final[dict[str, Callable[[Function, Module, PassOptions], None]]] = {}


def pass_names() -> list[str]:
    return sorted([*MODULE_PASSES, *FUNCTION_PASSES])


def run_pass(name: str, module: Module, options: PassOptions) -> None:
    if name in MODULE_PASSES:
        MODULE_PASSES[name](module, options)
        return
    for function in module.functions.copy():
        if function.blocks:
            FUNCTION_PASSES[name](function, module, options)
