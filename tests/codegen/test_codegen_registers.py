"""Register budgets are met, by reordering or by spilling, and the checkers notice when an assignment is wrong."""

import re

import numpy as np
import pytest
from code_text import kernel

import wavec
from wavec.codegen import machine
from wavec.codegen.context import Options
from wavec.codegen.module.driver import CompiledModule
from wavec.codegen.regalloc.checker import check_assignment
from wavec.codegen.verify import verify_function
from wavec.errors import InternalError
from wavec.ir.reader import read_module
from wavec.target.processors import find_target

THREADS = 80
BUFFERS = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in"


def rotating_state(count, start, attributes):
    """`count` values live round a divergent loop, in which they all change places."""
    loads = "".join(
        f"%p{k} = getelementptr i32, ptr addrspace(1) %row, i32 {k}\n%x{k} = load i32, ptr addrspace(1) %p{k}\n"
        for k in range(count)
    )
    phis = "".join(f"%v{k} = phi i32 [%x{k}, %entry], [%w{(k + 1) % count}, %loop]\n" for k in range(count))
    updates = "".join(f"%w{k} = add i32 %v{k}, %v{(7 * k + 3) % count}\n" for k in range(count))
    sums = "".join(f"%m{k} = mul i32 %s{k}, 31\n%s{k + 1} = add i32 %m{k}, %w{k}\n" for k in range(count))
    body = f"""
  %row = getelementptr i32, ptr addrspace(1) %in, i32 {start}
  {loads}
  %rounds = and i32 {start}, 3
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  {phis}{updates}
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %rounds
  br i1 %again, label %loop, label %done
done:
  %s0 = add i32 %tid, 0
  {sums}
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %s{count}, ptr addrspace(1) %at"""
    return kernel(f"{BUFFERS}, i32 %n", body, f'"amdgpu-flat-work-group-size"="1,128" {attributes}')


def rotated(data, count, start, thread):
    state = [int(word) for word in data[start : start + count]]
    for _ in range((start & 3) + 1):
        updated = [state[k] + state[(7 * k + 3) % count] for k in range(count)]
        state = updated[1:] + updated[:1]
    for word in updated:
        thread = thread * 31 + word
    return thread % 2**32


def run(code, data):
    out = np.zeros(THREADS, np.uint32)
    wavec.emulate(code.hsaco, "k", grid=(1, 1, 1), block=(THREADS, 1, 1), args=[out, data, np.uint32(2)])
    return out.tolist()


DATA = np.random.default_rng(1).integers(0, 2**32, 2048, np.uint32)


@pytest.mark.parametrize(("target", "count"), [("gfx803", 50), ("gfx942", 50), ("gfx1100", 50), ("gfx1100", 1100)])
def test_vgprs_spill_to_meet_the_budget(target, count):
    code = wavec.compile(rotating_state(count, "%tid", '"amdgpu-num-vgpr"="32"'), target=target, verify=count < 100)
    info = code.kernels["k"]
    assert info.vgprs <= (64 if target == "gfx942" else 32)  # a unified file counts the attribute twice
    assert info.spills or info.vgprs >= count
    assert run(code, DATA) == [rotated(DATA, count, thread, thread) for thread in range(THREADS)]


@pytest.mark.parametrize(("target", "sgprs"), [("gfx803", 24), ("gfx900", 100), ("gfx1030", 16), ("gfx1100", 100)])
def test_spills_beyond_the_offset_field_share_their_bases(target, sgprs):
    ir = rotating_state(60, "%tid", f'"amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="{sgprs}"')
    filler = "%big = alloca [9000 x i8], addrspace(5)\nstore volatile i8 1, ptr addrspace(5) %big\n  %row ="
    code = wavec.compile(ir.replace("%row =", filler), target=target, verify=True)
    assert code.kernels["k"].scratch > 9000
    accesses = re.findall(r"(?:buffer|scratch)_(?:load|store).* s\d+", code.asm)
    assert 0 < len(re.findall(r"s_mov\w+ s\d+, 0x[248]0+\n", code.asm)) < len(accesses) // 10
    assert run(code, DATA) == [rotated(DATA, 60, thread, thread) for thread in range(THREADS)]


@pytest.mark.parametrize("target", ["gfx700", "gfx942", "gfx1100"])
def test_sgprs_spill_to_lanes(target):
    code = wavec.compile(rotating_state(150, "%n", ""), target=target, verify=True)
    assert code.kernels["k"].spills > 0
    assert code.kernels["k"].scratch == 0
    assert run(code, DATA) == [rotated(DATA, 150, 2, thread) for thread in range(THREADS)]


