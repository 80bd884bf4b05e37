"""Removes the pseudo-instructions that register assignment leaves, and the moves that do nothing."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import ASSEMBLY
from wavec.codegen.indexing import expand_indexed, is_indexed
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.codegen.moves import joins_earlier_move, repeats_pair
from wavec.isa import instruction as i


def remove_pseudo_instructions(function: MachineFunction, block: MachineBlock) -> None:
    isa = function.context.isa
    scalar_move, vector_move = isa.get("s_mov_b32"), isa.get("v_mov_b32")
    out: list[Inst] = []
    for inst in block.insts:
        op = inst.op
        for reg in inst.defs:  # these cycles would leave every value to the collector
            reg.web = reg.phi = reg.spill = None
        inst.defs = inst.uses = m.NO_REGS
        if op.format == i.PSEUDO and op is not m.FENCE and op is not m.ASYNC_MARK and op is not m.ASYNC_WAIT:
            if op is m.SYMBOL_ADDRESS:
                _symbol_address(function, inst, out)
            elif op.name.startswith("p_permlane"):
                out.append(function.make("v" + op.name[1:], inst.dst, inst.dst + 1))
                out[-1].op_sel = inst.op_sel
            elif is_indexed(op):
                expand_indexed(function, inst, out)
            elif op is ASSEMBLY:
                out.append(inst)
            continue
        if op is scalar_move or (op is vector_move and inst.form <= i.LONG):
            if inst.dst == inst.src0 or (out and out[-1].op is op and joins_earlier_move(function, out, inst)):
                continue
            if inst.src0 == i.LITERAL and op is scalar_move and out and repeats_pair(function, out, inst):
                continue
        elif op.format == i.SOPP:
            inst.access = None
        out.append(inst)
    block.insts = out


def _symbol_address(function: MachineFunction, pseudo: Inst, out: list[Inst]) -> None:
    low = pseudo.dst
    out.append(function.make("s_getpc_b64", low))
    distance = 4  # from the address that was read to the first literal
    if function.context.target.generation >= 12:  # it reads only 48 bits
        out.append(function.make("s_sext_i32_i16", low + 1, low + 1))
        distance += 4
    for half in range(2):
        add = function.make("s_addc_u32" if half else "s_add_u32", low + half, low + half, i.LITERAL)
        add.symbol = pseudo.symbol
        add.relocation = pseudo.relocation + half
        add.offset = distance + 8 * half
        out.append(add)
