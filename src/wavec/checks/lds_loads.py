"""Loads straight to LDS that cannot have been waited for, whichever addresses they write.

A pipelined loop reads one buffer while it loads another, so a read with such a load in flight is no fault as such.
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import or_

from wavec.checks.ordering import FILL, LDS_READ, LDS_WRITE, lds_role
from wavec.checks.program import Function, nearest_before
from wavec.checks.steps import Step

# What some path has done so far: nothing to LDS; only loads to it, with no wait; a write, or a call that may write.
_UNTOUCHED, _LOADING, _WRITTEN = 1, 2, 4

_TURN = (FILL, "barrier", LDS_READ)
_ENDLESS = 4 * len(_TURN) - 1  # a pipeline's prologue may have a few turns with no wait; a loop has any number


def _event(step: Step) -> str:
    return "barrier" if step.facts.is_barrier else lds_role(step.facts)


def _reads_before_any_data(function: Function) -> Iterator[Step]:
    def advance(paths: int, step: Step) -> int:
        if step.facts.fills_lds and paths & _UNTOUCHED:
            return paths & ~_UNTOUCHED | _LOADING
        if "vmcnt" in step.facts.counts:
            return paths & ~_LOADING
        return paths | _WRITTEN * (step.facts.is_call or _event(step) == LDS_WRITE)

    for step, paths in function.flow(_UNTOUCHED if function.is_kernel else _WRITTEN, advance, or_):
        if paths & (_LOADING | _WRITTEN) == _LOADING and step.facts.ds and _event(step) == LDS_READ:
            yield step


def _reads_in_endless_turns(function: Function) -> Iterator[Step]:
    def advance(events: int, step: Step) -> int:
        if "vmcnt" in step.facts.counts or step.facts.is_call:
            return 0
        return min(events + (_event(step) == _TURN[events % len(_TURN)]), _ENDLESS)

    return (step for step, events in function.flow(0, advance, max) if events == _ENDLESS and _event(step) == LDS_READ)


def check_lds_loads(function: Function) -> None:
    if not any(step.facts.fills_lds for step in function.steps):
        return
    for reads, problem in [
        (_reads_before_any_data, "LDS is read before any load to it is known to have arrived"),
        (_reads_in_endless_turns, "LDS is loaded and read in turn, and nothing waits for the loads"),
    ]:
        for read in reads(function):
            fix = "insert `s_waitcnt vmcnt(0)` after the load, and before the barrier if there is one"
            function.report("wait-for-lds-load", problem, fix, nearest_before(read, lambda f: f.fills_lds), read)
            return
