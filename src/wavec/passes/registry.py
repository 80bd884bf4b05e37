"""Every IR pass by name, for `wavec-opt`."""

from __future__ import annotations

from wavec import TYPE_CHECKING
from wavec.ir.values import Function, Module
from wavec.passes.address_spaces import infer_address_spaces
from wavec.passes.atomics.expand import expand_atomics
from wavec.passes.atomics.run import run_atomic_optimizer
from wavec.passes.attributor.run import run_attributor
from wavec.passes.buffer_pointers import lower_buffer_pointers
from wavec.passes.float_remainder import expand_float_remainders
from wavec.passes.fold import fold_constants
from wavec.passes.hints import remove_hints
from wavec.passes.inline import inline_calls
from wavec.passes.live_ranges import shorten_live_ranges
from wavec.passes.memory_intrinsics import lower_memory_intrinsics
from wavec.passes.normalise_cfg import normalise_cfg
from wavec.passes.options import PassOptions
from wavec.passes.pipeline import prepare_module
from wavec.passes.promote_allocas import promote_allocas
from wavec.passes.redundant_loads import remove_redundant_loads
from wavec.passes.rotate_loops import rotate_loops
from wavec.passes.sinking.run import sink_to_uses
from wavec.passes.specialise import specialise
from wavec.passes.split_indices import split_indices
from wavec.passes.stack import copy_byval_arguments, place_allocas
from wavec.passes.switches import lower_switches
from wavec.passes.symbols import remove_unused_symbols, resolve_aliases
from wavec.passes.unroll import unroll_loops
from wavec.passes.wide_integers import expand_wide_integers

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Final


def _lower_byval(module: Module, options: PassOptions) -> None:
    for function in module.functions.copy():
        if function.blocks:
            copy_byval_arguments(function, module)


def _inline(module: Module, options: PassOptions) -> None:
    _lower_byval(module, options)
    inline_calls(module, options.opt_level)


def _lower_buffer_pointers(function: Function, module: Module, options: PassOptions) -> None:
    expand_atomics(function, module, options)
    lower_buffer_pointers(_normalised(function), module, options.target)


def _promote(function: Function, module: Module, options: PassOptions) -> None:
    promote_allocas(_normalised(function))


def _rotate(function: Function, module: Module, options: PassOptions) -> None:
    rotate_loops(_normalised(function))
    normalise_cfg(function)


def _unroll(function: Function, module: Module, options: PassOptions) -> None:
    unroll_loops(_normalised(function), "partial" in options.parameters)
    normalise_cfg(function)


def _normalised(function: Function) -> Function:
    normalise_cfg(function)
    return function


MODULE_PASSES: Final[dict[str, Callable[[Module, PassOptions], None]]] = {
    "prepare": prepare_module,
    "resolve-aliases": lambda module, _: resolve_aliases(module),
    "globaldce": lambda module, _: remove_unused_symbols(module),
    "lower-byval": _lower_byval,
    "inline": _inline,
    "amdgpu-attributor": run_attributor,
}

# These run on each function that has a body.
FUNCTION_PASSES: Final[dict[str, Callable[[Function, Module, PassOptions], None]]] = {
    "specialise": lambda function, _, options: specialise(function, options.target.wave),
    "remove-hints": lambda function, _, __: remove_hints(function),
    "lower-memory-intrinsics": lambda function, module, _: lower_memory_intrinsics(function, module),
    "expand-wide-integers": lambda function, module, _: expand_wide_integers(function, module),
    "expand-frem": lambda function, module, _: expand_float_remainders(function, module),
    "lower-switch": lambda function, _, __: lower_switches(function),
    "normalise-cfg": lambda function, _, __: normalise_cfg(function),
    "simplifycfg": lambda function, _, __: normalise_cfg(function, True),
    "sroa": _promote,
    "fold": lambda function, _, __: fold_constants(_normalised(function)),
    "lower-buffer-pointers": _lower_buffer_pointers,
    "split-indices": lambda function, module, _: split_indices(_normalised(function), module),
    "loop-rotate": _rotate,
    "loop-unroll": _unroll,
    "redundant-loads": lambda function, _, __: remove_redundant_loads(_normalised(function)),
    "place-allocas": lambda function, _, __: place_allocas(_normalised(function)),
    "infer-address-spaces": lambda function, _, __: infer_address_spaces(_normalised(function)),
    "atomic-expand": expand_atomics,
    "amdgpu-atomic-optimizer": run_atomic_optimizer,
    "sink": lambda function, _, __: shorten_live_ranges(_normalised(function)),
    "codegenprepare": sink_to_uses,
}

# What may stand in `name<first;second>`.
PASS_PARAMETERS: Final = {
    "amdgpu-attributor": ["closed-world", "reset-waves-per-eu"],
    "amdgpu-atomic-optimizer": ["strategy=iterative", "strategy=dpp", "strategy=auto", "strategy=none"],
    "loop-unroll": ["partial"],
}


def pass_names() -> list[str]:
    return sorted([*MODULE_PASSES, *FUNCTION_PASSES])


def run_pass(name: str, module: Module, options: PassOptions) -> None:
    if name in MODULE_PASSES:
        MODULE_PASSES[name](module, options)
        return
    default = options.target
    for function in module.functions.copy():
        if function.blocks:
            options.target = options.function_targets.get(function, default)
            FUNCTION_PASSES[name](function, module, options)
    options.target = default
