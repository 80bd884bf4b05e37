"""Prepares a module for the code generator. A scan of each function decides which passes run on it.

The large passes that optimised input seldom needs are loaded when it does.
"""

from __future__ import annotations

from typing import Final

from wavec.ir.values import Function, Module
from wavec.passes import scan
from wavec.passes.address_spaces import infer_address_spaces
from wavec.passes.buffer_pointers import lower_buffer_pointers
from wavec.passes.float_remainder import expand_float_remainders
from wavec.passes.hints import remove_hints
from wavec.passes.live_ranges import shorten_live_ranges
from wavec.passes.masked_memory import expand_masked_memory
from wavec.passes.memory_intrinsics import lower_memory_intrinsics
from wavec.passes.normalise_cfg import normalise_cfg
from wavec.passes.options import PassOptions
from wavec.passes.stack import copy_byval_arguments, place_allocas
from wavec.passes.symbols import remove_unused_symbols, resolve_aliases
from wavec.passes.variadics import add_list_parameter, expand_variadics
from wavec.passes.wide_integers import expand_wide_integers

_WAS_INLINED_INTO: Final = 1 << 16  # beside the bits of `scan`


def prepare_module(module: Module, options: PassOptions) -> None:
    """Leaves every function numbered."""
    if module.aliases:
        resolve_aliases(module)
    remove_unused_symbols(module)
    needs: dict[Function, int] = {}
    has_calls = False
    for function in module.functions.copy():
        if function.value_type.vararg and not function.intrinsic:
            add_list_parameter(function)
        if function.blocks:
            found = scan.scan(function)
            if found & scan.HAS_SETTINGS:  # at every level, and before anything is inlined from the side that goes
                from wavec.passes.specialise import specialise

                specialise(function, options.target.wave)
                has_calls = has_calls or found & scan.HAS_CALLS != 0
                found = scan.scan(function)
            if found & scan.HAS_VARIADICS:
                expand_variadics(function, module)
                found = scan.scan(function)
            if found & scan.HAS_BYVAL:
                copy_byval_arguments(function, module)
                found = scan.scan(function)
            needs[function] = found
            has_calls = has_calls or found & scan.HAS_CALLS != 0
    if has_calls:
        from wavec.passes.inline import inline_calls

        for function in inline_calls(module, options.opt_level):
            needs[function] = scan.scan(function) | _WAS_INLINED_INTO
        remove_unused_symbols(module)
    for function in module.functions.copy():
        if function.blocks:
            _prepare_function(function, module, options, needs[function])
    if has_calls:  # the last call of a function may have been on a side that has gone
        remove_unused_symbols(module)


def _prepare_function(function: Function, module: Module, options: PassOptions, needs: int) -> None:
    optimising = options.opt_level > 0
    if needs & scan.HAS_HINTS:  # before allocas are promoted: lifetime markers look like escapes
        remove_hints(function)
    if needs & scan.HAS_MEMORY_INTRINSICS:  # likewise
        lower_memory_intrinsics(function, module)
        needs |= scan.scan(function)
    if needs & scan.HAS_MASKED_MEMORY:
        expand_masked_memory(function, module)
        needs |= scan.scan(function)
    if needs & scan.HAS_WIDE_INTEGERS:
        expand_wide_integers(function, module)
    if needs & scan.HAS_REMAINDERS:
        expand_float_remainders(function, module)
    normalise_cfg(function, optimising)
    unoptimised = needs & _WAS_INLINED_INTO != 0
    if needs & scan.HAS_ALLOCAS:  # an optimiser leaves none that can be promoted, nor flat pointers to the rest
        from wavec.passes.promote_allocas import promote_allocas

        unoptimised = promote_allocas(function) or unoptimised or needs & scan.HAS_FLAT_ACCESSES != 0
        place_allocas(function)
    if needs & scan.HAS_FLAT_ACCESSES:  # after promotion, which frees the pointers held in allocas
        infer_address_spaces(function)
    if needs & (scan.HAS_ALLOCAS | scan.HAS_FLAT_ACCESSES):  # both can make branch conditions constant
        normalise_cfg(function, optimising)
    if unoptimised and optimising:
        from wavec.passes.optimise import optimise

        optimise(function, module)
        if scan.scan(function) & scan.HAS_FLAT_ACCESSES:  # pointers that unrolling has freed
            infer_address_spaces(function)
            normalise_cfg(function)
    if needs & scan.HAS_FLAT_ACCESSES and not options.target.has("flat-address-space"):
        from wavec.passes.fold import remove_dead_code

        remove_dead_code(function)  # a cast to flat that inference has left unused would be refused
        function.number()
    if optimising and needs & scan.HAS_LONG_DIVISIONS:  # after `optimise`, which finds divisors that are constant
        from wavec.passes.sinking.division import bypass_long_divisions

        bypass_long_divisions(function, module)
        normalise_cfg(function)
    if optimising:  # before atomics are combined: their one-lane blocks would each repeat shared work
        shorten_live_ranges(function)
    if needs & scan.HAS_WAVE_REDUCTIONS:  # after sinking: whole-wave code must stay in one block
        from wavec.passes.wave_reductions import expand_wave_reductions

        expand_wave_reductions(function, module, options.target)
        normalise_cfg(function)
    if needs & scan.HAS_ATOMICS:  # after inference: what is native depends on the address space
        from wavec.passes.atomics.expand import expand_atomics
        from wavec.passes.atomics.run import combine_atomics

        if optimising:  # before expansion, so that one lane runs a compare-and-swap loop for the wave
            combine_atomics(function, module, options, options.atomic_strategy, True)
        expand_atomics(function, module, options)
        normalise_cfg(function, optimising)
    if needs & scan.HAS_BUFFER_POINTERS:  # after atomics: their compare-and-swap loops still use the pointers
        lower_buffer_pointers(function, module, options.target)
        normalise_cfg(function)
