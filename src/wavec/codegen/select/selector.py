"""The registers of nodes, and the making of instructions.

Selection walks backwards, so a node becomes code only if an instruction has asked for its register. Rules may give
any operand to any instruction: `legalize` adds the copies that the encoding needs.
"""

from __future__ import annotations

from mypy_extensions import i32, i64

from wavec.codegen import convention
from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import Node
from wavec.codegen.machine import Inst, MachineFunction, Reg, fixed, literal
from wavec.isa import instruction as i
from wavec.isa.instruction import Opcode


class Selector:
    def __init__(self, g: Graph, function: MachineFunction) -> None:
        self.g = g
        self.function = function
        self.isa = g.isa
        self.target = g.target
        self.wave64 = g.target.wave == 64
        self.mask_suffix = "_b64" if self.wave64 else "_b32"
        self.node = g.zero  # the one being selected
        self.insts: list[Inst] = []  # of the block, backwards, but for the node's own
        self.first_own: i64 = 0
        self.frame_base = convention.FRAME_POINTER if g.has_calls or g.dynamic_stack else convention.STACK_POINTER
        self.uses_lds = False

    def start(self, node: Node) -> None:
        self.node = node
        self.first_own = len(self.insts)

    def reverse_own(self) -> None:
        insts = self.insts
        low, high = self.first_own, i64(len(insts) - 1)
        while low < high:
            insts[low], insts[high] = insts[high], insts[low]
            low, high = low + 1, high - 1

    def reg(self, node: Node) -> Reg:
        reg = node.reg
        if reg is not None:
            return reg
        op = node.op
        if op == n.CONST:
            reg = literal(node.value)
        elif op == n.UNDEF:
            reg = m.UNDEFINED
        elif op == n.SPECIAL:
            reg = fixed(node.value)
        elif op == n.ESCAPE and node.args[0].vector:
            reg = self.reg(node.args[0])
            reg.uses += node.uses
        else:
            if node.condition or not node.vector:
                reg = self.function.new_reg(m.SGPR)
                reg.is_mask = node.condition
            else:
                reg = self.function.new_reg(m.WHOLE_WAVE if node.flags & n.IN_WHOLE_WAVE else m.VGPR)
            reg.uses = node.uses if node.visit == self.g.visits else i32(0)
            reg.block = node.block.index
            (node.args[0] if op == n.PART else node).needed = True
        node.reg = reg
        return reg

    def regs(self, nodes: list[Node]) -> list[Reg]:
        if len(nodes) == 2:  # a display is made at its size, where a comprehension has to grow
            return [self.reg(nodes[0]), self.reg(nodes[1])]
        return [self.reg(node) for node in nodes]

    def mask(self, node: Node) -> list[Reg]:
        """A condition as a lane mask. A scalar one is all ones or zero."""
        low = self.reg(node)
        if not self.wave64:
            return [low]
        if low.bank != m.SGPR:
            return [low, low]
        upper = node.upper_reg
        if upper is None:
            upper = node.upper_reg = self.function.new_reg(m.SGPR)
            upper.uses, upper.block = low.uses, low.block
        return [low, upper]

    def results(self, node: Node) -> list[Reg]:
        if not node.parts:
            return self.mask(node) if node.condition else [self.reg(node)]
        regs: list[Reg] = []
        for part in node.parts:
            if not part.condition:
                regs.append(self.reg(part))
            else:
                regs.extend(self.unused_mask() if part.reg is None else self.mask(part))
        return regs

    def temporary(self, bank: int) -> Reg:
        reg = self.function.new_reg(m.WHOLE_WAVE if bank == m.VGPR and self.node.flags & n.IN_WHOLE_WAVE else bank)
        reg.uses = 1
        reg.block = self.node.block.index
        return reg

    def temporary_mask(self) -> list[Reg]:
        low = self.temporary(m.SGPR)
        low.is_mask = True
        return [low, self.temporary(m.SGPR)] if self.wave64 else [low]

    def unused_mask(self) -> list[Reg]:
        if self.target.generation < 10:
            return self.temporary_mask()
        return [fixed(i.NULL)] * (2 if self.wave64 else 1)

    def exec_mask(self) -> list[Reg]:
        return [fixed(i.EXEC), fixed(i.EXEC_HI)] if self.wave64 else [fixed(i.EXEC)]

    def emit(self, name: str, defs: list[Reg], uses: list[Reg]) -> Inst:
        return self.emit_opcode(self.isa.get(name), defs, uses)

    def emit_opcode(self, op: Opcode, defs: list[Reg], uses: list[Reg]) -> Inst:
        inst = Inst(op, defs, uses)
        if op.flags & i.HAS_LONG and op.format < i.VOP3:
            inst.form = i.LONG
        inst.position = self.node.position
        inst.whole_wave = self.node.flags & n.IN_WHOLE_WAVE != 0
        inst.pinned = inst.whole_wave or (len(defs) == 1 and defs[0].code == i.M0)
        self.insts.append(inst)
        return inst

    def define(self, name: str, args: list[Node]) -> Inst:
        """The current node as one instruction with one word of result."""
        return self.emit(name, [self.reg(self.node)], self.regs(args))

    def absorbs(self, arg: Node, op: int) -> bool:
        """Whether the current node can compute this operand itself, at no cost to others."""
        return arg.op == op and arg.uses == 1 and arg.block is self.node.block and self._same_unit(arg)

    def absorbs_pair(self, low: Node, high: Node, op: int) -> bool:
        if not n.is_pair(low, high, op) or low.uses != 1 or high.uses != 1:
            return False
        return low.block is self.node.block and self._same_unit(low)

    def _same_unit(self, arg: Node) -> bool:
        return arg.vector == self.node.vector and (arg.flags ^ self.node.flags) & n.IN_WHOLE_WAVE == 0

    def fits_bus(self, args: list[Node]) -> bool:
        """Whether one long instruction can read all of these with no copy to a VGPR."""
        scalars = 0
        literals = 0
        for arg in args:
            if arg.op == n.CONST:
                literals += 0 if -16 <= n.signed(arg.value) <= 64 else 1
            elif not arg.vector:
                scalars += 1
        return literals < 2 and scalars + literals <= self.isa.constant_bus
