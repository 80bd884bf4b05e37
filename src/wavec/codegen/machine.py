"""Machine SSA: registers, instructions, blocks and functions.

Every SSA value is one dword. An operand that needs a tuple lists its dwords one after another, and the
instruction's `joins` bits tie them together. Register assignment fills the operand slots that `Inst` inherits;
the passes after it read only those.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.context import FunctionContext
from wavec.ir.values import Value
from wavec.isa.instruction import PSEUDO, Instruction, Opcode

# Banks. The first three are assigned by the allocator.
SGPR: Final = 0
VGPR: Final = 1
WHOLE_WAVE: Final = 2  # VGPRs whose inactive lanes matter
FIXED: Final = 3  # an operand code that never changes: EXEC, M0, an inline constant, NONE
LITERAL_BANK: Final = 4

# Synchronisation scopes.
SINGLE_THREAD: Final = 0
WAVEFRONT: Final = 1
WORKGROUP: Final = 2
AGENT: Final = 3
SYSTEM: Final = 4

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
ASYNC_MARK: Final = Opcode("p_async_mark", PSEUDO)  # closes a group of asynchronous loads to LDS
ASYNC_WAIT: Final = Opcode("p_async_wait", PSEUDO)  # waits until at most `offset` groups are in flight


class Access:
    """What a memory instruction or fence touches, and how it is ordered."""

    def __init__(self, memory: int) -> None:
        self.memory = memory  # the kinds that it may touch
        self.ordering = 0  # from `ir.ops`; a cmpxchg's two are merged
        self.scope = SYSTEM
        self.orders = ANY_MEMORY  # the kinds that its ordering covers: fewer for "one-as" scopes and tagged fences
        self.volatile = False
        self.nontemporal = False
        self.invariant = False  # nothing writes this memory while the kernel runs
        self.align = 1
        self.size = 0  # in bytes
        self.root: Value | None = None  # the object that it lies in, if no other root can overlap that
        self.base = -1  # accesses with equal `base` differ only by `offset`
        self.offset = 0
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
        made.base = self.base
        made.offset = self.offset
        made.alias_scopes = self.alias_scopes
        made.noalias = self.noalias
        made.asynchronous = self.asynchronous
        return made

    def may_overlap(self, other: Access) -> bool:
        if self.memory & other.memory == 0 or self.invariant or other.invariant:
            return False
        if self.base >= 0 and self.base == other.base:
            return self.offset < other.offset + other.size and other.offset < self.offset + self.size
        return self.root is None or other.root is None or self.root is other.root


class Reg:
    """One dword: an SSA value, a fixed operand code or a literal."""

    def __init__(self, bank: int, id: int, code: int) -> None:
        self.bank = bank
        self.id = id
        self.code = code  # the operand code; a literal's value


NO_REGS: Final[list[Reg]] = []


class Inst(Instruction):
    def __init__(self, op: Opcode, defs: list[Reg] = NO_REGS, uses: list[Reg] = NO_REGS) -> None:
        super().__init__(op)
        self.defs = defs
        self.uses = uses
        self.access: Access | None = None
        self.target: MachineBlock | None = None  # of a branch
        self.symbol = ""  # what the literal refers to; `offset` is then the addend
        self.relocation = 0
        self.position = -1  # of the IR instruction that it came from
        self.role: i64 = 0  # these four are set by `finish.roles`
        self.reads: i64 = 0
        self.more_reads: i64 = 0  # of `pair`
        self.writes: i64 = 0


class MachineBlock:
    """Once registers are assigned, a block ends in its branches, if any, and else falls into the next one."""

    def __init__(self) -> None:
        self.index = -1
        self.insts: list[Inst] = []
        self.preds: list[MachineBlock] = []
        self.succs: list[MachineBlock] = []
        self.depth = 0  # of loops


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
        self.roles: i64 = 0  # of all its instructions
