"""The memory model of AMDGPUUsage: cache bits on accesses, and the waits, write-backs and invalidates of orderings."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.codegen.finish.counters import DS, LDS_LOADS, LOAD, SCALAR, STORE, soft_wait
from wavec.codegen.finish.roles import LOADS_TO_LDS, SMEM, VMEM, make
from wavec.codegen.machine import (
    AGENT,
    FENCE,
    GLOBAL_MEMORY,
    LDS_MEMORY,
    SINGLE_THREAD,
    SYSTEM,
    WAVEFRONT,
    WORKGROUP,
    Access,
    Inst,
    MachineFunction,
)
from wavec.ir.ops import ACQ_REL, ACQUIRE, MONOTONIC, RELEASE, SEQ_CST
from wavec.isa.instruction import DLC, GLC, LOADS, NONE, SC1, SLC, STORES
from wavec.target.machine import Target

_VECTOR_COUNTERS: Final = 1 << LOAD | 1 << STORE

# The cache field from gfx12 on.
_NONTEMPORAL: Final = 1
_SCOPE_ENGINE: Final = 1 << 3
_SCOPE_DEVICE: Final = 2 << 3
_SCOPE_SYSTEM: Final = 3 << 3


class _Level:
    """What it takes to be coherent at one scope."""

    def __init__(
        self, load: int = 0, store: int = 0, atomic: int = 0, invalidate: str = "", write_back: str = ""
    ) -> None:
        self.load = load
        self.store = store
        self.atomic = atomic
        self.invalidate = invalidate.split()
        self.write_back = write_back.split()
        self.operation_bits = store  # on the invalidates and write-backs


class _Caches:
    """One generation's rules. Volatile and nontemporal accesses are levels too."""

    def __init__(self, target: Target) -> None:
        generation = target.generation
        # The waves of one work-group may sit behind different first-level caches.
        self.split = target.has("tgsplit") or (generation >= 10 and not target.has("cumode"))
        self.workgroup = _Level()
        if generation >= 12:
            if self.split:
                self.workgroup = _Level(_SCOPE_ENGINE, _SCOPE_ENGINE, _SCOPE_ENGINE, "global_inv")
            self.agent = _Level(_SCOPE_DEVICE, _SCOPE_DEVICE, _SCOPE_DEVICE, "global_inv")
            self.system = _Level(_SCOPE_SYSTEM, _SCOPE_SYSTEM, _SCOPE_SYSTEM, "global_inv", "global_wb")
            self.volatile = self.system
            self.nontemporal = _Level(_NONTEMPORAL, _NONTEMPORAL)
        elif generation >= 10:
            if self.split:
                self.workgroup = _Level(GLC, invalidate="buffer_gl0_inv")
            no_allocate = DLC if generation == 11 else 0
            self.agent = _Level(GLC if generation == 11 else GLC | DLC, invalidate="buffer_gl1_inv buffer_gl0_inv")
            self.system = self.agent
            self.volatile = _Level(GLC | DLC, no_allocate)
            self.nontemporal = _Level(SLC | no_allocate, GLC | SLC | no_allocate)
        elif target.has("gfx940-insts"):
            self.workgroup = _Level(GLC, GLC, 0, "buffer_inv" if self.split else "")
            self.agent = _Level(SC1, SC1, 0, "buffer_inv", "buffer_wbl2")
            self.system = _Level(GLC | SC1, GLC | SC1, SC1, "buffer_inv", "buffer_wbl2")
            self.volatile = self.system
            self.nontemporal = _Level(SLC, SLC)
        else:
            invalidate = "buffer_wbinvl1_vol" if generation >= 7 else "buffer_wbinvl1"
            self.agent = _Level(GLC, invalidate=invalidate)
            self.system = self.agent
            if target.has("gfx90a-insts"):
                self.system = _Level(GLC, 0, 0, "buffer_invl2 " + invalidate, "buffer_wbl2")
            if self.split:
                self.workgroup = self.agent
            self.volatile = self.agent
            self.nontemporal = _Level(GLC | SLC, GLC | SLC)

    def level(self, scope: int) -> _Level:
        return self.system if scope == SYSTEM else self.agent if scope == AGENT else self.workgroup


_caches: Final[dict[Target, _Caches]] = {}


