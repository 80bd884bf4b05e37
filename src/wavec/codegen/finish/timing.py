"""Estimates of the cycles from an instruction's issue until its result can be read."""

from __future__ import annotations

from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.target.machine import Target


class Timing:
    """Before gfx10 the unit is the four cycles in which a wave issues one instruction."""

    def __init__(self, target: Target) -> None:
        rdna = target.generation >= 10
        full_rate = target.has("full-rate-64-ops")
        self.far_memory: i64 = 320 if rdna else 80
        self.near_memory: i64 = 20 if rdna else 5
        self.scalar: i64 = 2 if rdna else 1
        self.vector: i64 = 5 if rdna else 1
        self.transcendental: i64 = 10 if rdna else 4
        self.double: i64 = 38 if target.generation >= 11 else 22 if rdna else 1 if full_rate else 8
        self.multiply: i64 = 8 if rdna else 1 if full_rate else 4
        self.convert: i64 = 5 if rdna else 4

    def latency(self, role: i64) -> i64:
        if not role & r.VALU:
            return self.far_memory if role & r.VMEM else self.near_memory if role & r.MEMORY else self.scalar
        if not role & (r.TRANS | r.DOUBLE | r.MULTIPLY | r.CONVERT):
            return self.vector
        if role & r.DOUBLE and self.double > self.transcendental:
            return self.double
        if role & r.TRANS:
            return self.transcendental
        return self.convert if role & r.CONVERT else self.multiply if role & r.MULTIPLY else self.double
