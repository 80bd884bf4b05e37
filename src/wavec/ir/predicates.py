"""The meaning of icmp's predicates."""

from __future__ import annotations

from wavec.ir import ops


def swapped_predicate(predicate: int) -> int:
    if predicate <= ops.NE:
        return predicate
    return predicate + 2 if (predicate - ops.UGT) & 2 == 0 else predicate - 2


def inverse_predicate(predicate: int) -> int:
    if predicate <= ops.NE:
        return predicate ^ 1
    return ops.UGT + ((predicate - ops.UGT) ^ 3)


def holds(predicate: int, a: int, b: int) -> bool:
    """The numbers must already be signed if the predicate is."""
    if predicate <= ops.NE:
        return (a == b) == (predicate == ops.EQ)
    relation = (predicate - ops.UGT) & 3
    return relation & 1 == 1 if a == b else (a > b) == (relation < 2)
