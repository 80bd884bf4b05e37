"""Intrinsics that look at other lanes, or at the state of the wave."""

import numpy as np
import pytest
from operations import MACHINES, MAIN_MACHINES, on
from programs import ACTIVE, SCALAR, THREADS, X, Y, assert_results

T = np.arange(THREADS)
WIDE = X.astype(np.uint64) << 32 | Y
MAKE_WIDE = (
    "%pair0 = insertelement <2 x i32> poison, i32 %y, i32 0\n%pair = insertelement <2 x i32> %pair0, i32 %x, i32 1\n"
)
MAKE_WIDE += "%wide = bitcast <2 x i32> %pair to i64\n"


def each_wave(machine, function, values):
    """For every thread, the function of the active values of its wave."""
    waves = zip(values.reshape(-1, machine[1]), ACTIVE.reshape(-1, machine[1]))
    return np.repeat([function(own[active]) for own, active in waves], machine[1])


@on(MACHINES[:6])
def test_ballots_count_only_active_lanes(machine):
    lane = (T % machine[1]).astype(np.uint64)
    body = """%less = icmp ult i32 %x, %y
%more = xor i1 %less, true
%a = call i64 @llvm.amdgcn.ballot(i1 %more)
%b = call i64 @llvm.amdgcn.icmp(i32 %x, i32 %y, i32 36)
%uniform = icmp ne i32 %s, 0
%c = call i64 @llvm.amdgcn.ballot(i1 %uniform)
%d = call i64 @llvm.read_register(metadata !{!"exec"})
%e = sub i64 %a, %b
%f = add i64 %c, %d
%r = add i64 %e, %f"""
    lanes = [each_wave(machine, np.sum, holds.astype(np.uint64) << lane) for holds in (X >= Y, X < Y, ACTIVE)]
    assert_results(machine, body, lanes[0] - lanes[1] + lanes[2] * np.uint64(2), True, type="i64")


@on(MACHINES[:6])
def test_reading_and_writing_lanes(machine):
    base = T - T % machine[1]
    body = f"""{MAKE_WIDE}%lane = and i32 %s, 15
%a = call i64 @llvm.amdgcn.readlane(i64 %wide, i32 %lane)
%b = call i64 @llvm.amdgcn.readfirstlane(i64 %wide)
%c = call i64 @llvm.amdgcn.writelane(i64 %b, i32 %lane, i64 %wide)
%d = call i64 @llvm.amdgcn.writelane(i64 1234567890123, i32 17, i64 %c)
%chosen = call i1 @llvm.amdgcn.inverse.ballot(i{machine[1]} 10)
%e = select i1 %chosen, i64 0, i64 %d
%r = xor i64 %a, %e"""
    written = np.select(
        [T - base == 5, T - base == 17, np.isin(T - base, [1, 3])],
        [WIDE[base], np.uint64(1234567890123), np.uint64(0)],
        WIDE,
    )
    assert_results(machine, body, WIDE[base + (SCALAR & 15)] ^ written, type="i64")


@on([*MAIN_MACHINES[:2], ("gfx803", 64), ("gfx1201", 32)])
def test_moves_between_lanes(machine):
    body = """%address = shl i32 %y, 2
%a = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x)
%b = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 u0x041F)
%c = call i32 @llvm.amdgcn.update.dpp(i32 %y, i32 %b, i32 u0x112, i32 15, i32 15, i1 false)
%d = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %c, i32 u0x101, i32 5, i32 15, i1 false)
%e = add i32 %d, %x
%short = trunc i32 %e to i16
%f = call i16 @llvm.amdgcn.mov.dpp(i16 %short, i32 u0x140, i32 15, i32 15, i1 true)
%r = zext i16 %f to i32"""
    b = X[T - T % machine[1] + Y % machine[1]][T ^ 1]
    c = np.where(T % 16 >= 2, np.roll(b, 2), Y)
    d = np.where((T % 16 < 15) & (T % 32 < 16), np.roll(c, -1), 0)
    assert_results(machine, body, (d + X)[T ^ 15] & 0xFFFF)


