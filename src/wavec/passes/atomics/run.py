"""Rewrites each chosen atomic: combine the lanes' values, let the first lane update memory, share out the result."""

from __future__ import annotations

from wavec.ir import ops, types
from wavec.ir.builder import clone_instruction, int_constant, poison
from wavec.ir.types import I1, I32
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.atomics.arithmetic import identity
from wavec.passes.atomics.scans import Scan, Scanner
from wavec.passes.atomics.sites import COUNT, DPP, Site, find_sites
from wavec.passes.editing import move_debug_records
from wavec.passes.expansion import operand, resize
from wavec.passes.options import PassOptions
from wavec.target.machine import Target


def combine_atomics(function: Function, module: Module, options: PassOptions, strategy: str, tuned: bool) -> None:
    target = options.target
    sites = {} if strategy == "none" else find_sites(function, target, strategy, tuned, options.remarks)
    if sites:
        combiner = _Combiner(function, module, target, sites, tuned)
        combiner.run()
        if not tuned:  # LLVM puts its loops last
            loops = set(combiner.loop_blocks)
            function.blocks = [block for block in function.blocks if block not in loops] + combiner.loop_blocks


def run_atomic_optimizer(function: Function, module: Module, options: PassOptions) -> None:
    strategy = options.parameters[-1].removeprefix("strategy=") if options.parameters else options.atomic_strategy
    combine_atomics(function, module, options, strategy, strategy == "auto")


class _Lanes:
    """What is known of the active lanes. Tuned code shares it among the atomics of one block."""

    def __init__(self, block: Block | None, mask: Value, rank: Value) -> None:
        self.block = block
        self.mask = mask
        self.rank = rank  # the number of active lanes below this one
        self.is_first: Value | None = None
        self.scans: dict[tuple[int, Value], Scan] = {}


class _Combiner(Scanner):
    def __init__(
        self, function: Function, module: Module, target: Target, sites: dict[Instruction, Site], tuned: bool
    ) -> None:
        super().__init__(function, module, target, tuned)
        self.sites = sites
        self.is_pixel_shader = function.convention == "amdgpu_ps"
        self.lanes: _Lanes | None = None

    def expand(self, instruction: Instruction) -> bool:
        site = self.sites.get(instruction)
        if site is None:
            return False
        self.locate_at(instruction)
        if not self.is_pixel_shader:
            instruction.replacement = self._combine(site)
            return True
        # Helper lanes of a pixel shader run along for derivatives, and must not count.
        before = self.block
        end = self._begin_if(self.intrinsic("amdgcn.ps.live", [], I1, []))
        instruction.replacement = self._end_if(site, self._combine(site), before, end)
        return True

    def _begin_if(self, condition: Value) -> Block:
        body = Block()
        end = Block()
        self.cond_br(condition, body, end)
        self.enter(body)
        return end

    def _end_if(self, site: Site, result: Value, before: Block, end: Block) -> Value:
        last = self.block
        self.br(end)
        self.enter(end)
        nothing = poison(site.atomic.type)
        return self.phi(result.type, [nothing, result], [before, last]) if site.result_used else nothing

    def _active_lanes(self, block: Block | None) -> _Lanes:
        lanes = self.lanes
        if lanes is not None and lanes.block is block and self.tuned and not self.is_pixel_shader:
            return lanes
        mask = self.ballot()
        low = resize(self, mask, I32)
        high = None if mask is low else self.cast(ops.TRUNC, self.with_constant(ops.LSHR, mask, 32), I32)
        rank = self.intrinsic("amdgcn.mbcnt.lo", [], I32, [low, int_constant(I32, 0)])
        if high is not None:
            rank = self.intrinsic("amdgcn.mbcnt.hi", [], I32, [high, rank])
        self.lanes = _Lanes(block, mask, rank)
        return self.lanes

    def _combine(self, site: Site) -> Value:
        lanes = self._active_lanes(site.atomic.block)
        leader = clone_instruction(site.atomic)
        leader.name = ""
        move_debug_records(self.function, site.atomic, leader)
        value = operand(leader, site.value_place)
        operation = site.operation
        if operation == ops.RMW_FSUB and self.tuned:  # hardware can add, and zeros keep the signs of a serial run
            operation = leader.predicate = ops.RMW_FADD
            value = self.unary(ops.FNEG, value)
        joining = ops.RMW_ADD if operation == ops.RMW_SUB else ops.RMW_FADD if operation == ops.RMW_FSUB else operation
        scan = self._scan(site, joining, value, lanes)
        is_first = lanes.is_first or self.compare_with(ops.EQ, lanes.rank, 0)
        lanes.is_first = is_first
        before = self.block
        end = self._begin_if(is_first)
        leader.operands[site.value_place] = scan.total
        self.instructions.append(leader)
        old = self._end_if(site, leader, before, end)
        if not site.result_used:
            return old
        wide = resize(self, old, I32) if old.type.bits < 32 else old
        old = resize(self, self.same_typed("amdgcn.readfirstlane", [wide]), old.type)
        prefix = scan.prefix
        if prefix is None:
            prefix = self._uniform_prefix(joining, value, lanes.rank, is_first)
        elif site.method == DPP and not self.tuned:
            prefix = self.whole_wave(prefix)
        result = self.apply(operation, old, prefix)
        # The first lane sees memory as it was: its prefix may be infinity times zero, and arithmetic quiets a NaN.
        return self.select(is_first, old, result) if old.type.kind == types.FLOAT else result

    def _scan(self, site: Site, operation: int, value: Value, lanes: _Lanes) -> Scan:
        if site.method == COUNT:
            if not _counts(operation):
                return Scan(value, None)
            count: Value = self.same_typed("ctpop", [lanes.mask])
            if value.type.kind == types.FLOAT:
                count = resize(self, count, I32)
            return Scan(self.repeated(operation, value, self._convert(count, value)), None)
        scan = lanes.scans.get((operation, value))
        if scan is None or (site.result_used and scan.prefix is None):
            if site.method == DPP:
                scan = self.by_dpp(operation, value, site.result_used)
            else:
                scan = self.by_loop(operation, value, site.result_used)
            lanes.scans[operation, value] = scan
        return scan

    def _convert(self, count: Value, model: Value) -> Value:
        return self.to_float(count, model.type) if model.type.kind == types.FLOAT else resize(self, count, model.type)

    def _uniform_prefix(self, operation: int, value: Value, rank: Value, is_first: Value) -> Value:
        if _counts(operation):
            return self.repeated(operation, value, self._convert(rank, value))
        if not self.tuned:
            self._convert(rank, value)  # unused, but LLVM's output has it
        elif value.type.kind == types.FLOAT:
            return value  # the first lane's result is chosen apart anyway
        return self.select(is_first, identity(operation, value.type), value)


def _counts(operation: int) -> bool:
    """Whether it matters how many lanes apply the same value."""
    return operation == ops.RMW_ADD or operation == ops.RMW_FADD or operation == ops.RMW_XOR
