"""What the rules need to know about one instruction. A set of registers is an int with a bit per operand code."""

from __future__ import annotations

from functools import cache

from wavec.isa import instruction as codes
from wavec.isa import waits
from wavec.isa.instruction import Instruction
from wavec.isa.operands import DST, DST2, needs_gds, operand_code, slot_size
from wavec.isa.symbols import dependency_counters
from wavec.isa.table import InstructionSet
from wavec.isa.text import instruction_text, register_text


def span(code: int, size: int) -> int:
    return (1 << size) - 1 << code


VCC = span(codes.VCC, 2)
M0 = span(codes.M0, 1)
EXEC = span(codes.EXEC, 2)
NUMBERED_SGPRS = span(0, codes.VCC)
SCALARS = span(0, codes.NULL) | EXEC | span(codes.FLAT_SCRATCH, 4)
VGPRS = span(codes.VGPR0, 256)
AGPRS = span(codes.AGPR0, 256)
VECTORS = VGPRS | AGPRS
REGISTERS = SCALARS | VECTORS
RETURN_ADDRESS = 30


def registers_text(registers: int) -> str:
    """The lowest run of registers in the set."""
    first = (registers & -registers).bit_length() - 1
    size = (~(registers >> first) & (registers >> first) + 1).bit_length() - 1
    if first < codes.VCC:
        return register_text(first, min(size, codes.VCC - first))
    if VECTORS >> first & 1:
        return register_text(first, min(size, 256 - first % 256))
    return register_text(first, 2 if size > 1 and (VCC | EXEC) >> first & 3 == 3 else 1)


@cache
def _registers(code: int, size: int) -> int:
    return span(code, size) & REGISTERS if REGISTERS >> code & 1 else 0


def slot_registers(inst: Instruction, slot: int) -> int:
    code = operand_code(inst, slot)
    return _registers(code, slot_size(inst, slot)) if code >= 0 else 0