@on([("gfx1201", 32), ("gfx1201", 64)])
def test_permlanes(machine):
    body = """%a = call i32 @llvm.amdgcn.permlanex16(i32 0, i32 %x, i32 u0x76543210, i32 u0xFEDCBA98, i1 0, i1 0)
%b = call i32 @llvm.amdgcn.permlane16(i32 %y, i32 %a, i32 %s, i32 0, i1 true, i1 false)
%c = call i32 @llvm.amdgcn.permlane16.var(i32 %x, i32 %b, i32 %y, i1 false, i1 false)
%d = call i32 @llvm.amdgcn.permlane64(i32 %c)
%reversed = call i32 @llvm.amdgcn.mov.dpp8(i32 %d, i32 u0x053977)
%r = xor i32 %reversed, %y"""
    c = X[T ^ 16][(T & ~15) + (SCALAR >> 4 * (T % 16) & 15)][(T & ~15) + Y % 16]
    assert_results(machine, body, c[T ^ 7 ^ machine[1] - 32] ^ Y)


REDUCTIONS = {
    "add": lambda own: own.sum(dtype=own.dtype),
    "sub": lambda own: (-own).sum(dtype=own.dtype),
    "and": np.bitwise_and.reduce,
    "xor": np.bitwise_xor.reduce,
    "umax": np.max,
    "min": lambda own: own[own.view(f"i{own.itemsize}").argmin()],
}


@pytest.mark.parametrize("strategy", [0, 1])
@on([*MAIN_MACHINES, ("gfx700", 64), ("gfx1030", 64)])
def test_wave_reductions(machine, strategy):
    lines, wanted = [MAKE_WIDE + "%total0 = add i64 0, 0"], np.zeros(THREADS, np.uint64)
    for index, (name, function) in enumerate(REDUCTIONS.items()):
        type, value, values = ("i64", "%wide", WIDE) if index % 2 == strategy else ("i32", "%x", X)
        lines += [
            f"%own{index} = call {type} @llvm.amdgcn.wave.reduce.{name}({type} {value}, i32 {strategy})",
            f"%long{index} = {'zext' if type == 'i32' else 'bitcast'} {type} %own{index} to i64",
            f"%total{index + 1} = add i64 %total{index}, %long{index}",
        ]
        wanted += each_wave(machine, function, values)
    assert_results(machine, "\n".join(lines) + f"\n%r = add i64 %total{len(REDUCTIONS)}, 0", wanted, True, type="i64")


@on(MAIN_MACHINES)
def test_float_wave_reductions(machine):
    body = """%small = and i32 %x, 255
%a = uitofp i32 %small to float
%b = call float @llvm.amdgcn.wave.reduce.fsub(float %a, i32 0)
%c = call float @llvm.amdgcn.wave.reduce.fmax(float %a, i32 1)
%d = call float @llvm.amdgcn.wave.reduce.fadd(float 1.0, i32 2)
%e = fadd float %b, %c
%r = fadd float %e, %d"""
    wanted = each_wave(machine, lambda own: own.max() - own.sum() + len(own), (X & 255).astype(int))
    assert_results(machine, body, wanted, True, type="float")


@on([*MAIN_MACHINES[:2], ("gfx803", 64)])
def test_append_and_consume_count_lanes(machine):
    body = f"""%wave = lshr i32 %thread, {machine[1].bit_length() - 1}
%counter = getelementptr i32, ptr addrspace(3) @counters, i32 %wave
store volatile i32 1000, ptr addrspace(3) %counter
%a = call i32 @llvm.amdgcn.ds.append(ptr addrspace(3) %counter, i1 false)
%b = call i32 @llvm.amdgcn.ds.append(ptr addrspace(3) %counter, i1 false)
%c = call i32 @llvm.amdgcn.ds.consume(ptr addrspace(3) %counter, i1 false)
%d = load volatile i32, ptr addrspace(3) %counter
%r = add i32 %c, %d"""
    rest = "@counters = addrspace(3) global [4 x i32] poison"
    assert_results(machine, body, 2000 + 3 * each_wave(machine, len, X), True, rest=rest)


@pytest.mark.parametrize("mode", [0, 2, 3, 8, 13, 19])
def test_the_rounding_mode_reads_back(mode):
    body = f"""%first = call i32 @llvm.get.rounding()
%saved = call i64 @llvm.get.fpenv()
call void @llvm.set.rounding(i32 {mode})
%second = call i32 @llvm.get.rounding()
call void @llvm.set.fpenv(i64 %saved)
%third.mode = call i32 @llvm.get.rounding()
%both = add i32 %first, %third.mode
%shifted = shl i32 %second, 8
%r = or i32 %both, %shifted"""
    assert_results(MAIN_MACHINES[0], body, mode << 8 | 2)
