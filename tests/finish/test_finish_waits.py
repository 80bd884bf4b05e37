import random

import pytest
from finishing import check, lines_of, parse_function, run_passes

from wavec.isa import instruction
from wavec.isa.waits import unpack_waitcnt

FAR = "; ".join(["s_mov_b32 s9, 0"] * 30)


def load(register):
    return f"global_load_dword v{register}, v9, s[0:1]"


def use(register):
    return f"v_mov_b32 v8, v{register}"


CASES = {
    "in order": f"{load(0)}; {load(1)}; {{s_waitcnt vmcnt(1)}}; {use(0)}; {FAR}; {{s_waitcnt vmcnt(0)}}; {use(1)}",
    "near waits merge": f"{load(0)}; {load(1)}; {{s_waitcnt vmcnt(0)}}; {use(0)}; {use(1)}",
    "stores count": f"{load(0)}; global_store_dword v9, v9, s[0:1]; {{s_waitcnt vmcnt(1)}}; {use(0)}",
    "overwrite": f"{load(0)}; {{s_waitcnt vmcnt(0)}}; v_mov_b32 v0, 0",
    "reload": f"{load(0)}; {load(0)}; {{s_waitcnt vmcnt(0)}}; {use(0)}",
    "other unit overwrites": f"{load(0)}; {{s_waitcnt vmcnt(0)}}; ds_read_b32 v0, v9",
    "scalar": "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 0; {s_waitcnt lgkmcnt(0)}; s_mov_b32 s6, s4",
    "lds": f"ds_read_b32 v0, v9; ds_read_b32 v1, v9; {{s_waitcnt lgkmcnt(1)}}; {use(0)}",
    "flat": f"flat_load_dword v0, v[2:3]; {load(1)}; {{s_waitcnt vmcnt(0) lgkmcnt(0)}}; {use(0)}",
    "join": f"{load(0)}; {load(1)}; s_cbranch_scc0 L1; {load(2)}; L1: {{s_waitcnt vmcnt(1)}}; {use(0)}",
    "before a loop": f"{load(0)}; {{s_waitcnt vmcnt(0)}}; L1: {use(0)}; s_cbranch_scc0 L1; s_endpgm",
    "covered by the loop's own": f"{load(0)}; L1: {load(1)}; {{s_waitcnt vmcnt(0)}}; {use(1)}; {use(0)}; "
    "s_cbranch_scc0 L1; s_endpgm",
    "around a loop": f"L0: {{s_waitcnt vmcnt(1)}}; {use(0)}; {load(0)}; {load(1)}; s_cbranch_scc0 L0; s_endpgm",
    "callee waits": f"{load(0)}; s_swappc_b64 s[30:31], s[4:5]; {use(0)}",
    "load to lds": "global_load_lds_dword v9, s[0:1] !; {s_waitcnt vmcnt(0)}; ds_read_b32 v0, v9 !",
    "alias scopes": "global_load_lds_dword v9, s[0:1] ! scope1; ds_read_b32 v0, v9 ! noalias1",
    "covered by the loop's wait": f"{load(0)}; L1: s_waitcnt vmcnt(0); {use(0)}; s_cbranch_scc0 L1; s_endpgm",
    "write, barrier, read": "ds_write_b32 v9, v1; {s_waitcnt lgkmcnt(0)}; s_barrier; ds_read_b32 v0, v9",
    "read, barrier, write": "ds_read_b32 v0, v9; {s_waitcnt lgkmcnt(0)}; s_barrier; ds_write_b32 v9, v1",
    "reads cross a barrier": "ds_read_b32 v0, v9; s_barrier; ds_read_b32 v1, v9; {s_waitcnt lgkmcnt(0)}; s_barrier; "
    "ds_write_b32 v9, v2",
    "marks": "global_load_lds_dword v9, s[0:1] ! async; mark; L1: global_load_lds_dword v9, s[0:1] ! async; "
    "global_load_lds_dword v9, s[0:1] ! async; mark; wait_marks 1; {s_waitcnt vmcnt(2)}; ds_write_b32 v0, v9 !; "
    "s_cbranch_scc0 L1; s_endpgm",
}


@pytest.mark.parametrize("name", CASES)
def test_waits(name):
    check("gfx942", "waits", CASES[name])


def test_a_callee_waits_on_entry_and_before_it_returns():
    text = f"{{s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)}}; {load(0)}; {{s_waitcnt vmcnt(0)}}; s_setpc_b64 s[30:31]"
    check("gfx900", "waits", text, kernel=False)
    check("gfx942", "waits", text.replace("expcnt(0) ", ""), kernel=False)  # nothing there counts on it


