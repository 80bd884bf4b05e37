"""Nodes and blocks of the word graph.

A node is one dword or one condition. An integer narrower than its words leaves the bits above it undefined, and
a vector has separate words for each element. An operation with several results stands for the first of them, and
has a PART node for each of the others.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.codegen.machine import Access, Reg
from wavec.isa.instruction import PSEUDO, Opcode

WORD: Final = 0xFFFFFFFF
SIGN: Final = 0x80000000

# Leaves and joins.
CONST: Final = 0  # as a condition, 0 or WORD
UNDEF: Final = 1
INPUT: Final = 2  # `value` is the register in which it arrives
SPECIAL: Final = 3  # `value` is an operand code that is read where it is used
PART: Final = 4
PHI: Final = 5
ESCAPE: Final = 6  # a value as each lane saw it last in a divergent loop
FRAME: Final = 7  # the private address `value` bytes into the function's frame
SYMBOL: Final = 8  # two words: the address of `Named.name`, plus `value`

# Words. Shifts take their amount modulo 32.
ADD: Final = 10
SUB: Final = 11
MUL: Final = 12
MULHI_U: Final = 13
MULHI_S: Final = 14
AND: Final = 15
OR: Final = 16
XOR: Final = 17
SHL: Final = 18
LSHR: Final = 19
ASHR: Final = 20
UMIN: Final = 21
UMAX: Final = 22
SMIN: Final = 23
SMAX: Final = 24
FIELD_S: Final = 25  # a sign-extended bit field; `value` is offset | width << 8
PACK: Final = 26  # the low `value` bits of two words, side by side
SELECT: Final = 27
UNIFORM: Final = 28  # a value that all lanes share, moved to an SGPR

# Conditions.
ICMP: Final = 30  # `value` is an `ir.ops` predicate
ICMP64: Final = 31
BOTH: Final = 32
EITHER: Final = 33
DIFFER: Final = 34
NOT: Final = 35
CARRY: Final = 36  # out of the scalar ADD that is its argument; only as the condition that ends a block

# Pairs of words, low word first.
ADD64: Final = 40
SUB64: Final = 41
SHL64: Final = 42
LSHR64: Final = 43
ASHR64: Final = 44
MUL_WIDE_U: Final = 45
MUL_WIDE_S: Final = 46

NATIVE: Final = 50  # the instruction `opcode`; `value` is its `control`
BALLOT: Final = 51
LANE_BIT: Final = 52  # the condition that a scalar mask holds for each lane
DPP_MOVE: Final = 53  # (source, old); `value` is the DPP control, or with AS_GIVEN the lanes of DPP8
SET_INACTIVE: Final = 54
LEAVE_WHOLE_WAVE: Final = 55
LOAD: Final = 56

# From here on a node is kept even if nothing uses it.
STORE: Final = 60
ATOMIC: Final = 61
FENCE: Final = 62
EFFECT: Final = 63  # the instruction `opcode`; `value` is its immediate
CALL: Final = 64
RETURN: Final = 65
STACK_ALLOCATE: Final = 66
ASSEMBLY: Final = 67

# Flags.
CONTRACT: Final = 1
CLAMP: Final = 2
CONVERGENT: Final = 4  # depends on which lanes are active, so it stays in its block
IN_WHOLE_WAVE: Final = 8
KEEP: Final = 16  # a load that must happen
SIGN_EXTENDS: Final = 32  # a narrow load
AS_GIVEN: Final = 64  # a NATIVE node whose `value` is its `modifiers`, and into which nothing is folded
TO_HIGH_HALF: Final = 128  # a 16-bit load; its data, if any, gives the other half
TO_LOW_HALF: Final = 256
GUARDED: Final = 512  # a load or store whose last argument is its condition; a load's data is for the other lanes

# Memory paths.
SCALAR_PATH: Final = 0
GLOBAL_PATH: Final = 1
FLAT_PATH: Final = 2
LDS_PATH: Final = 3
SCRATCH_PATH: Final = 4
BUFFER_PATH: Final = 5  # the address is [vector offset, scalar offset, four resource words], then any index

FLOAT_RELATIONS: Final = "f eq gt ge lt le lg o u nlg nle nlt nge ngt neq t".split()  # by fcmp predicate
NO_SECOND: Final = 1 << 40
NO_OPCODE: Final = Opcode("", PSEUDO)
NO_NODES: Final[list[Node]] = []


class NodeBlock:
    def __init__(self, index: int) -> None:
        self.index: i32 = index
        self.source_index: i32 = 0  # of the IR block
        self.phis: list[Node] = []
        self.nodes: list[Node] = []
        self.preds: list[NodeBlock] = []
        self.succs: list[NodeBlock] = []  # where the condition holds, then where it does not
        self.condition: Node | None = None
        self.divergent = False
        self.preheader: NodeBlock | None = None  # of the innermost loop around this block
        self.uniform_until: i32 = 1 << 30


class Node:
    def __init__(self, op: i32, args: list[Node], block: NodeBlock, id: i32) -> None:
        self.op: i32 = op
        self.args = args
        self.block = block
        self.id: i32 = id
        self.value = 0
        self.flags: i32 = 0
        self.opcode = NO_OPCODE
        self.vector = False  # made by the vector unit: a VGPR, or a mask that can differ between lanes
        self.condition = False
        self.zeros = 0  # the bits known to be zero
        self.signs: i32 = 1  # how many of the top bits are known to be equal
        self.parts = NO_NODES  # all results, itself first, if there are several
        self.position: i32 = -1
        self.uses: i32 = 0
        self.key: i32 = 0  # its hash
        self.same_hash: Node | None = None
        self.replacement: Node | None = None
        self.visit: i32 = 0  # the last count of uses that found it alive
        self.needed = False  # selection has asked for one of its results
        self.reg: Reg | None = None
        self.upper_reg: Reg | None = None  # of a mask in wave64

    def words(self) -> list[Node]:
        return self.parts if self.parts else [self]

    def is_const(self, value: int) -> bool:
        return self.op == CONST and self.value == value


class Named(Node):
    """A symbol, a call or a return. `places` has the register of each argument, then of each result."""

    def __init__(self, op: i32, args: list[Node], block: NodeBlock, id: i32) -> None:
        super().__init__(op, args, block, id)
        self.name = ""
        self.defined = False
        self.places: list[int] = []


class MemoryNode(Node):
    """`args` are `address_words` words of address, then the data. The constant offset is in `access`."""

    def __init__(self, op: i32, args: list[Node], block: NodeBlock, id: i32, access: Access) -> None:
        super().__init__(op, args, block, id)
        self.access = access
        self.path = GLOBAL_PATH
        self.address_words = 0
        self.operation = ""  # of an atomic: "add", "cmpswap" ...; of a formatted buffer access: its opcode
        self.cache = 0
        self.second_offset = NO_SECOND  # an LDS access to two places, each of half the size
        self.immediate = 0  # the part of the offset that the instruction holds


def modifiers(control: int, op_sel: int, op_sel_hi: int, neg: int) -> int:
    return control | op_sel << 16 | op_sel_hi << 20 | neg << 24


def signed(word: int) -> int:
    return word - (1 << 32) if word & SIGN else word


def leading_zeros(node: Node) -> int:
    return 32 - (node.zeros ^ WORD).bit_length()


def trailing_zeros(node: Node) -> int:
    zeros = node.zeros
    return (zeros ^ (zeros + 1)).bit_length() - 1


def is_pair(low: Node, high: Node, op: int) -> bool:
    """Whether the two words are the two results of one `op`."""
    return low.op == op and high.op == PART and high.args[0] is low


def is_negation(node: Node, sign: int) -> bool:
    """Whether it only flips these sign bits of `args[0]`."""
    return node.op == XOR and node.args[1].is_const(sign)


def is_in_tuple(node: Node) -> bool:
    return node.op == PART or (len(node.parts) > 1 and not node.parts[1].condition)


def are_neighbours(low: Node, high: Node) -> bool:
    """Whether they are an even result of one operation and the next."""
    return high.op == PART and high.value & 1 == 1 and high.args[0].parts[high.value - 1] is low


def is_sign_of(high: Node, low: Node) -> bool:
    if high.op == CONST:
        return (
            low.zeros & SIGN != 0 if high.value == 0 else low.op == CONST and low.value >= SIGN and high.value == WORD
        )
    return high.op == ASHR and high.args[0] is low and high.args[1].is_const(31)


def low_bits(node: Node, mask: int) -> Node:
    """The simplest node that agrees with this one in the low bits `mask`."""
    while _kept_bits(node) & mask == mask:
        node = node.args[0]
    return node


def _kept_bits(node: Node) -> int:
    """The bits that the node passes on from its first argument."""
    op = node.op
    if op == AND:
        return node.args[1].value if node.args[1].op == CONST else 0
    if op == PACK:
        return (1 << node.value) - 1
    return (1 << (node.value >> 8)) - 1 if op == FIELD_S and node.value & 255 == 0 else 0


def shift_of(node: Node, mask: int) -> int:
    """k, if the low bits `mask` of this node are those of `args[0] >> k`; else 0."""
    if (node.op == LSHR or node.op == ASHR) and node.args[1].op == CONST:
        amount = node.args[1].value
        return amount if mask << amount <= WORD else 0
    if node.op == FIELD_S and mask >> (node.value >> 8) == 0:
        return node.value & 255
    return 0