def test_beyond_256_vgprs_spills_go_to_agprs():
    code = wavec.compile(rotating_state(300, "%tid", ""), target="gfx942")
    assert code.kernels["k"].agprs > 0
    assert code.kernels["k"].scratch == 0
    assert run(code, DATA) == [rotated(DATA, 300, thread, thread) for thread in range(THREADS)]


def test_loads_written_first_are_reordered_to_keep_full_occupancy():
    count = 200
    loads = "".join(
        f"%p{k} = getelementptr i32, ptr addrspace(1) %row, i32 {3 * k}\n%x{k} = load i32, ptr addrspace(1) %p{k}\n"
        for k in range(count)
    )
    sums = "".join(f"%s{k + 1} = xor i32 %s{k}, %x{k}\n" for k in range(count))
    body = f"""
  %row = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %s0 = add i32 %tid, 0
  {loads}{sums}
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %s{count}, ptr addrspace(1) %at"""
    code = wavec.compile(kernel(f"{BUFFERS}, i32 %n", body), target="gfx942", verify=True)
    assert code.kernels["k"].occupancy == 8
    assert run(code, DATA) == [int(np.bitwise_xor.reduce(DATA[t : t + 3 * count : 3])) ^ t for t in range(THREADS)]


def compile_with(observer):
    options = Options()
    options.observer = observer
    CompiledModule(read_module(rotating_state(4, "%tid", "").encode()), find_target("gfx942"), options)


def additions(function):
    return [inst for block in function.blocks for inst in block.insts if inst.op.name == "v_add_u32"]


def test_the_checker_notices_an_operand_in_the_wrong_register():
    phis = {}

    def observer(name, function):
        if name == "schedule":
            phis.update({b: [phi for phi in b.phis if phi.reg.bank == machine.VGPR] for b in function.blocks})
        if name == "assign-vgprs":
            check_assignment(function, machine.VGPR, phis)
            additions(function)[0].src1 ^= 1
            check_assignment(function, machine.VGPR, phis)

    with pytest.raises(InternalError, match="v_add_u32 does not find"):
        compile_with(observer)


def test_the_verifier_notices_a_use_before_its_definition():
    def observer(name, function):
        if name == "legalize":
            verify_function(function, name)
            additions(function)[0].uses[1] = additions(function)[-1].defs[0]
            verify_function(function, name)

    with pytest.raises(InternalError, match="may not be defined"):
        compile_with(observer)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_the_masks_of_a_deep_nest_wait_in_lanes(target):
    depth = 70
    down = "".join(
        f"%c{k} = icmp ugt i32 %tid, {k}\nbr i1 %c{k}, label %in{k}, label %out{k}\nin{k}:\n"
        f"store volatile i32 {k}, ptr addrspace(1) %at\n"
        for k in range(depth)
    )
    up = "".join(
        f"br label %out{k}\nout{k}:\n%x{k} = load volatile i32, ptr addrspace(1) %at\n%y{k} = add i32 %x{k}, 1000\n"
        f"store volatile i32 %y{k}, ptr addrspace(1) %at\n"
        for k in reversed(range(depth))
    )
    body = f"%at = getelementptr i32, ptr addrspace(1) %out, i32 %tid\n{down}{up}"
    code = wavec.compile(kernel(f"{BUFFERS}, i32 %n", body), target=target, verify=True)
    assert code.kernels["k"].spills > 0
    assert run(code, DATA) == [max(min(t, depth) - 1, 0) + 1000 * min(t + 1, depth) for t in range(THREADS)]


def test_hoisted_addresses_are_recomputed_instead_of_spilled():
    count = 60
    hoisted = "".join(f"%a{k} = xor i32 %tid, {3 * k + 1}\n" for k in range(count))
    uses = "".join(f"%m{k} = mul i32 %s{k}, %a{k}\n%s{k + 1} = add i32 %m{k}, %i\n" for k in range(count))
    body = f"""
  {hoisted}
  br label %loop
loop:
  %i = phi i32 [1, %entry], [%next, %loop]
  %s0 = phi i32 [1, %entry], [%s{count}, %loop]
  {uses}
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %s{count}, ptr addrspace(1) %at"""
    code = wavec.compile(kernel(f"{BUFFERS}, i32 %n", body, '"amdgpu-num-vgpr"="24"'), target="gfx1100", verify=True)
    expected = [1] * THREADS
    for i in (1, 2):
        for k in range(count):
            expected = [(total * (thread ^ (3 * k + 1)) + i) % 2**32 for thread, total in enumerate(expected)]
    assert code.kernels["k"].scratch == 0
    assert run(code, DATA) == expected
