"""Functions as graphs of instructions, and the walks over them that the rules share."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from wavec.checks.findings import Finding, Place
from wavec.checks.steps import Facts, Step
from wavec.objfile.descriptor import Descriptor
from wavec.target.machine import Target

State = TypeVar("State")


@dataclass(eq=False)
class Function:
    name: str  # empty for several that are joined
    target: Target
    is_kernel: bool
    steps: list[Step] = field(default_factory=list)  # those that can be reached, in the order of their addresses
    entries: list[Step] = field(default_factory=list)
    references: set[str] = field(default_factory=set)  # the symbols whose addresses it takes
    descriptor: Descriptor | None = None
    unknown_fields: set[str] = field(default_factory=set)  # of the descriptor: those left to an assembler to work out
    metadata: dict[str, Any] | None = None
    findings: list[Finding] = field(default_factory=list)

    def settle(self, steps: list[Step], entries: list[Step]) -> None:
        """Takes the linked steps, less those that no path reaches."""
        reached, work = set(entries), list(entries)
        while work:
            fresh = [step for step in work.pop().next if step not in reached]
            reached.update(fresh)
            work += fresh
        self.entries = entries
        self.steps = [step for step in steps if step in reached]
        self.references = {step.symbol for step in self.steps} - {""}
        for index, step in enumerate(self.steps):
            step.index, step.function = index, self.name
            step.before = [other for other in step.before if other in reached]

    def report(self, rule: str, problem: str, fix: str, first: Step | None = None, second: Step | None = None) -> None:
        places = [Place.of(step) if step else None for step in (first, second)]
        self.findings.append(Finding(rule, self.name or (second.function if second else ""), problem, fix, *places))

    def flow(
        self, start: State, advance: Callable[[State, Step], State], merge: Callable[[State, State], State]
    ) -> Iterator[tuple[Step, State]]:
        """Each step with the state before it, merged over all paths. States are never changed in place."""
        states = {step.index: start for step in self.entries}
        queued, entries = set(states), set(self.entries)
        work = [(0, index) for index in sorted(states)]  # by sweep: a backward edge is followed in the next one
        while work:
            sweep, index = heapq.heappop(work)
            step = self.steps[index]
            queued.remove(step.index)
            state = advance(states[step.index], step)
            while len(step.next) == 1 and len(step.next[0].before) == 1 and step.next[0] not in entries:
                step = step.next[0]
                states[step.index] = state
                state = advance(state, step)
            for successor in step.next:
                index = successor.index
                merged = merge(states[index], state) if index in states else state
                if index not in states or merged != states[index]:
                    states[index] = merged
                    if index not in queued:
                        queued.add(index)
                        heapq.heappush(work, (sweep + (index <= step.index), index))
        return ((step, states[step.index]) for step in self.steps)


def within(start: Step, window: int, cost: Callable[[Facts], int]) -> Iterator[tuple[Step, int]]:
    """The steps after `start` with less than `window` between the two, each with the least cost between them."""
    least: dict[Step, int] = {}
    work = [(step, 0) for step in start.next]
    while work:
        step, between = work.pop()
        if between < least.get(step, window):
            least[step] = between
            work += [(successor, between + cost(step.facts)) for successor in step.next]
    return iter(least.items())


def nearest_before(
    start: Step, wanted: Callable[[Facts], object], stop: Callable[[Facts], object] = lambda _: False
) -> Step | None:
    """The nearest wanted step from which a path leads to `start` without passing one that stops it."""
    seen, work = set(start.before), list(start.before)
    for step in work:
        if wanted(step.facts):
            return step
        if not stop(step.facts):
            fresh = [other for other in step.before if other not in seen]
            seen.update(fresh)
            work += fresh
    return None