def test_before_gfx9_a_flat_access_to_global_memory_is_an_ordinary_load():
    text = f"flat_load_dword v0, v[2:3] ! global; flat_load_dword v1, v[2:3] ! global; {{s_waitcnt vmcnt(1)}}; {use(0)}"
    check("gfx803", "waits", text)
    check("gfx803", "waits", f"flat_load_dword v0, v[2:3] !; {{s_waitcnt vmcnt(0) lgkmcnt(0)}}; {use(0)}")


@pytest.mark.parametrize(
    ("processor", "text"),
    [
        ("gfx600", "buffer_store_dword v0, off, s[0:3], 0; v_mov_b32 v1, v0; {s_waitcnt expcnt(0)}; v_mov_b32 v0, 0"),
        ("gfx900", "ds_write_b32 v0, v0; {s_waitcnt lgkmcnt(0)}; s_barrier"),
        ("gfx900", "global_load_ushort v0, v9, s[0:1]; global_load_short_d16_hi v0, v9, s[0:1]"),
        ("gfx900", "global_load_ushort v0, v9, s[0:1]; {s_waitcnt vmcnt(0)}; global_load_short_d16_hi v0, v0, s[0:1]"),
        ("gfx900", "ds_read_u16 v0, v9; {s_waitcnt lgkmcnt(0)}; global_load_short_d16_hi v0, v9, s[0:1]"),
        (
            "gfx1201",
            "ds_store_b32 v9, v1; {s_wait_dscnt 0}; s_barrier_signal -1; s_barrier_wait -1; ds_load_b32 v0, v9",
        ),
        ("gfx1030", f"{load(0)}; global_store_dword v9, v9, s[0:1]; {{s_waitcnt vmcnt(0)}}; {use(0)}"),
        ("gfx1201", "global_load_b32 v0, v9, s[0:1]; {s_wait_loadcnt 0}; global_load_b32 v0, v9, s[0:1]"),
        ("gfx1201", "ds_load_b32 v0, v9; s_load_b32 s4, s[0:1], 0; {s_wait_kmcnt 0}; s_mov_b32 s5, s4"),
        ("gfx1201", "flat_load_b32 v0, v[2:3]; {s_wait_loadcnt_dscnt 0}; v_mov_b32 v1, v0"),
    ],
)
def test_counters_of_other_generations(processor, text):
    check(processor, "waits", text)


def test_a_count_beyond_the_counter_is_clamped():
    loads = "; ".join(f"ds_read_b32 v{register}, v40" for register in range(20))
    check("gfx900", "waits", f"{loads}; {{s_waitcnt lgkmcnt(14)}}; v_mov_b32 v40, v0")


def random_program(rng, blocks):
    lines = []
    for index in range(blocks):
        lines.append(f"L{index}:")
        for _ in range(rng.randrange(4)):
            register = rng.randrange(8)
            choices = [load(register), f"ds_read_b32 v{register}, v9", f"s_load_dword s{register + 4}, s[0:1], 0"]
            lines.append(rng.choice([*choices, use(register), f"v_mov_b32 v{register}, s{register + 4}"]))
        lines.append(f"s_cbranch_scc0 L{rng.randrange(blocks)}")
    return ";".join([*lines, "s_endpgm"])


def walk_and_check(function, rng):
    """Follows one random path on a machine that completes nothing until a wait makes it."""
    vector, near = [], []
    block = function.blocks[0]
    for _ in range(200):
        for inst in block.insts:
            if inst.op.name == "s_waitcnt":
                vm, _, lgkm = unpack_waitcnt(9, inst.offset)
                del vector[: max(0, len(vector) - vm)]
                if lgkm == 0 or all(register >= 256 for register in near):
                    del near[: max(0, len(near) - lgkm)]
                continue
            is_global = inst.op.format == instruction.GLOBAL
            assert inst.src0 not in vector + near and inst.dst not in (near if is_global else vector + near)
            if inst.op.flags & instruction.LOADS:
                (vector if is_global else near).append(inst.dst)
        if not block.succs:
            return
        block = rng.choice(block.succs)


@pytest.mark.parametrize("seed", range(40))
def test_no_path_uses_a_result_in_flight(seed):
    rng = random.Random(seed)
    function = run_passes(parse_function("gfx942", random_program(rng, rng.choice([3, 8, 60]))), "waits")
    for _ in range(20):
        walk_and_check(function, rng)


def test_a_deep_nest_settles_and_stays_sound():
    depth = 300
    heads = [f"L{n}: {use(n % 7)}; s_cbranch_scc0 LE{n}" for n in range(depth)]
    tails = [f"{load(n % 7)}; s_branch L{n}; LE{n}:" for n in reversed(range(depth))]
    function = run_passes(parse_function("gfx942", ";".join([*heads, *tails, "s_endpgm"])), "waits")
    assert sum(line.startswith("s_waitcnt") for line in lines_of(function)) <= 2 * depth
    rng = random.Random(0)
    for _ in range(20):
        walk_and_check(function, rng)
