"""What has to be complete at a barrier, at a cache operation or at a store, for other waves to see it in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum

from wavec.checks.steps import Facts, Step
from wavec.isa.instruction import SCRATCH

# The roles of requests.
LDS_READ, LDS_WRITE = "read of LDS", "write to LDS"
LOAD, STORE, ATOMIC, WRITE_BACK = "load", "store", "atomic", "write-back"
FILL, PRIVATE = "load to LDS", "private access"  # no other wave can see the second
OVERTAKEN = "load to LDS that a read has overtaken"

_INVALIDATES = {
    *("buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_inv", "buffer_invl2"),
    *("buffer_gl0_inv", "buffer_gl1_inv", "global_inv"),
}
WRITE_BACKS = {"buffer_wbl2", "global_wb", "global_wbinv"}


class Ordering(Enum):
    NONE = 0
    SHOWN = 1  # what the instructions nearby show to be meant
    FENCES = 2  # each barrier and cache operation is a part of a fence


def is_generic(facts: Facts) -> bool:
    """Whether it may go to LDS. Before gfx9 there are no global instructions, and flat ones stand for them."""
    return facts.flat and facts.isa.target.has("flat-global-insts")


def lds_role(facts: Facts) -> str:
    """Empty for an instruction that leaves LDS alone."""
    if facts.fills_lds:
        return FILL
    if facts.gds or not (facts.loads or facts.stores) or not (facts.ds or is_generic(facts)):
        return ""
    if "permute" in facts.name or "swizzle" in facts.name:
        return ""
    return LDS_WRITE if facts.stores else LDS_READ


def memory_role(facts: Facts) -> str:
    """Of a vector memory instruction; "" for an invalidate."""
    if facts.fills_lds:
        return FILL
    if facts.name in WRITE_BACKS:
        return WRITE_BACK
    if facts.name in _INVALIDATES:
        return ""
    if facts.inst.op.format == SCRATCH:
        return PRIVATE
    return LOAD if not facts.stores else ATOMIC if facts.loads else STORE


def _walk(start: list[Step], stops: Callable[[Facts], object], forward: bool = True) -> Iterator[Facts]:
    """The instructions on the paths from `start`, up to and with those that stop them."""
    seen, work = set(start), list(start)
    for step in work:
        yield step.facts
        if not stops(step.facts):
            fresh = [other for other in (step.next if forward else step.before) if other not in seen]
            seen.update(fresh)
            work += fresh


def _accesses(facts: Facts) -> bool:
    return facts.ds or facts.is_barrier or facts.is_call or (facts.vmem and facts.name not in _INVALIDATES)


def is_ordering_point(facts: Facts) -> bool:
    return facts.is_barrier or (facts.vmem and (facts.stores or facts.name in _INVALIDATES))


def must_be_done(step: Step, role: str, counter: str, ordering: Ordering) -> bool:
    """Whether a request has to be complete before an ordering point."""
    facts = step.facts
    if facts.is_barrier and not facts.isa.target.has("back-off-barrier"):
        return True  # these processors cannot take an exception while they stand at a barrier
    if ordering is Ordering.NONE:
        return False
    strict = ordering is Ordering.FENCES
    if facts.is_barrier:
        return _barrier_orders(step, role, counter, strict)
    if facts.name in _INVALIDATES:
        return role == ATOMIC and (strict or _acquires_atomic(step, counter))
    if strict and role == STORE and facts.loads:  # an atomic that acquires is taken to release too
        return any(other.name in _INVALIDATES for other in _walk(step.next, _accesses))
    return role == WRITE_BACK


def _barrier_orders(barrier: Step, role: str, counter: str, strict: bool) -> bool:
    if role in (LDS_READ, LDS_WRITE):
        # Until the next barrier, other waves run what follows this one.
        rivals = {LDS_WRITE, FILL} if role == LDS_READ else {LDS_READ, LDS_WRITE, FILL}
        following = _walk(barrier.next, lambda facts: facts.is_barrier)
        return strict or any(facts.is_call or lds_role(facts) in rivals for facts in following)
    if role in (LOAD, STORE, ATOMIC):
        # An acquire alone would wait after the barrier.
        following = _walk(barrier.next, lambda facts: _accesses(facts) or (not strict and facts.drains(counter)))
        return any(facts.name in _INVALIDATES for facts in following)
    return role == WRITE_BACK


def _acquires_atomic(invalidate: Step, counter: str) -> bool:
    """Whether the last access before it is an atomic on this counter."""
    return any(
        facts.vmem and memory_role(facts) == ATOMIC and (counter in ("vscnt", "storecnt")) == _counts_as_store(facts)
        for facts in _walk(invalidate.before, _accesses, forward=False)
    )


def _counts_as_store(atomic: Facts) -> bool:
    return atomic.isa.generation >= 10 and not atomic.writes
