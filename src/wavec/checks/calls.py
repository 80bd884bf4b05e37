"""Joins functions at their calls and returns, for the hazards that the calling convention says nothing about."""

from __future__ import annotations

from collections.abc import Iterator
from operator import or_

from wavec.checks.program import Function
from wavec.checks.steps import SCALARS, Step

Addresses = frozenset[tuple[int, str]]  # the first SGPR of a pair, and a symbol whose address it may hold
_COPIES = ("s_mov_b32", "s_mov_b64", "s_load_dwordx2")  # the load is from the global offset table


def _advance(held: Addresses, step: Step) -> Addresses:
    facts, inst = step.facts, step.facts.inst
    if step.symbol and facts.name == "s_add_u32":
        names = [step.symbol]
    elif held and facts.writes & SCALARS:
        names = [name for code, name in held if code == inst.src0 and facts.name in _COPIES]
    else:
        return held
    return frozenset([*(item for item in held if not facts.writes >> item[0] & 1), *((inst.dst, n) for n in names)])


def _calls(function: Function) -> Iterator[tuple[Step, list[str]]]:
    """Each call and tail call, with those of its targets that the function itself names."""
    if any(step.leaves_function() and not step.facts.is_return for step in function.steps):
        for step, held in function.flow(Addresses(), _advance, or_):
            if step.leaves_function() and not step.facts.is_return:
                yield step, [step.symbol, *sorted(name for code, name in held if code == step.facts.inst.src0)]


def join(functions: list[Function]) -> Function:
    """One graph, in which a call leads to its callee and a return to what follows the calls. It takes over the steps.

    The functions are for one target. No path leads through a callee that is not known.
    """
    callable_ = {function.name: function for function in functions if not function.is_kernel}
    returns = {name: [step for step in callee.steps if step.facts.is_return] for name, callee in callable_.items()}
    whole = Function("", functions[0].target, False)
    whole.steps = [step for function in functions for step in function.steps]
    whole.entries = [step for function in functions for step in function.entries]
    for call, names in [found for function in functions for found in _calls(function)]:
        resumed, call.next = call.next, []
        whole.entries += resumed
        for step in resumed:
            step.before.remove(call)
        for name in filter(callable_.__contains__, names):
            for entry in callable_[name].entries:
                call.lead_to(entry)
            for step in resumed:
                for last in returns[name]:
                    last.lead_to(step)
    for index, step in enumerate(whole.steps):
        step.index = index
    return whole