class Facts:
    """Equal instructions share one of these."""

    def __init__(self, isa: InstructionSet, inst: Instruction) -> None:
        op = inst.op
        self.isa = isa
        self.inst = inst
        self.name = op.name
        self.salu = op.format < codes.SMEM
        self.smem = op.format == codes.SMEM
        self.valu = codes.SMEM < op.format < codes.DS  # matrix instructions too
        self.ds = op.format == codes.DS
        self.vmem = op.format > codes.DS  # buffer, flat, global and scratch
        self.flat = op.format == codes.FLAT  # it may go to LDS or to memory
        self.matrix = bool(op.flags & codes.MATRIX)
        self.transcendental = bool(op.flags & codes.TRANSCENDENTAL)
        self.loads = bool(op.flags & codes.LOADS)
        self.stores = bool(op.flags & codes.STORES)
        self.gds = self.ds and (bool(inst.addressing & codes.GDS) or needs_gds(op))
        self.fills_lds = self.vmem and (bool(inst.addressing & codes.TO_LDS) or "_load_lds_" in op.name)
        self.is_call = op.name in ("s_swappc_b64", "s_call_b64")
        self.is_return = op.name == "s_setpc_b64" and inst.src0 == RETURN_ADDRESS
        self.is_barrier = op.name == "s_barrier" or op.name.startswith("s_barrier_signal")
        self.is_branch = bool(op.flags & codes.BRANCH) and not self.is_call
        self.wait_states = 2 if self.is_call or op.name == "s_setpc_b64" else 1  # with the fetch after the jump
        if op.name == "s_nop":
            self.wait_states += inst.offset & (15 if isa.generation >= 8 else 7)

        self.reads = self.writes = 0  # EXEC is read only where it is an operand, not where it selects lanes
        self.lane_masks = 0  # the part of `reads` that is taken a bit per lane
        self.result, self.sources = self._add_operands(inst)
        if inst.pair:
            self._add_operands(inst.pair)
        self.touches = self.reads | self.writes
        self.counts = self._counts() if op.name.startswith("s_wait") else {}  # the most it leaves, by counter

    def __str__(self) -> str:
        return instruction_text(self.isa, self.inst)

    def drains(self, counter: str) -> bool:
        return self.counts.get(counter) == 0

    def _add_operands(self, inst: Instruction) -> tuple[int, list[int]]:
        """Gives the result and the four sources."""
        op, lanes = inst.op, self.isa.target.wave // 32
        result, sources = slot_registers(inst, DST), [0, 0, 0, 0]
        self.writes |= result | slot_registers(inst, DST2) if op.dst2_size else result
        for slot, operand_type in enumerate(op.src_types):
            source = sources[slot] = slot_registers(inst, slot)
            self.reads |= source
            if operand_type == codes.LANE_MASK:
                self.lane_masks |= source
        if op.flags & codes.READS_DST and not self.loads:  # a 16-bit load leaves the other half where it is
            self.reads |= result
        if op.flags & codes.READS_VCC:
            self.reads |= span(codes.VCC, lanes)
            self.lane_masks |= span(codes.VCC, lanes) if self.valu else 0
        if op.flags & codes.READS_M0 or self.gds or self.fills_lds or (self.ds and self.isa.generation <= 8):
            self.reads |= M0
        if op.flags & codes.WRITES_EXEC:
            self.writes |= span(codes.EXEC, lanes)
            self.reads |= span(codes.EXEC, lanes) if self.salu else 0
        if self.valu and "swap" in op.name:
            self.writes |= sources[0]
        return result, sources

    def _counts(self) -> dict[str, int]:
        generation, value = self.isa.generation, self.inst.offset & 0xFFFF
        if self.name == "s_waitcnt_depctr":
            fields = dependency_counters(self.isa)
            return {name: value >> shift & most for name, shift, most in fields if value >> shift & most != most}
        if self.name == "s_wait_idle" or (self.name == "s_waitcnt" and generation >= 12):
            return dict.fromkeys([*counter_limits(generation), *(row[0] for row in dependency_counters(self.isa))], 0)
        if self.name == "s_waitcnt":
            counts = dict(zip(("vmcnt", "expcnt", "lgkmcnt"), waits.unpack_waitcnt(generation, value)))
        elif self.name.endswith("cnt_dscnt"):
            counts = dict(zip(self.name.split("_")[2:], waits.unpack_with_dscnt(value)))
        else:  # a register operand adds an unknown amount
            counts = {} if self.reads else {self.name.rpartition("_")[2]: value}
        limits = counter_limits(generation)
        return {name: count for name, count in counts.items() if count < limits.get(name, 0)}


def counter_limits(generation: int) -> dict[str, int]:
    """For each memory counter, the count that means "do not wait"."""
    vm, lgkm = waits.vm_maximum(generation), waits.lgkm_maximum(generation)
    if generation >= 12:
        return {"loadcnt": vm, "storecnt": waits.STORE_MAXIMUM, "dscnt": lgkm, "kmcnt": waits.KM_MAXIMUM}
    return {"vmcnt": vm, "vscnt": waits.STORE_MAXIMUM, "lgkmcnt": lgkm, "expcnt": waits.EXP_MAXIMUM}


class Step:
    """An instruction at its place in a function."""

    __slots__ = ("address", "before", "facts", "function", "index", "line", "next", "symbol")

    def __init__(self, facts: Facts, address: int | None = None, line: int | None = None) -> None:
        self.facts = facts
        self.address = address  # in a code object
        self.line = line  # in assembly text
        self.function = ""
        self.symbol = ""  # whose address it takes, or which it calls
        self.index = 0
        self.next: list[Step] = []
        self.before: list[Step] = []

    def falls_through(self) -> bool:
        return not self.facts.name.startswith(("s_branch", "s_setpc", "s_endpgm", "s_rfe", "s_code_end"))

    def leaves_function(self) -> bool:
        """A call, a return or a tail call. A long branch has a successor."""
        return self.facts.is_call or (self.facts.name == "s_setpc_b64" and not self.next)

    def lead_to(self, other: Step) -> None:
        if other not in self.next if len(self.next) < len(other.before) else self not in other.before:
            self.next.append(other)
            other.before.append(self)
