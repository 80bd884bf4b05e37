"""Replaces each statement of inline assembly by its instructions, which the later passes treat like any others."""

from __future__ import annotations

from wavec.codegen.assembly.statement import AssemblyInst, Operand, Statement
from wavec.codegen.finish.branches import link_blocks
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.errors import Error, SourceError
from wavec.isa import instruction as i
from wavec.isa.encoder import encoded_size
from wavec.isa.instruction import AGPR0, NONE, VGPR0, Instruction
from wavec.isa.operands import SLOTS, operand_code, operand_size, set_operand
from wavec.isa.text import register_text


def expand_assembly(function: MachineFunction) -> None:
    blocks: list[MachineBlock] = []
    count = 0
    for block in function.blocks:
        insts = block.insts
        block.insts = []
        blocks.append(block)
        for inst in insts:
            if not isinstance(inst, AssemblyInst):
                blocks[-1].insts.append(inst)
                continue
            count += 1
            try:
                _append(function, blocks, _assemble(function, inst.statement, count), inst.position)
            except Error as error:
                raise SourceError(f"in inline assembly: {error}", inst.position) from None
    if len(blocks) > len(function.blocks):
        function.blocks = blocks
        link_blocks(blocks)


def _assemble(function: MachineFunction, statement: Statement, number: int) -> list[Instruction]:
    from wavec.isa.assembler import assemble_lines

    lines = [_move(home, code) for code, home in statement.saved.items()]
    for operand in statement.inputs:
        lines += [_move(operand.named + k, operand.home + k) for k in range(operand.size) if operand.is_staged]
    lines.append(_substituted(statement, number))
    for operand in statement.outputs:
        lines += [_move(operand.home + k, operand.named + k) for k in range(operand.size) if operand.is_staged]
    lines += [_move(code, home) for code, home in statement.saved.items()]
    isa = function.context.isa
    insts = assemble_lines(isa, "\n".join(lines))
    if isa.generation < 9 and any(inst.dst == i.M0 for inst in insts):  # it bounds LDS addresses
        insts += assemble_lines(isa, "s_mov_b32 m0, -1")
    for code in statement.written_registers():
        _count(function, code, 1)
    return insts


def _move(to: int, source: int) -> str:
    if to == i.SCC:
        return f"s_cmp_lg_u32 {register_text(source, 1)}, 0"
    if source == i.SCC:
        return f"s_cselect_b32 {register_text(to, 1)}, 1, 0"
    if AGPR0 <= max(to, source) < i.FLAT_SCRATCH:
        name = "v_accvgpr_write_b32" if to >= AGPR0 else "v_accvgpr_read_b32"
    else:
        name = "v_mov_b32" if VGPR0 <= to < AGPR0 else "s_mov_b32"
    return f"{name} {register_text(to, 1)}, {register_text(source, 1)}"


def _substituted(statement: Statement, number: int) -> str:
    """`$0` and `${0:modifier}` are operands, `$$` is a dollar, and `${:uid}` differs between statements."""
    text = statement.text
    pieces: list[str] = []
    at = 0
    while True:
        dollar = text.find("$", at)
        if dollar < 0:
            return "".join(pieces) + text[at:]
        pieces.append(text[at:dollar])
        at = dollar + 2
        reference = text[dollar + 1 : at]
        if reference == "{":
            at = text.find("}", at) + 1 or len(text)
            reference = text[dollar + 2 : at - 1]
        elif reference.isdecimal():
            while text[at : at + 1].isdecimal():
                at += 1
            reference = text[dollar + 1 : at]
        index, _, modifier = reference.partition(":")
        if index.isdecimal() and len(index) < 6 and int(index) < len(statement.operands):
            pieces.append(_operand_text(statement.operands[int(index)], modifier))
            continue
        fixed = {"$": "$", ":uid": str(number), ":comment": ";", ":private": ".L"}.get(reference)
        if fixed is None:
            raise Error(f"'{text[dollar:at][:40]}' names no operand; write $$ for a dollar sign")
        pieces.append(fixed)


def _operand_text(operand: Operand, modifier: str) -> str:
    if operand.size and (modifier == "" or modifier == "r"):
        return register_text(operand.home if operand.named == NONE else operand.named, operand.size)
    if operand.size == 0 and modifier in ("", "c", "n"):
        return str(-operand.constant if modifier == "n" else operand.constant)
    raise Error(f"the modifier '{modifier}' does not suit its operand")


def _count(function: MachineFunction, code: int, size: int) -> None:
    if 0 <= code < i.VCC:
        function.sgprs = max(function.sgprs, code + size)
    elif code == i.VCC or code == i.VCC_HI:
        function.uses_vcc = True
    elif VGPR0 <= code < AGPR0:
        function.vgprs = max(function.vgprs, code + size - VGPR0)
    elif AGPR0 <= code < i.FLAT_SCRATCH:
        function.agprs = max(function.agprs, code + size - AGPR0)


def _append(function: MachineFunction, blocks: list[MachineBlock], insts: list[Instruction], position: int) -> None:
    """A new block starts at each target of a branch, and after each branch."""
    addresses = [0]
    for inst in insts:
        addresses.append(addresses[-1] + encoded_size(function.context.isa, inst))
    starts: dict[int, MachineBlock] = {}
    for index, inst in enumerate(insts):
        if inst.op.flags & i.BRANCH:
            for address in (addresses[index + 1], addresses[index + 1] + 4 * inst.offset):
                starts[address] = MachineBlock()
                starts[address].depth = blocks[-1].depth
    if not set(starts) <= set(addresses):
        raise Error("a branch must go to an instruction of the same statement")
    for index, address in enumerate(addresses):
        if address in starts:
            blocks.append(starts[address])
        if index < len(insts):
            made = _as_inst(function, insts[index])
            made.position = position
            if made.op.flags & i.BRANCH:
                made.target = starts[addresses[index + 1] + 4 * made.offset]
            blocks[-1].insts.append(made)


def _as_inst(function: MachineFunction, source: Instruction) -> Inst:
    inst = Inst(source.op)
    for slot in range(SLOTS):
        set_operand(inst, slot, operand_code(source, slot))
        _count(function, operand_code(source, slot), operand_size(source, slot))
        if source.pair is not None:
            _count(function, operand_code(source.pair, slot), 1)
    function.uses_vcc = function.uses_vcc or source.op.flags & i.READS_VCC != 0
    inst.form, inst.literal, inst.offset, inst.offset1 = source.form, source.literal, source.offset, source.offset1
    inst.neg, inst.abs, inst.op_sel, inst.op_sel_hi = source.neg, source.abs, source.op_sel, source.op_sel_hi
    inst.clamp, inst.omod, inst.cache, inst.addressing = source.clamp, source.omod, source.cache, source.addressing
    inst.control, inst.pair = source.control, source.pair
    return inst
