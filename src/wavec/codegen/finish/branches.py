"""Keeps every branch within the reach of its 16-bit offset.

A far branch hops from island to island: each is a row of s_branch instructions between two sections of the code.
That needs no register and leaves SCC alone, and a longer path breaks no wait and no hazard's remedy.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.finish.roles import PC_RELATIVE, make
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.errors import SourceError
from wavec.isa.encoder import encoded_size
from wavec.isa.instruction import NULL
from wavec.isa.table import InstructionSet

_REACH: Final = 0x7FFF * 4
_LONGEST_INSTRUCTION: Final = 16
_SECTION: Final = _REACH // 4
_FAULTY_OFFSET: Final = 0x3F * 4


def _distances(isa: InstructionSet, blocks: list[MachineBlock]) -> list[tuple[MachineBlock, Inst, int]]:
    """Each branch with its block and the bytes from its end to its target."""
    starts: list[int] = []
    branches: list[tuple[MachineBlock, Inst, int, int]] = []
    address = 0
    for block in blocks:
        starts.append(address)
        for inst in block.insts:
            address += encoded_size(isa, inst)
            if inst.target is not None:
                branches.append((block, inst, address, inst.target.index))
    return [(block, inst, starts[target] - end) for block, inst, end, target in branches]


def _sections(isa: InstructionSet, blocks: list[MachineBlock]) -> list[list[MachineBlock]]:
    """Splits blocks where needed, though never inside a clause or an address computation."""
    sections: list[list[MachineBlock]] = [[]]
    size = 0
    for block in blocks:
        insts = block.insts
        block.insts = []
        sections[-1].append(block)
        joined = 0  # instructions that must still follow directly
        for inst in insts:
            if size > _SECTION and joined <= 0:
                block = MachineBlock()
                sections.append([block])
                size = 0
            block.insts.append(inst)
            size += encoded_size(isa, inst)
            joined -= 1
            if inst.role & PC_RELATIVE and not inst.symbol:
                joined = 6
            elif inst.op.name == "s_clause":
                joined = (inst.offset & 63) + 1
    return sections


def _jump(isa: InstructionSet, target: MachineBlock) -> MachineBlock:
    block = MachineBlock()
    block.insts.append(make(isa, "s_branch"))
    block.insts[0].target = target
    return block


def _add_islands(function: MachineFunction) -> None:
    isa = function.context.isa
    sections = _sections(isa, function.blocks)
    place = {block: number for number, section in enumerate(sections) for block in section}
    islands: list[dict[MachineBlock, MachineBlock]] = [{} for _ in sections]  # after each section, by final target
    for number, section in enumerate(sections):
        for inst in [inst for block in section for inst in block.insts]:
            target = inst.target
            if target is None or abs(place[target] - number) < 2:
                continue
            # From the target back to the branch, so that each hop knows the next.
            forward = place[target] > number
            hop = target
            for at in range(place[target] - 2, number - 1, -1) if forward else range(place[target] + 1, number):
                if target not in islands[at]:
                    islands[at][target] = _jump(isa, hop)
                hop = islands[at][target]
            inst.target = hop
    blocks: list[MachineBlock] = []
    for number, section in enumerate(sections):
        blocks += section
        if islands[number]:
            resume = sections[number + 1][0]
            blocks.append(_jump(isa, resume))
            blocks += islands[number].values()
            if function.context.target.has("lds-branch-vmem-war-hazard"):
                resume.insts.insert(0, make(isa, "s_waitcnt_vscnt", 0, src0=NULL))
    function.blocks = blocks
    link_blocks(blocks)


def link_blocks(blocks: list[MachineBlock]) -> None:
    """Numbers the blocks, and derives their edges from their branches."""
    for index, block in enumerate(blocks):
        block.index = index
        block.preds = []
    for block in blocks:
        block.succs = [inst.target for inst in block.insts if inst.target is not None]
        ends = bool(block.insts) and block.insts[-1].op.name in ("s_branch", "s_endpgm", "s_setpc_b64")
        if not ends and block.index + 1 < len(blocks):
            block.succs.append(blocks[block.index + 1])
        for succ in block.succs:
            succ.preds.append(block)


def _all_reach(isa: InstructionSet, blocks: list[MachineBlock], reach: int) -> bool:
    return all(abs(distance) <= reach for _, _, distance in _distances(isa, blocks))


def _avoid_faulty_offset(isa: InstructionSet, blocks: list[MachineBlock]) -> None:
    """On gfx10.1 a branch with offset 0x3f goes astray; an s_nop after it makes that 0x40."""
    faulty = True
    while faulty:
        faulty = False
        for block, inst, distance in _distances(isa, blocks):
            if distance == _FAULTY_OFFSET:
                block.insts.insert(block.insts.index(inst) + 1, make(isa, "s_nop"))
                faulty = True


def relax_branches(function: MachineFunction) -> None:
    isa = function.context.isa
    has_fault = function.context.target.has("offset-3f-bug")
    reach = _REACH * 15 // 16 if has_fault else _REACH
    count = 0
    branches = False
    for block in function.blocks:
        count += len(block.insts)
        branches = branches or (len(block.insts) != 0 and block.insts[-1].target is not None)
    if not branches:
        return
    if count * _LONGEST_INSTRUCTION > reach and not _all_reach(isa, function.blocks, reach):
        _add_islands(function)
        if not _all_reach(isa, function.blocks, reach):
            raise SourceError(f"@{function.context.function.name} has too many distant branch targets; split it")
    if has_fault:
        _avoid_faulty_offset(isa, function.blocks)
