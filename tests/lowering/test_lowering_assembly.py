"""Inline assembly: constraints, clobbers, labels and errors."""

import numpy as np
import pytest
from operations import MAIN_MACHINES, on
from programs import SCALAR, X, Y, Z, assert_results

import wavec

PAIR = "{i32, i32}"
BOTH = f"\n%a = extractvalue {PAIR} %two, 0\n%b = extractvalue {PAIR} %two, 1\n%d = sub i32 %a, %b\n%r = xor i32 %d, %x"
CLOBBER_ALL = ",".join(f"~{{{bank}[{first}:{first + 7}]}}" for bank in "vs" for first in range(0, 48, 8))
WRECK = r"\0A".join(f"{bank}_mov_b32 {bank}{number}, -1" for bank in "vs" for number in range(48))
PROGRAMS = {
    "constants": (
        r'%r = call i32 asm "v_xor_b32 $0, $1, $3\0Av_and_b32 $0, ${2:n}, $0 ; $$", "=v,i,n,v"(i32 -7, i32 16, i32 %x)',
        (X ^ 0xFFFFFFF9) & 0xFFFFFFF0,
    ),
    "scalars": (
        '%a = call i32 asm "s_add_u32 $0, $1, $2", "=s,s,r"(i32 %s, i32 1000)\n'
        '%r = call i32 asm "v_xor_b32 $0, $1, $2", "=v,v,v"(i32 %a, i32 %x)',
        X ^ SCALAR + 1000,
    ),
    "tied inputs that live on": (
        rf'%two = call {PAIR} asm "v_xor_b32 $0, $0, $2\0Av_and_b32 $1, $1, $3", "=v,=v,v,v,0,1"'
        "(i32 %y, i32 %z, i32 %x, i32 %x)" + BOTH,
        ((X ^ Y) - (X & Z)) ^ X,
    ),
    "early clobber": (
        rf'%two = call {PAIR} asm "v_mov_b32 $0, 5\0Av_xor_b32 $1, $2, $3", "=&v,=v,v,v"(i32 %y, i32 %z)' + BOTH,
        (5 - (Y ^ Z)) ^ X,
    ),
    "both banks": (
        rf'%two = call {PAIR} asm "v_not_b32 $1, $3\0As_lshl_b32 $0, $2, 4", "=s,=v,s,v"(i32 %s, i32 %y)' + BOTH,
        ((SCALAR << 4) - ~Y) ^ X,
    ),
    "named registers": (
        rf'%two = call {PAIR} asm "v_xor_b32 v1, s2, v1\0Av_mov_b32 v9, v0", "={{v1}},={{v9}},{{s2}},{{v1}},{{v0}}"'
        "(i32 %s, i32 %x, i32 %z)" + BOTH,
        ((X ^ SCALAR) - Z) ^ X,
    ),
    "special registers": (
        rf'%two = call {PAIR} asm "s_cselect_b32 m0, m0, 0\0As_cmp_eq_u32 m0, m0", "={{m0}},={{scc}},{{m0}},{{scc}}"'
        "(i32 %s, i32 1)" + BOTH,
        (SCALAR - 1) ^ X,
    ),
    "tuples": (
        """%small = zext i32 %x to i64
%wide = call i64 asm "v_lshlrev_b64 $0, 20, $1", "=v,v"(i64 %small)
%same = call i64 asm "", "={v[6:7]},0"(i64 %wide)
%moved = lshr i64 %same, 24
%r = trunc i64 %moved to i32""",
        X >> 4,
    ),
    "lane masks": (
        """%less = call i1 asm "v_cmp_lt_u32 $0, $1, $2", "=s,v,v"(i32 %x, i32 %y)
%more = xor i1 %less, true
%r = call i32 asm "v_cndmask_b32 $0, $1, $2, $3", "=v,v,v,s"(i32 %y, i32 %x, i1 %more)""",
        np.maximum(X, Y),
    ),
    "clobbers": (
        f"""%stack = alloca i32, addrspace(5)
store volatile i32 %y, ptr addrspace(5) %stack
call void asm sideeffect "{WRECK}\\0As_mov_b32 vcc_lo, 0", "{CLOBBER_ALL},~{{vcc}},~{{memory}},~{{dirflag}}"()
%back = load volatile i32, ptr addrspace(5) %stack
%a = add i32 %x, %s
%r = add i32 %a, %back""",
        X + Y + SCALAR,
    ),
    "clobbers in a callee": ("%a = call i32 @wreck(i32 %y)\n%r = add i32 %a, %x", X + Y),
    "a loop": (
        r'%two = call {i32, i32} asm "again${:uid}: v_xor_b32 $1, $0, $1\0As_lshr_b32 $0, $0, 8\0A'
        r's_cbranch_scc1 again${:uid}", "=s,=v,0,1"(i32 %s, i32 %y)' + BOTH,
        -(Y ^ SCALAR ^ SCALAR >> 8 ^ SCALAR >> 16) ^ X,
    ),
    "a register that is not declared": (
        r'%r = call i32 asm "v_mov_b32 v77, $1\0Av_mov_b32 $0, v77", "=v,v"(i32 %x)',
        X,
    ),
}
CALLEE = f"""define i32 @wreck(i32 %x) noinline {{
call void asm sideeffect "{WRECK}", "{CLOBBER_ALL}"()
ret i32 %x
}}"""


@pytest.mark.parametrize("name", PROGRAMS)
@on([*MAIN_MACHINES[:2], ("gfx803", 64)])
def test_programs(machine, name):
    body, wanted = PROGRAMS[name]
    assert_results(machine, body, wanted, True, rest=CALLEE * ("@wreck" in body))


@on([("gfx908", 64), ("gfx942", 64)])
def test_accumulation_registers(machine):
    body = r"""%a = call i32 asm "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %x)
%b = call i32 asm "", "={a3},0"(i32 %a)
%r = call i32 asm "v_accvgpr_read_b32 $0, $1\0Av_xor_b32 $0, $0, $2", "=&v,a,v,~{a0}"(i32 %b, i32 %y)"""
    assert_results(machine, body, X ^ Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('void asm "v_nothing v0", ""()', "has no instruction v_nothing"),
        ('void asm "v_mov_b32 v0, $1", "v"(i32 0)', r"'\$1' names no operand"),
        ('void asm "s_branch elsewhere", ""()', "label elsewhere is not defined"),
        ('void asm "s_branch 100", ""()', "same statement"),
        ('void asm "", "a"(i32 0)', "constraint 'a' cannot be met"),
        ('void asm "", "{v300}"(i32 0)', "no register v300"),
        ('void asm "", "{v[0:3]}"(i64 0)', "cannot hold"),
        ('void asm "", "{v0},{v0}"(i32 0, i32 1)', "same register"),
        ('void asm "", "v,v"(i32 0)', "do not match"),
        ('void asm "", "3"(i32 0)', "must name an output"),
        ('void asm "", "*m"(ptr elementtype(i32) null)', "in memory"),
    ],
)
def test_errors_name_their_line(call, message):
    with pytest.raises(wavec.Error, match=f":2:1: .*{message}"):
        wavec.compile(f"define void @f() {{\ncall {call}\nret void\n}}", "gfx1100")
