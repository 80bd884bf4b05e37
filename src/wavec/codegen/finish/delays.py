"""s_delay_alu, which from gfx11 on lets other waves use the vector ALU while this one would stall it.

It is a hint, and an instruction to fetch, so only stalls of several cycles get one.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.dependency_waits import VALU_VGPR, waits_for
from wavec.codegen.finish.registers import overlap
from wavec.codegen.finish.roles import make
from wavec.codegen.finish.timing import Timing
from wavec.codegen.machine import Inst, MachineFunction

_LEAST_STALL: Final = 4
_VALU_DEPTH: Final = 4  # how far back the instruction can refer
_TRANS_DEPTH: Final = 3
_TRANS_CODES: Final = 4
_MOST_SKIP: Final = 5


class _Recent:
    """The last results of one pipeline, newest first."""

    def __init__(self, depth: int) -> None:
        self.depth: i64 = depth
        self.writes = vec[i64]([0] * 4)
        self.ready = vec[i64]([0] * 4)
        self.count: i64 = 0

    def add(self, writes: i64, ready: i64) -> None:
        self.count += 1
        self.writes[self.count & 3] = writes
        self.ready[self.count & 3] = ready

    def awaited(self, inst: Inst, clock: i64) -> i64:
        """How many back the newest result is that `inst` would stall on, or 0."""
        for back in range(self.depth):
            slot = self.count - back & 3
            if self.ready[slot] > clock and (
                overlap(inst.reads, self.writes[slot]) or overlap(inst.more_reads, self.writes[slot])
            ):
                return back + 1
        return 0

    def ready_at(self, back: i64) -> i64:
        return self.ready[self.count - back + 1 & 3] if back else i64(0)


def insert_delays(function: MachineFunction) -> None:
    context = function.context
    if context.target.generation < 11 or context.options.opt_level == 0:
        return
    timing = Timing(context.target)
    issue_cycles: i64 = context.target.wave // 32
    plain = _Recent(_VALU_DEPTH)
    trans = _Recent(_TRANS_DEPTH)
    clock: i64 = 0
    for block in function.blocks:
        out: list[Inst] = []
        open_at: i64 = -1  # the position of an s_delay_alu whose second half is free
        if len(block.preds) != 1 or block.preds[0].index != block.index - 1:
            clock += timing.far_memory
        for inst in block.insts:
            role = inst.role
            if role & r.VALU:
                plain_back = plain.awaited(inst, clock)
                trans_back = trans.awaited(inst, clock)
                plain_ready = plain.ready_at(plain_back)
                ready = max(plain_ready, trans.ready_at(trans_back))
                # The matrix unit forwards its accumulator.
                if ready - clock >= _LEAST_STALL and not role & r.WMMA:
                    code = plain_back if ready == plain_ready else _TRANS_CODES + trans_back
                    skip = len(out) - open_at - 1
                    if open_at >= 0 and skip <= _MOST_SKIP:
                        out[open_at].offset |= skip << 4 | code << 7
                        open_at = -1
                    else:
                        open_at = len(out)
                        out.append(make(context.isa, "s_delay_alu", code))
                clock = max(clock, ready)
                (trans if role & r.TRANS else plain).add(inst.writes, clock + timing.latency(role))
                clock += issue_cycles
            elif role & (r.VECTOR_MEMORY | r.WAIT | r.LEAVES) or waits_for(inst) & VALU_VGPR:
                clock += timing.far_memory  # these outlast the results in the pipeline
            else:
                clock += 1
            out.append(inst)
        block.insts = out
