"""Missing waits: a register is used while a memory instruction may still write it, or has yet to read it.

The state at each step holds the requests that may be in flight on some path, each with its age: the fewest later
requests that are sure to finish after it. A wait for a count of N ends the requests of age N and more.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wavec.checks import ordering as roles
from wavec.checks.ordering import Ordering, is_generic, is_ordering_point, lds_role, memory_role, must_be_done
from wavec.checks.program import Function, nearest_before
from wavec.checks.steps import SCALARS, VECTORS, Facts, Step, counter_limits, registers_text
from wavec.target.machine import Target

_LARGEST_COUNT = 63  # the hardware stalls rather than count past this


class Request(NamedTuple):
    """Instructions that make equal requests share an entry of the state, which keeps it small."""

    counter: str
    queue: str  # the requests of one queue finish in order; "" for those that keep no order
    writes: int
    reads: int = 0  # registers that it reads after it has been issued
    role: str = ""  # what it is to other waves
    half: str = ""


class Flight(NamedTuple):
    registers: int
    ages: dict[Request, int]


def _flight(ages: dict[Request, int]) -> Flight:
    registers = 0
    for request in ages:
        registers |= request.writes | request.reads
    return Flight(registers, ages)


def _merge(one: Flight, other: Flight) -> Flight:
    younger = {request: age for request, age in other.ages.items() if age < one.ages.get(request, _LARGEST_COUNT)}
    return Flight(one.registers | other.registers, one.ages | younger) if younger else one


def _wait_text(target: Target, counter: str, count: int) -> str:
    count = min(count, counter_limits(target.generation)[counter] - 1)
    if target.generation >= 12:
        return f"s_wait_{counter} {count}"
    return f"s_waitcnt_vscnt null, {count}" if counter == "vscnt" else f"s_waitcnt {counter}({count})"


def check_waits(function: Function, ordering: Ordering) -> None:
    analysis = _Analysis(function.target, ordering)
    start = _flight({}) if function.is_kernel else analysis.left_by_caller()
    for step, flight in function.flow(start, analysis.advance, _merge):
        late = sorted(analysis.conflicts(flight, step), key=flight.ages.__getitem__, reverse=True)
        for request in {request.counter: request for request in late}.values():  # the youngest of each counter
            fix = f"insert `{_wait_text(function.target, request.counter, flight.ages[request])}` before it"
            first = analysis.origin(request, step)
            function.report(*_problem(request, first, step.facts), fix, first, step)


def _problem(request: Request, first: Step | None, facts: Facts) -> tuple[str, str]:
    load = "its load" if first else "a load of the caller's"
    if facts.is_return:
        return "wait-at-return", "the function returns while an access to memory may be in flight"
    if shared := request.writes & facts.reads:
        return "wait-for-load", f"{registers_text(shared)} is read while {load} may be in flight"
    if shared := request.writes & facts.writes:
        return "wait-for-load", f"{registers_text(shared)} is written while {load} may be in flight"
    if shared := request.reads & facts.writes:
        store = "the store" if first else "a store of the caller's"
        return "wait-for-store-data", f"{registers_text(shared)} is written while {store} may have yet to read it"
    if facts.name == "s_endpgm":
        return "wait-for-lds-load", "LDS is read after this load to it, which is never waited for"
    if facts.is_barrier and not facts.isa.target.has("back-off-barrier"):
        return "wait-at-barrier", "this processor must have no access to memory in flight at a barrier"
    return "wait-at-fence", f"the {request.role} may still be in flight, so the two are not ordered"


def _half(facts: Facts) -> str:
    """The half of its data register that a memory instruction uses, or "" for all of it."""
    if not (facts.ds or facts.vmem) or "format" in facts.name:
        return ""
    if facts.name.endswith("_hi"):
        return "high"
    narrow_store = facts.stores and facts.name.endswith(("_byte", "_short", "_b8", "_b16"))
    return "low" if narrow_store or facts.name.endswith("_d16") else ""


class _Analysis:
    def __init__(self, target: Target, ordering: Ordering) -> None:
        self.target = target
        self.ordering = ordering
        split = target.generation >= 12
        self.vector, self.lds, self.scalar = ("loadcnt", "dscnt", "kmcnt") if split else ("vmcnt", "lgkmcnt", "lgkmcnt")
        self.store = "storecnt" if split else "vscnt" if target.generation >= 10 else "vmcnt"
        self.made: dict[Facts, list[Request]] = {}
        # Calls and returns leave stores in flight where those have a counter of their own.
        stores = self.store != self.vector
        self.left_by_callee = _flight({Request(self.store, "memory", 0, 0, roles.STORE): 0} if stores else {})

    def left_by_caller(self) -> Flight:
        """By the calling convention, a function waits on entry for its caller's requests."""
        written = {self.vector: VECTORS, self.lds: 0, self.scalar: SCALARS}
        written[self.lds] |= VECTORS
        requests = [Request(counter, "", registers) for counter, registers in written.items()]
        requests += [Request("expcnt", "", 0, VECTORS)] * self.target.has("gds")
        return _flight(dict.fromkeys(requests, 0) | self.left_by_callee.ages)

    def requests(self, facts: Facts) -> list[Request]:
        if facts not in self.made:
            self.made[facts] = [request._replace(half=_half(facts) * facts.loads) for request in self._requests(facts)]
        return self.made[facts]

    def origin(self, request: Request, step: Step) -> Step | None:
        """None if the request is another function's."""
        if request.role == roles.OVERTAKEN:
            request = request._replace(role=roles.FILL)
        return nearest_before(
            step, lambda facts: request in self.requests(facts), lambda facts: facts.drains(request.counter)
        )

    def _requests(self, facts: Facts) -> Iterator[Request]:
        generation = self.target.generation
        if facts.smem or facts.name.startswith(("s_sendmsg_rtn", "s_get_barrier_state")):
            yield Request(self.scalar, "", facts.writes)
        elif facts.gds:
            yield Request(self.lds, "gds", facts.writes)
            yield Request("expcnt", "gds", 0, facts.reads & VECTORS)
        elif facts.ds:
            yield Request(self.lds, "lds", facts.writes, 0, lds_role(facts))
        elif facts.vmem:
            # Before gfx10 the half of a flat instruction that has nothing to do is counted off at once.
            ordered = not is_generic(facts) or generation >= 10
            if facts.writes or facts.fills_lds or facts.name == "global_inv":
                yield Request(self.vector, "memory" * ordered, facts.writes, 0, memory_role(facts))
            elif facts.stores or facts.name in roles.WRITE_BACKS:
                yield Request(self.store, "memory" * ordered, 0, 0, memory_role(facts))
            if is_generic(facts):
                yield Request(self.lds, "lds" * ordered, facts.writes, 0, lds_role(facts))
            if generation == 6 and facts.stores:
                yield Request("expcnt", "memory", 0, facts.sources[1])

    def conflicts(self, flight: Flight, step: Step) -> list[Request]:
        facts = step.facts
        if facts.is_return:
            return [request for request in flight.ages if request.counter not in ("vscnt", "storecnt")]
        if facts.name == "s_endpgm" and self.ordering is not Ordering.NONE:
            return [request for request in flight.ages if request.role == roles.OVERTAKEN]
        orders = is_ordering_point(facts)
        if not orders and not facts.touches & flight.registers:
            return []
        return [
            request
            for request in flight.ages
            if (request.writes & facts.touches and not self._harmless(request, facts))
            or request.reads & facts.writes
            or (orders and must_be_done(step, request.role, request.counter, self.ordering))
        ]

    def _harmless(self, request: Request, facts: Facts) -> bool:
        """Whether the instruction can share a register with the load in flight."""
        if facts.sources[0] & request.writes:
            return False
        if {request.half, _half(facts)} == {"low", "high"} and not self.target.has("sramecc"):
            return not (request.queue == "lds" and facts.ds and facts.loads)  # llc waits between those
        if facts.reads & request.writes or (facts.ds and _half(facts)) or is_generic(facts):
            return False
        if request.queue == "memory":
            return facts.vmem and self.target.has("vmem-write-vgpr-in-order")
        return request.queue == "lds" and facts.ds and not facts.gds

    def advance(self, flight: Flight, step: Step) -> Flight:
        facts = step.facts
        if facts.is_call:
            return self.left_by_callee
        if facts.counts:
            return _flight({r: age for r, age in flight.ages.items() if age < facts.counts.get(r.counter, age + 1)})
        if reported := self.conflicts(flight, step):  # one finding is enough for a request
            flight = _flight({request: age for request, age in flight.ages.items() if request not in reported})
        if (
            facts.ds
            and (fill := Request(self.vector, "memory", 0, 0, roles.FILL)) in flight.ages
            and facts.loads
            and lds_role(facts)
        ):
            ages = dict(flight.ages)
            ages[fill._replace(role=roles.OVERTAKEN)] = ages.pop(fill)
            flight = _flight(ages)
        if not facts.valu:
            for request in self.requests(facts):
                flight = _issue(flight, request)
        return flight


def _issue(flight: Flight, new: Request) -> Flight:
    ages = {}
    for old, age in flight.ages.items():
        if old.queue != new.queue or old.counter != new.counter:
            ages[old] = age
        elif (older := age + bool(new.queue)) < _LARGEST_COUNT and not _covers(new, old):
            ages[old] = older
    if new.writes or new.reads or new.role:
        ages[new] = 0
    return _flight(ages)


def _covers(new: Request, old: Request) -> bool:
    """Whether whatever has to wait for the old request of a queue has to wait for the new one too."""
    if old.writes & ~new.writes or old.reads & ~new.reads or old.role not in ("", new.role):
        return False
    return not old.writes or new.half in ("", old.half)
