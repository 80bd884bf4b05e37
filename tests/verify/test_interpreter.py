"""The interpreter against values worked out by hand or by NumPy. No compiler takes part."""

import numpy as np
import pytest

from wavec.interpreter.lanes import ANY_NAN, APPROXIMATE, ARBITRARY, EXACT, POISON, Undefined, Unsupported
from wavec.interpreter.launch import interpret
from wavec.ir.reader import read_module
from wavec.ir.verifier import verify_module
from wavec.target.processors import find_target

LANES = np.arange(96)


def run(body, type="i32", dtype=np.uint32, rest="", threads=96, groups=1):
    """Each work-item stores %r. Returns the values and the greatest doubt. %cell points to a zero that all share."""
    text = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %cell) {{
    entry:
      %tid = call i32 @llvm.amdgcn.workitem.id.x()
      {body}
      %at = getelementptr {type}, ptr addrspace(1) %out, i32 %tid
      store {type} %r, ptr addrspace(1) %at
      ret void
    }}
    {rest}"""
    module = read_module(text.encode())
    verify_module(module)
    args = [np.zeros(threads, dtype), np.zeros(2, np.uint32)]
    outcome = interpret(module, "k", find_target("gfx1100", 32), (groups, 1, 1), (threads, 1, 1), args, 0, 20_000)
    memory, span = outcome.launch.memory, outcome.buffers[0]
    return memory.data[span].view(dtype).tolist(), memory.doubt[span].max()


@pytest.mark.parametrize(
    ("type", "expression", "expected"),
    [
        ("i7", "add i7 100, 100", 72),
        ("i8", "sdiv i8 -7, 2", 253),
        ("i33", "srem i33 -7, 2", 2**33 - 1),
        ("i24", "ashr i24 -256, 4", 2**24 - 16),
        ("i128", "lshr i128 -1, 70", 2**58 - 1),
        ("i16", "call i16 @llvm.sadd.sat.i16(i16 30000, i16 30000)", 32767),
        ("i12", "call i12 @llvm.fshl.i12(i12 1, i12 2048, i12 13)", 3),
        ("i48", "call i48 @llvm.bswap.i48(i48 258)", 0x020100000000),
        ("i96", "call i96 @llvm.ctlz.i96(i96 5, i1 false)", 93),
        ("i6", "bitcast <2 x i3> <i3 1, i3 5> to i6", 41),
        ("i8", "call i8 @llvm.fptosi.sat.i8.f32(float -300.0)", 128),
        ("i1", "fcmp ult float 0x7FF8000000000000, 1.0", 1),
        ("i32", "and i32 undef, 0", 0),
        ("i32", "select i1 true, i32 4, i32 poison", 4),
    ],
)
def test_integer_results(type, expression, expected):
    cast = "trunc" if int(type[1:]) > 64 else "zext"
    assert run(f"%x = {expression}\n%r = {cast} {type} %x to i64", "i64", np.uint64, threads=1) == ([expected], EXACT)


@pytest.mark.parametrize(
    ("type", "expression", "bits"),
    [
        ("bfloat", "fptrunc double 0x3FF0100000000001 to bfloat", 0x3F81),  # through float, it would be a tie
        ("bfloat", "uitofp i64 9259400833873739777 to bfloat", 0x5F01),
        ("half", "call half @llvm.fma.f16(half 0xH3C01, half 0xH3C01, half 0xHBC02)", 0x0010),
        ("half", "call half @llvm.round.f16(half -2.5)", 0xC200),
        ("half", "call half @llvm.minnum.f16(half 0xH7E00, half 2.0)", 0x4000),
    ],
)
def test_floats_are_rounded_once(type, expression, bits):
    assert run(f"%r = {expression}", type, np.uint16, threads=1) == ([bits], EXACT)


@pytest.mark.parametrize(
    ("type", "body", "doubt"),
    [
        ("i32", "%r = add nsw i32 2147483647, %tid", POISON),
        ("i32", "%r = add nuw i32 2147483647, %tid", EXACT),
        ("i32", "%r = shl i32 1, %tid", POISON),
        ("i32", "%r = lshr exact i32 %tid, 1", POISON),
        ("i32", "%r = fptoui float -1.0 to i32", POISON),
        ("i32", "%r = and i32 poison, 0", POISON),
        ("i32", "%r = freeze i32 poison", ARBITRARY),
        ("i32", "%p = alloca i32, addrspace(5)\n%r = load i32, ptr addrspace(5) %p", ARBITRARY),
        ("float", "%r = fmul contract float 3.0, 5.0", APPROXIMATE),
        ("float", "%r = fdiv float 0.0, 0.0", ANY_NAN),
    ],
)
def test_what_the_ir_leaves_open_is_marked(type, body, doubt):
    assert run(body, type)[1] == doubt


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = udiv i32 1, %tid", "divisor is zero"),
        ("br i1 poison, label %a, label %a\na:\n%r = add i32 0, 0", "condition is poison"),
        ("%p = getelementptr i32, ptr addrspace(1) %cell, i32 2\n%r = load i32, ptr addrspace(1) %p", "at byte 8 of 8"),
        ("%p = getelementptr i8, ptr addrspace(1) %cell, i32 1\n%r = load i32, ptr addrspace(1) %p", "multiple of 4"),
        ("%p = alloca i16, align 4, addrspace(5)\n%r = load i32, ptr addrspace(5) %p", "outside every variable"),
        ("br label %a\na:\nbr i1 true, label %a, label %b\nb:\n%r = add i32 0, 0", "has not ended"),
    ],
)
def test_undefined_behaviour_is_an_error(body, message):
    with pytest.raises(Undefined, match=message):
        run(body)


def test_unknown_assembly_is_refused():
    with pytest.raises(Unsupported, match="inline assembly"):
        run('%r = call i32 asm "v_bfrev_b32 $0, $1", "=v,v"(i32 %tid)')


def test_lanes_keep_their_last_trip_and_meet_after_the_loop():
    body = """
      %bound = and i32 %tid, 3
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %inside = call i32 @llvm.amdgcn.ballot.i32(i1 true)
      %next = add i32 %i, 1
      %again = icmp ult i32 %i, %bound
      br i1 %again, label %loop, label %done
    done:
      %after = call i32 @llvm.amdgcn.ballot.i32(i1 true)
      %r = xor i32 %inside, %after"""
    assert run(body)[0] == [0, 0x11111111, 0x33333333, 0x77777777] * 24


def test_recursion_keeps_each_call_s_variables():
    function = """
    define i32 @sum(i32 %n) {
      %own = alloca i32, addrspace(5)
      store i32 %n, ptr addrspace(5) %own
      %last = icmp eq i32 %n, 0
      br i1 %last, label %done, label %more
    more:
      %less = sub i32 %n, 1
      %rest = call i32 @sum(i32 %less)
      %kept = load i32, ptr addrspace(5) %own
      %total = add i32 %rest, %kept
      ret i32 %total
    done:
      ret i32 0
    }"""
    assert run("%r = call i32 @sum(i32 %tid)", rest=function)[0] == (LANES * (LANES + 1) // 2).tolist()


def test_waves_may_meet_at_different_barriers():
    body = """
      %first = icmp ult i32 %tid, 32
      br i1 %first, label %reader, label %writer
    reader:
      call void @llvm.amdgcn.s.barrier()
      %seen = load i32, ptr addrspace(3) @shared
      br label %done
    writer:
      store i32 7, ptr addrspace(3) @shared
      call void @llvm.amdgcn.s.barrier()
      br label %done
    done:
      %r = phi i32 [%seen, %reader], [0, %writer]"""
    assert run(body, rest="@shared = addrspace(3) global i32 poison") == ([7] * 32 + [0] * 64, EXACT)


def test_a_spinning_wave_lets_the_others_run():
    body = """
      %first = icmp ult i32 %tid, 32
      br i1 %first, label %spin, label %done
    spin:
      %flag = load atomic i32, ptr addrspace(1) %cell acquire, align 4
      %unset = icmp eq i32 %flag, 0
      br i1 %unset, label %spin, label %done
    done:
      %r = phi i32 [%flag, %spin], [0, %entry]
      store atomic i32 5, ptr addrspace(1) %cell release, align 4"""
    assert run(body)[0] == [5] * 32 + [0] * 64


def test_atomics_take_turns_across_batches_of_work_groups():
    found = run("%r = atomicrmw add ptr addrspace(1) %cell, i32 1 monotonic", groups=100)[0]
    assert found == (99 * 96 + LANES).tolist()


def test_cross_lane_operations_stay_within_the_wave():
    body = """
      %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 -1, i32 %tid, i32 273, i32 15, i32 15, i1 false)
      %r = call i32 @llvm.amdgcn.ds.bpermute(i32 68, i32 %left)"""
    assert run(body)[0] == (LANES // 32 * 32 + 16).tolist()
