import io

import pytest
from elftools.elf.elffile import ELFFile
from finishing import parse_function, run_passes

from wavec.codegen.emit import emit_function, function_text
from wavec.codegen.machine import GOTPCREL32_HI, REL32_LO, Inst
from wavec.isa.decoder import decode


def assembled(llvm, function):
    text = "\n".join(function_text(function, ".LBB0_")) + "\n"
    cpu = f"-mcpu={function.context.target.name}"
    return ELFFile(io.BytesIO(llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", cpu, "-filetype=obj", stdin=text)))


def padded(processor, text, count):
    """Each `s_sleep 1` stands for `count` of them."""
    function = parse_function(processor, text)
    for block in function.blocks:
        if block.insts and block.insts[0].op.name == "s_sleep":
            block.insts[:1] = [Inst(block.insts[0].op) for _ in range(count)]
    return function


@pytest.mark.parametrize("dwords", [1, 3, 14])
def test_the_preload_prologue_loads_every_dword(llvm, dwords):
    function = parse_function("gfx942", "L0: s_cbranch_scc0 L1; s_branch L0; L1: s_endpgm")
    entry = function.context.entry
    entry.kernarg_ptr, entry.preload, entry.preload_dwords = 0, 2, dwords
    code = emit_function(run_passes(function)).code
    assert code == assembled(llvm, function).get_section_by_name(".text").data()
    loaded, at = {}, 0
    while (inst := decode(function.context.isa, code, at)[0]).op.name != "s_waitcnt":
        loaded |= {inst.dst + n: inst.offset + 4 * n for n in range(inst.op.dst_size)}
        at += 8
    assert loaded == {2 + n: 4 * n for n in range(dwords)}
    assert len(code) == 256 + 12


@pytest.mark.parametrize("name", ["plain.name", "with space", 'quo"te\\', "größe", "1st", "s0"])
def test_relocations_name_their_symbols(llvm, name):
    function = parse_function("gfx942", "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 0x999; s_addc_u32 s1, s1, 0x999")
    for inst, kind, addend in zip(function.blocks[0].insts[1:], (REL32_LO, GOTPCREL32_HI), (4, -12)):
        inst.symbol, inst.relocation, inst.offset, inst.literal = name, kind, addend, 0
    emitted = emit_function(run_passes(function))
    assert emitted.relocations == [(8, REL32_LO, name, 4), (16, GOTPCREL32_HI, name, -12)]
    elf = assembled(llvm, function)
    entries = elf.get_section_by_name(".rela.text").iter_relocations()
    assert [(entry["r_offset"], entry["r_addend"]) for entry in entries] == [(8, 4), (16, -12)]
    assert name.encode() + b"\0" in elf.get_section_by_name(".strtab").data()


def destination(isa, code, at):
    """The first instruction that is not s_branch, after taking the branch at `at`."""
    inst = decode(isa, code, at)[0]
    while True:
        at += 4 + 4 * inst.offset
        inst = decode(isa, code, at)[0]
        if inst.op.name != "s_branch":
            return inst


def test_far_branches_arrive(llvm):
    text = "L0: s_setprio 1; s_cbranch_scc0 L2; s_sleep 1; L2: s_setprio 2; s_cbranch_scc1 L0; s_endpgm"
    function = run_passes(padded("gfx942", text, 40000), "branches")
    isa, code = function.context.isa, emit_function(function).code
    assert code == assembled(llvm, function).get_section_by_name(".text").data()
    assert [destination(isa, code, at).offset for at in (4, len(code) - 8)] == [2, 1]
    at = sleeps = 0
    while at < len(code):
        inst = decode(isa, code, at)[0]
        sleeps += inst.op.name == "s_sleep"
        at += 4 + (4 * inst.offset if inst.op.name == "s_branch" else 0)
    assert sleeps == 40000


def test_no_branch_has_the_faulty_offset_of_gfx1010(llvm):
    function = run_passes(padded("gfx1010", "s_cbranch_scc0 L2; s_sleep 1; L2: s_endpgm", 0x3F), "branches")
    code = emit_function(function).code
    assert code[0] == 0x40
    assert code == assembled(llvm, function).get_section_by_name(".text").data()
