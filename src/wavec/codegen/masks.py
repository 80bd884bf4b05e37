"""Makes the scalar instructions that work on lane masks, at either wave size."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.machine import NO_REGS, Inst, MachineFunction, Reg
from wavec.codegen.regalloc import webs
from wavec.isa import instruction as i
from wavec.isa.operands import set_operand


class Masks:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.size = function.context.target.wave >> 5
        self.suffix = "_b64" if self.size == 2 else "_b32"
        self.exec = [m.fixed(i.EXEC)] * self.size

    def new_mask(self) -> list[Reg]:
        mask = [self.function.new_reg(m.SGPR) for _ in range(self.size)]
        if self.size == 2:
            web = m.Web(2)
            webs.join(web, mask[0], 0)
            webs.join(web, mask[1], 1)
        return mask

    def emit(self, insts: list[Inst], stem: str, result: list[Reg], a: list[Reg], b: list[Reg] = NO_REGS) -> list[Reg]:
        inst = Inst(self.function.context.isa.get(stem + self.suffix), result, a + b)
        inst.dst = result[0].code
        for slot, operand in enumerate([a, b] if b else [a]):
            if operand[0].bank == m.FIXED:
                set_operand(inst, slot, operand[0].code)
        insts.append(inst)
        return result


def depends_on_exec(inst: Inst) -> bool:
    if i.SOP1 <= inst.op.format <= i.SOPC and not inst.pinned:
        return inst.src0 == i.EXEC or inst.src1 == i.EXEC or inst.dst == i.EXEC or inst.op.flags & i.WRITES_EXEC != 0
    return inst.op.name != "v_readlane_b32"