class _Expander:
    def __init__(self, function: MachineFunction) -> None:
        context = function.context
        target = context.target
        if target not in _caches:
            _caches[target] = _Caches(target)
        self.caches = _caches[target]
        self.isa = context.isa
        self.target = target
        self.single_wave = context.workgroup_size <= target.wave
        self.out: list[Inst] = []

    def expand(self, inst: Inst, access: Access) -> None:
        if access.ordering:
            self._ordered(inst, access)
            return
        flags = inst.op.flags & (LOADS | STORES)
        if not inst.role & VMEM or (flags == LOADS | STORES and not inst.role & LOADS_TO_LDS):
            self.out.append(inst)
            return
        loads = flags & LOADS != 0
        if access.volatile:
            inst.cache |= self.caches.volatile.load if loads else self.caches.volatile.store
        if access.nontemporal and (not access.volatile or self.target.generation >= 12):
            inst.cache |= self.caches.nontemporal.load if loads else self.caches.nontemporal.store
        if not loads and inst.cache & _SCOPE_SYSTEM == _SCOPE_SYSTEM:
            self._wait(_VECTOR_COUNTERS | 1 << SCALAR if self.target.has("waits-before-system-scope-stores") else 0)
        self.out.append(inst)
        if access.volatile:
            self._wait(1 << LOAD if loads else 1 << STORE)

    def _scope(self, inst: Inst, access: Access) -> int:
        """No wider than the memory itself is shared."""
        scope = access.scope
        if inst.op is not FENCE and not access.memory & GLOBAL_MEMORY:
            scope = min(scope, WORKGROUP if access.memory & LDS_MEMORY else SINGLE_THREAD)
        return i32(WAVEFRONT) if scope == WORKGROUP and self.single_wave else scope

    def _ordered(self, inst: Inst, access: Access) -> None:
        scope = self._scope(inst, access)
        ordering = access.ordering
        fence = inst.op is FENCE
        if scope < WORKGROUP or ordering < MONOTONIC:
            if not fence:
                self.out.append(inst)
            return
        level = self.caches.level(scope)
        flags = inst.op.flags & (LOADS | STORES)
        releases = ordering == RELEASE or ordering == ACQ_REL or ordering == SEQ_CST
        acquires = (ordering == ACQUIRE or ordering == ACQ_REL or ordering == SEQ_CST) and flags != STORES
        orders_global = access.orders & GLOBAL_MEMORY != 0
        counters = 1 << DS if access.orders & LDS_MEMORY else 0
        # From gfx10 on, even one CU does not keep the accesses of different waves in order.
        if orders_global and (scope > WORKGROUP or self.caches.split or (releases and self.target.generation >= 10)):
            counters |= _VECTOR_COUNTERS

        if releases:
            if orders_global and flags != LOADS:
                self._operate(level.write_back, level)
            self._wait(counters | (1 << LDS_LOADS if access.orders & LDS_MEMORY else 0))
        elif fence:
            self._wait(counters)
        if not fence:
            if inst.role & VMEM:
                inst.cache |= level.load if flags == LOADS else level.store if flags == STORES else level.atomic
            self.out.append(inst)
            if acquires:
                own = 1 << DS if access.memory & LDS_MEMORY else 0
                if inst.role & VMEM:
                    own |= 1 << STORE if inst.dst == NONE else 1 << LOAD
                self._wait(counters & own)
        if acquires and orders_global:
            self._operate(level.invalidate, level)

    def _wait(self, counters: int) -> None:
        if counters:
            self.out.append(soft_wait(counters))

    def _operate(self, names: list[str], level: _Level) -> None:
        for name in names:
            inst = make(self.isa, name)
            inst.cache = level.operation_bits
            self.out.append(inst)


def apply_memory_model(function: MachineFunction) -> None:
    expander = _Expander(function)
    for block in function.blocks:
        expands = False
        for inst in block.insts:
            if inst.role & (VMEM | SMEM) and inst.op.flags & STORES and inst.dst != NONE:
                inst.cache |= GLC  # return the old value
            access = inst.access
            if access is not None and (access.ordering or access.volatile or access.nontemporal or inst.cache):
                expands = True
        if expands:
            out = expander.out = []
            for inst in block.insts:
                access = inst.access
                if access is None:
                    out.append(inst)
                else:
                    expander.expand(inst, access)
            block.insts = out
