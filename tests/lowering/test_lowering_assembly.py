"""Inline assembly: constraints, clobbers, labels and errors."""

import random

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
%larger = call i32 asm "v_cndmask_b32 $0, $1, $2, $3", "=v,v,v,s"(i32 %y, i32 %x, i1 %more)
br i1 %less, label %then, label %join
then:
store volatile i32 0, ptr addrspace(3) @lds
br label %join
join:
%r = phi i32 [%z, %then], [%larger, %body]""",
        np.where(X < Y, Z, X),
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
    "memory": (
        r"""%own = getelementptr i32, ptr addrspace(3) @lds, i32 %thread
store i32 %y, ptr addrspace(3) %own
call void asm "ds_xor_b32 $0, $1\0As_waitcnt lgkmcnt(0)", "v,v,~{memory}"(ptr addrspace(3) %own, i32 %x)
%a = load i32, ptr addrspace(3) %own
%b = call i32 asm sideeffect "flat_load_dword $0, $1", "=v,v"(ptr addrspace(1) %z.at)
%r = add i32 %a, %b""",
        (X ^ Y) + Z,
    ),
    "a register that is not declared": (
        r'%r = call i32 asm "v_mov_b32 v77, $1\0Av_mov_b32 $0, v77", "=v,v"(i32 %x)',
        X,
    ),
}
LDS = "@lds = addrspace(3) global [128 x i32] poison\n"
CALLEE = f"""define i32 @wreck(i32 %x) noinline {{
call void asm sideeffect "{WRECK}", "{CLOBBER_ALL}"()
ret i32 %x
}}"""


@pytest.mark.parametrize("name", PROGRAMS)
@on([*MAIN_MACHINES[:2], ("gfx803", 64)])
def test_programs(machine, name):
    body, wanted = PROGRAMS[name]
    assert_results(machine, body, wanted, True, rest=LDS + CALLEE * ("@wreck" in body))


@on([("gfx908", 64), ("gfx942", 64)])
def test_accumulation_registers(machine):
    body = r"""%a = call i32 asm "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %x)
%b = call i32 asm "", "={a3},0"(i32 %a)
%r = call i32 asm "v_accvgpr_read_b32 $0, $1\0Av_xor_b32 $0, $0, $2", "=&v,a,v,~{a0}"(i32 %b, i32 %y)"""
    assert_results(machine, body, X ^ Y)


def random_statements(rng, has_agprs):
    """More values than fit, and statements with random constraints that each compute `a - b` and `~b`."""
    values = [("%x", X), ("%y", Y), ("%z", Z), ("%s", SCALAR + 0 * X), ("77", 77 + 0 * X)]
    lines = []
    for index in range(24):
        (a, first), (b, second) = rng.choices(values, k=2)
        named = [f"{{v{number}}}" for number in rng.sample(range(20), 7)]
        difference, inverse, minuend, subtrahend = [rng.choice(["v", "v", name]) for name in named[:4]]
        is_tied = rng.random() < 0.4
        constraints = [f"={'' if is_tied else '&'}{difference}", f"={inverse}", "0" if is_tied else minuend, subtrahend]
        text = r"v_sub_u32 $0, $2, $3\0Av_not_b32 $1, $3"
        for name in named[4 : rng.randint(4, 7)] + ["{a1}"] * has_agprs:
            constraints.append("~" + name)
            text = rf"v_{'accvgpr_write' if 'a' in name else 'mov'}_b32 {name[1:-1]}, 0\0A" + text
        lines += [f'%two{index} = call {PAIR} asm sideeffect "{text}", "{",".join(constraints)}"(i32 {a}, i32 {b})']
        for part, samples in enumerate((first - second, ~second)):
            lines.append(f"%part{index}.{part} = extractvalue {PAIR} %two{index}, {part}")
            values.append((f"%part{index}.{part}", samples))
    lines.append("%sum0 = add i32 0, 0")
    for index, (name, _) in enumerate(values):
        lines.append(
            f'%sum{index + 1} = call i32 asm sideeffect "v_add_u32 $0, $1, $2", "=v,v,v"(i32 %sum{index}, i32 {name})'
        )
    return "\n".join([*lines, f"%r = add i32 %sum{len(values)}, 0"]), sum(samples for _, samples in values)


@pytest.mark.parametrize("seed", range(2))
@on([("gfx942", 64), ("gfx900", 64), ("gfx1100", 32)])
def test_random_constraints_with_too_few_registers(machine, seed):
    body, wanted = random_statements(random.Random(f"{machine}{seed}"), machine[0] == "gfx942")
    assert_results(machine, body, wanted, True, attributes='"amdgpu-num-vgpr"="24"')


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
