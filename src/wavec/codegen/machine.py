"""Machine SSA: registers, instructions, blocks and functions.

Every SSA value is one dword. An operand that needs a tuple lists its dwords one after another, and the
allocator puts them side by side. Register assignment fills the operand slots that `Inst` inherits;
the passes after it read only those.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32, i64

from wavec.codegen.context import FunctionContext
from wavec.ir.ops import MONOTONIC
from wavec.ir.values import Value
from wavec.isa.constants import inline_code
from wavec.isa.instruction import (
    B32,
    EXEC,
    HAS_LONG,
    INLINE_ZERO,
    LITERAL,
    LONG,
    NONE,
    PSEUDO,
    READS_SCC,
    VOP3,
    WRITES_SCC,
    Instruction,
    Opcode,
)
from wavec.isa.operands import set_operand

# Banks. The first three are assigned by the allocator.
SGPR: Final = 0
VGPR: Final = 1
WHOLE_WAVE: Final = 2  # VGPRs whose inactive lanes matter
FIXED: Final = 3  # an operand code that never changes: EXEC, M0, an inline constant, NONE
LITERAL_BANK: Final = 4
UNDEFINED_BANK: Final = 5

# Synchronisation scopes.
SINGLE_THREAD: Final = 0
WAVEFRONT: Final = 1
WORKGROUP: Final = 2
AGENT: Final = 3
SYSTEM: Final = 4

RELAXED: Final = MONOTONIC  # the strongest ordering that other accesses may move across

# Kinds of memory, as bits.
GLOBAL_MEMORY: Final = 1
LDS_MEMORY: Final = 2
SCRATCH_MEMORY: Final = 4
ANY_MEMORY: Final = 7

# How `Inst.symbol` fills the literal.
REL32_LO: Final = 1  # the low half of symbol + addend - the literal's own address
REL32_HI: Final = 2
GOTPCREL32_LO: Final = 3
GOTPCREL32_HI: Final = 4

FENCE: Final = Opcode("p_fence", PSEUDO)  # its `access` says what it orders; the memory model expands it
# These are gone when registers have been assigned.
ENTRY: Final = Opcode("p_entry", PSEUDO)  # defines the inputs
UNDEFINE: Final = Opcode("p_undefine", PSEUDO)  # gives an undefined value a register
DIVERGENT_BRANCH: Final = Opcode("p_divergent_branch", PSEUDO)  # on the lane mask that it uses
UNIFORM_BRANCH: Final = Opcode("p_uniform_branch", PSEUDO)
UNIFORM_BRANCH.flags = READS_SCC
WAVE_BARRIER: Final = Opcode("p_wave_barrier", PSEUDO)  # no memory access moves across it
SCHEDULING_BARRIER: Final = Opcode("p_scheduling_barrier", PSEUDO)  # nothing does
SYMBOL_ADDRESS: Final = Opcode("p_symbol_address", PSEUDO)
SYMBOL_ADDRESS.flags = WRITES_SCC
SYMBOL_ADDRESS.dst_size = 2
# v_permlane16_swap and v_permlane32_swap change both operands, so those are allocated as one tied pair.
LANE_SWAPS: Final = {rows: Opcode(f"p_permlane{rows}_swap_b32", PSEUDO) for rows in ("16", "32")}
for _swap in LANE_SWAPS.values():
    _swap.dst_size = 2
SPILL: Final = Opcode("p_spill", PSEUDO)  # from `src0` to its `spill`
SPILL.src_sizes, SPILL.src_types = [1], [B32]
RELOAD: Final = Opcode("p_reload", PSEUDO)
ASYNC_MARK: Final = Opcode("p_async_mark", PSEUDO)  # closes a group of asynchronous loads to LDS
ASYNC_WAIT: Final = Opcode("p_async_wait", PSEUDO)  # waits until at most `offset` groups are in flight


class Access:
    """What a memory instruction or fence touches, and how it is ordered."""

    def __init__(self, memory: int) -> None:
        self.memory: i32 = memory  # the kinds that it may touch
        self.ordering: i32 = 0  # from `ir.ops`; a cmpxchg's two are merged
        self.scope: i32 = SYSTEM
        self.orders: i32 = ANY_MEMORY  # the kinds that its ordering covers: fewer for "one-as" scopes and tagged fences
        self.volatile = False
        self.nontemporal = False
        self.invariant = False  # nothing writes this memory while the kernel runs
        self.align = 1
        self.size = 0  # in bytes
        self.root: Value | None = None  # the object that it lies in, if no other root can overlap that
        self.type_class: i32 = 0  # from `analysis.access_types`
        self.base = -1  # accesses with equal `base` differ only by `offset`
        self.offset = 0
        self.inside = 0  # an offset at which the base is known to point into the same object
        self.alias_scopes: tuple[int, ...] = ()  # !alias.scope: for each domain, a bit per scope
        self.noalias = 0  # !noalias, in the same bits
        self.asynchronous = False  # a load to LDS that only ASYNC_WAIT waits for

    def copy(self) -> Access:
        made = Access(self.memory)
        made.ordering = self.ordering
        made.scope = self.scope
        made.orders = self.orders
        made.volatile = self.volatile
        made.nontemporal = self.nontemporal
        made.invariant = self.invariant
        made.align = self.align
        made.size = self.size
        made.root = self.root
        made.type_class = self.type_class
        made.base = self.base
        made.offset = self.offset
        made.inside = self.inside
        made.alias_scopes = self.alias_scopes
        made.noalias = self.noalias
        made.asynchronous = self.asynchronous
        return made

    def is_plain(self) -> bool:
        return self.ordering == 0 and not self.volatile

    def is_like(self, other: Access) -> bool:
        same_scopes = self.noalias == other.noalias and self.alias_scopes == other.alias_scopes
        return self.invariant == other.invariant and self.nontemporal == other.nontemporal and same_scopes

    def may_overlap(self, other: Access) -> bool:
        if self.memory & other.memory == 0 or self.invariant or other.invariant:
            return False
        if self.base >= 0 and self.base == other.base:
            return self.offset < other.offset + other.size and other.offset < self.offset + self.size
        if self.root is not None and other.root is not None and self.root is not other.root:
            return False
        return not (self.has_other_type(other) or self._is_excluded_by(other) or other._is_excluded_by(self))

    def has_other_type(self, other: Access) -> bool:
        return self.type_class != other.type_class and self.type_class != 0 and other.type_class != 0

    def _is_excluded_by(self, other: Access) -> bool:
        return other.noalias != 0 and any(scopes & ~other.noalias == 0 for scopes in self.alias_scopes)


class Web:
    """Values that tuples want at fixed distances from one another: each at `base + Reg.offset`."""

    def __init__(self, align: int) -> None:
        self.members: list[Reg] = []
        self.size = 0
        self.align = align  # of `base`
        self.occupied = 0  # a bit per offset
        self.lasting = 0  # the offsets whose value has several uses
        self.base = -1


class Reg:
    """One dword: an SSA value, a fixed operand code or a literal."""

    def __init__(self, bank: i32, id: i32, code: int) -> None:
        self.bank: i32 = bank
        self.id: i32 = id
        self.code = code  # the operand code, or NONE while it is in no register; a literal's value
        self.block: i32 = 0  # index of the block that defines it
        self.uses: i32 = 0
        self.is_mask = False
        self.constant: Reg | None = None  # then it is made again instead of being spilled
        self.web: Web | None = None
        self.offset = 0
        self.phi: Phi | None = None  # one that it flows into
        self.wanted: i32 = NONE  # the register in which an instruction will need it
        self.crosses_call = False
        self.mark: i32 = -1  # scratch space for one pass at a time
        self.last: i32 = -1  # likewise: its last use in the current block
        self.next_use: i32 = -1  # as last looked up, and from where
        self.next_use_from: i32 = 1 << 30
        self.entered: i32 = -1  # the last block that the allocator found it alive at the start of
        self.exit_code: i32 = NONE  # its register at the end of the block that defines it
        self.spill: Spill | None = None


class Spill:
    """The home in memory of a spilled value, with the positions between which it is in use."""

    def __init__(self, id: int) -> None:
        self.id = id
        self.start = -1
        self.end = -1
        self.slot = -1
        self.following: Spill | None = None  # stored with it, and so given the next slot
        self.follows = False
        self.phi_block: MachineBlock | None = None  # of the phi that it was made for
        self.owners: list[Reg] = []  # a phi and its sources share a home where their lives allow


NO_REGS: Final[list[Reg]] = []
NO_PLACES: Final[list[int]] = []
UNDEFINED: Final = Reg(UNDEFINED_BANK, -1, INLINE_ZERO)
SAVED_EXEC: Final = Reg(FIXED, -1, EXEC)  # in whole-wave code: the lanes that were active before


def fixed(code: int) -> Reg:
    return Reg(FIXED, -1, code)


def literal(value: int) -> Reg:
    return Reg(LITERAL_BANK, -1, value)


class Inst(Instruction):
    """`uses` holds the dwords of the operands one after another, and `sizes` how many each has.

    Operand k fills source slot k, if the opcode has one. `defs` holds `dst`, then `dst2`.
    """

    def __init__(self, op: Opcode, defs: list[Reg] = NO_REGS, uses: list[Reg] = NO_REGS) -> None:
        super().__init__(op)
        self.defs = defs
        self.uses = uses
        self.sizes = op.src_sizes
        self.tied: i32 = -1  # the operand whose registers `dst` must take
        self.early_clobber = False  # no result may share a register with an operand
        self.places = NO_PLACES  # for each use, then each def: the register that it must be in, or NONE
        self.whole_wave = False
        self.guarded = False  # a memory instruction whose fifth operand is the mask of the lanes that run it
        self.pinned = False  # the scheduler moves nothing across it
        self.is_call = False
        self.only_vgprs = False  # it has no operand in another bank; known once VGPRs are assigned
        self.role: i64 = 0  # these four are set by `finish.roles`
        self.reads: i64 = 0
        self.more_reads: i64 = 0  # of `pair`
        self.writes: i64 = 0
        self.access: Access | None = None
        self.target: MachineBlock | None = None  # of a branch
        self.symbol = ""  # what the literal refers to; `offset` is then the addend
        self.relocation: i32 = 0
        self.position: i32 = -1  # of the IR instruction that it came from
        self.spill: Spill | None = None

    def writes_scc(self) -> bool:
        return self.guarded or self.op.flags & WRITES_SCC != 0

    def overwrites(self, slot: int) -> bool:
        return slot == self.tied


class Phi:
    def __init__(self, reg: Reg, sources: list[Reg]) -> None:
        self.reg = reg
        self.sources = sources  # one for each predecessor
        self.code = NONE  # its register at the start of the block, once chosen
        self.position: i32 = -1  # as in `Inst`


class MachineBlock:
    """Once registers are assigned, a block ends in its branches, if any, and else falls into the next one.

    Until then a block with two successors ends in one conditional branch, to the first of them.
    """

    def __init__(self) -> None:
        self.index: i32 = -1
        self.phis: list[Phi] = []
        self.insts: list[Inst] = []
        self.preds: list[MachineBlock] = []
        self.succs: list[MachineBlock] = []
        self.depth: i32 = 0  # of loops
        self.pressure: i32 = 0  # the most VGPRs in use at once, as scheduled
        self.live_in: list[Reg] = []  # without its phis

    def is_loop_header(self) -> bool:
        """Its latch is then its last predecessor."""
        return len(self.preds) > 0 and self.preds[-1].index >= self.index


class MachineFunction:
    def __init__(self, context: FunctionContext) -> None:
        self.context = context
        self.blocks: list[MachineBlock] = []  # in address order, with `index` set
        self.vgprs = 0  # one more than the highest in use, without callees
        self.agprs = 0
        self.sgprs = 0
        self.uses_vcc = False
        self.frame_size = 0  # bytes of scratch per lane, without callees
        self.dynamic_stack = False
        self.vgpr_spills = 0
        self.sgpr_spills = 0
        self.has_calls = False
        self.has_whole_wave = False
        self.has_assembly = False
        self.has_matrices = False
        self.has_guards = False
        self.spill_count = 0  # of homes not yet given slots
        self.register_count: i32 = 0  # of SSA values
        self.roles: i64 = 0  # of all its instructions

    def __del__(self) -> None:
        """Blocks form cycles. Emptied, they leave the collector nothing to walk."""
        for block in self.blocks:
            block.insts.clear()
            block.live_in.clear()
            block.preds.clear()
            block.succs.clear()

    def new_spill(self) -> Spill:
        self.spill_count += 1
        return Spill(self.spill_count)

    def new_reg(self, bank: i32) -> Reg:
        self.register_count += 1
        return Reg(bank, self.register_count - 1, NONE)

    def make(self, name: str, dst: int, src0: int = NONE, src1: int = NONE) -> Inst:
        """An instruction on physical registers."""
        op = self.context.isa.get(name)
        inst = Inst(op)
        inst.form = LONG if op.flags & HAS_LONG and op.format < VOP3 else 0
        inst.dst, inst.src0, inst.src1 = dst, src0, src1
        return inst

    def with_constant(self, inst: Inst, slot: int, value: int) -> Inst:
        code = inline_code(self.context.isa, value, B32)
        set_operand(inst, slot, code if code >= 0 else LITERAL)
        if code < 0:
            inst.literal = value
            inst.form = 0
        return inst

    def show(self, after: str) -> None:
        observer = self.context.options.observer
        if observer is not None:
            observer(after, self)

    def number_blocks(self) -> None:
        for index, block in enumerate(self.blocks):
            block.index = index
