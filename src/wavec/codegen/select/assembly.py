"""A statement of inline assembly as one instruction with many operands."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import AssemblyInst, AssemblyNode
from wavec.codegen.machine import Reg
from wavec.codegen.regalloc import webs
from wavec.codegen.select.selector import Selector
from wavec.isa.instruction import AGPR0, FLAT_SCRATCH, NONE


def select_assembly(s: Selector, node: AssemblyNode) -> None:
    statement = node.statement
    function = s.function
    function.has_assembly = s.uses_lds = True
    uses: list[Reg] = []
    for operand in statement.inputs:
        for arg in node.args[len(uses) : len(uses) + operand.size]:
            reg = s.reg(arg)
            # An input that an output overwrites cannot share its register with another input.
            if reg.bank == m.FIXED or reg.bank == m.WHOLE_WAVE or (operand.tied and node.args.count(arg) > 1):
                source, reg = reg, s.temporary(operand.bank)
                scalar_move = "v_readfirstlane_b32" if arg.vector else "s_mov_b32"
                s.emit("v_mov_b32" if operand.bank == m.VGPR else scalar_move, [reg], [source])
            uses.append(reg)
    defs = s.regs(node.words()) if statement.outputs else m.NO_REGS
    start = 0
    for operand in statement.outputs:
        if operand.size > 1 and operand.named == NONE:
            web = m.Web(webs.tuple_alignment(operand.bank, operand.size, s.target.has("vgpr-align2")))
            for index in range(operand.size):
                webs.join(web, defs[start + index], index)
        start += operand.size
    for code in statement.written_registers():
        if AGPR0 <= code < FLAT_SCRATCH:
            function.agprs = max(function.agprs, code + 1 - AGPR0)
    inst = AssemblyInst(statement, defs, uses)
    inst.position = node.position
    inst.pinned = statement.is_ordered
    s.insts.append(inst)
