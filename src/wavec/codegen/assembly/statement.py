"""One statement of inline assembly, as a node and as an instruction.

An operand whose register the allocator does not hand out (an AGPR, M0, SCC, the stack pointer) is *staged*: its value
lives in an ordinary register, and moves around the text carry it to and fro.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import Node, NodeBlock
from wavec.codegen.machine import SGPR, Inst, Reg
from wavec.isa.instruction import NONE, PSEUDO, WRITES_SCC, Opcode

ASSEMBLY: Final = Opcode("p_assembly", PSEUDO)
ASSEMBLY.flags = WRITES_SCC


class Operand:
    def __init__(self, size: int) -> None:
        self.size = size  # in dwords; 0 for a constant
        self.bank = SGPR
        self.constant = 0
        self.named = NONE  # the register that the text must see, if it is not free to choose
        self.home = NONE  # the register that the allocator chose
        self.is_staged = False
        self.is_early = False  # an output that is written before the inputs have been read
        self.tied: Operand | None = None  # the other one of an input and an output that share a register

    def place(self, index: int) -> int:
        """The register of one of its dwords, as far as that is decided."""
        first = self.home if self.home != NONE or self.is_staged else self.named
        return NONE if first == NONE else first + index


class Statement:
    def __init__(self, text: str) -> None:
        self.text = text
        self.operands: list[Operand] = []  # as the text numbers them
        self.outputs: list[Operand] = []
        self.inputs: list[Operand] = []  # those in registers
        self.clobbers: list[int] = []
        self.saved: dict[int, int] = {}  # reserved SGPRs that it writes, and where each is kept meanwhile
        self.is_ordered = False

    def written_registers(self) -> list[int]:
        """Of those that it names."""
        codes = self.clobbers.copy()
        for operand in self.outputs + [operand for operand in self.inputs if operand.is_staged]:
            if operand.named != NONE:
                codes.extend(range(operand.named, operand.named + operand.size))
        return codes


class AssemblyNode(Node):
    def __init__(self, args: list[Node], block: NodeBlock, id: int, statement: Statement) -> None:
        super().__init__(n.ASSEMBLY, args, block, id)
        self.statement = statement


class AssemblyInst(Inst):
    """It has an operand slot for each input in a register, and the dwords of all outputs as `defs`."""

    def __init__(self, statement: Statement, defs: list[Reg], uses: list[Reg]) -> None:
        super().__init__(ASSEMBLY, defs, uses)
        self.statement = statement
        self.sizes = [operand.size for operand in statement.inputs]
        self.find_places()

    def find_places(self) -> None:
        self.places = [
            operand.place(index)
            for operand in self.statement.inputs + self.statement.outputs
            for index in range(operand.size)
        ]

    def overwrites(self, slot: int) -> bool:
        operand = self.statement.inputs[slot]
        return operand.tied is not None and operand.named == NONE
