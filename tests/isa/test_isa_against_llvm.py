"""llvm-mc and llc as judges of the tables, encoder, decoder, printer and assembler."""

import random
import re

import pytest
from random_instructions import TARGETS, encoded, isa_of, llvm_mc, plain_names, random_instruction

from wavec.isa.assembler import parse_instruction
from wavec.isa.decoder import decode
from wavec.isa.encoder import encoded_size
from wavec.isa.instruction import HAS_LONG, SHOWS_E32
from wavec.isa.text import instruction_text

KERNEL = """
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(3) %lds, i32 %n, double %d) {
  %stack = alloca [64 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x half>, ptr addrspace(1) %in, i32 %id
  %h = load <4 x half>, ptr addrspace(1) %at
  %product = fmul <4 x half> %h, <half 1.5, half 2.0, half -4.0, half 3.0>
  %sum = call half @llvm.vector.reduce.fadd(half 0.0, <4 x half> %product)
  %wide = fpext half %sum to double
  %quotient = fdiv double %wide, %d
  %whole = fptosi double %quotient to i32
  %rest = srem i32 %whole, %n
  %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %rest
  store volatile i32 %id, ptr addrspace(5) %slot
  %shared = atomicrmw add ptr addrspace(3) %lds, i32 %rest syncscope("workgroup") seq_cst
  call void @llvm.amdgcn.s.barrier()
  %old = cmpxchg ptr addrspace(1) %out, i32 %shared, i32 1234 syncscope("agent") acq_rel acquire
  %value = extractvalue {i32, i1} %old, 0
  %byte = trunc i32 %value to i8
  store i8 %byte, ptr addrspace(1) %at
  ret void
}
"""


@pytest.mark.parametrize(("name", "wave"), TARGETS)
def test_a_random_instruction_of_every_opcode_agrees_with_llvm_mc(llvm, name, wave):
    isa, rng = isa_of(name, wave), random.Random(name)
    made = [random_instruction(rng, isa, isa.get(each)) for each in plain_names(isa)]
    lines = [instruction_text(isa, inst) for inst, _ in made]
    for (inst, code), line, (message, theirs) in zip(made, lines, llvm_mc(isa, lines)):
        assert code == theirs, f"{line}: {message}"
        assert encoded_size(isa, inst) == len(code), line
        decoded, size = decode(isa, code, 0)
        assert (instruction_text(isa, decoded), size) == (line, len(code))
        assert encoded(isa, decoded) == code, line
        assert encoded(isa, parse_instruction(isa, line)) == code, line


@pytest.mark.parametrize("name", ["gfx600", "gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_the_code_of_llc_reads_and_prints_as_in_llvm(llvm, name):
    isa = isa_of(name)
    assembly = llvm("llc", "-mtriple=amdgcn", f"-mcpu={name}", stdin=KERNEL).decode()
    lines = [line for line in re.findall(r"^\t([a-z][^;\n]*)", assembly, re.MULTILINE) if not re.search("BB|SCR", line)]
    assert len(lines) > 80
    for text, code in llvm_mc(isa, lines):
        assert instruction_text(isa, decode(isa, code, 0)[0]) == text
        assert encoded(isa, parse_instruction(isa, text)) == code, text


@pytest.mark.parametrize("name", ["gfx1100", "gfx1201", "gfx942"])
def test_a_common_name_that_llvm_knows_as_an_alias_is_the_same_opcode(llvm, name):
    isa, rng = isa_of(name), random.Random(1)
    known = isa_of("gfx90a" if name == "gfx942" else "gfx900")
    shared = [each for each in isa.names() if known.has(each) and known.get(each).mnemonic != isa.get(each).mnemonic]
    made = [random_instruction(rng, isa, isa.get(each)) for each in shared]
    lines = [
        instruction_text(isa, inst).replace(inst.op.mnemonic, known.get(inst.op.name).mnemonic) for inst, _ in made
    ]
    accepted = [
        (line, code, theirs) for line, (_, code), (_, theirs) in zip(lines, made, llvm_mc(isa, lines)) if theirs
    ]
    assert accepted
    assert [line for line, code, theirs in accepted if code != theirs] == []


@pytest.mark.parametrize("name", ["gfx700", "gfx942", "gfx1100", "gfx1201"])
def test_the_form_is_chosen_as_llvm_mc_chooses_it(llvm, name):
    isa, rng = isa_of(name), random.Random(2)
    flexible = [op for op in map(isa.get, plain_names(isa)) if op.flags & HAS_LONG and op.flags & SHOWS_E32]
    made = [random_instruction(rng, isa, op)[0] for op in flexible]
    # llvm-mc folds a modifier into a constant, where wavec keeps the modifier.
    plain = [inst for inst in made if inst.form <= 1 and not inst.neg | inst.abs | inst.op_sel and not inst.pair]
    lines = [re.sub("_e(32|64)", "", instruction_text(isa, inst)) for inst in plain]
    assert len(lines) > 50
    for line, (_, code) in zip(lines, llvm_mc(isa, lines)):
        assert encoded(isa, parse_instruction(isa, line)) == code, line
