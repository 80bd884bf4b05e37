"""Wrong code is reported, with its place; right code that looks like it is not."""

import numpy as np
import pytest
from emu_kernels import code_object, run

import wavec
from wavec.emu import faults

LOAD = "global_load_dword v{}, v1, s[8:9]\n".format


def data():
    return np.zeros(256, np.uint32)


def test_a_fault_names_kernel_instruction_wave_and_lane():
    body = "s_lshl_b32 s3, s2, 9\nv_add_u32 v1, s3, v1\nglobal_store_dword v1, v0, s[8:9]"
    with pytest.raises(faults.MemoryFault) as caught:
        run(body, np.zeros(128 + 64 + 7, np.uint32), grid=2, block=128)
    message = str(caught.value)
    assert message.startswith("4-byte write outside argument 0: at byte 796 of 796; in kernel k, at 0x")
    assert message.endswith("`global_store_dword v1, v0, s[8:9]`, work-group (1, 0, 0), wave 1, lane 7")
    assert isinstance(caught.value, wavec.Error)


def test_the_dword_in_which_a_buffer_ends_may_change_only_inside_it():
    add = "v_mov_b32 v2, {}\nglobal_atomic_add v1, v2, s[8:9]".format
    whole = np.zeros(256, np.uint8)
    run(add(0x0201), whole[:254], block=64)
    assert whole.tolist() == [1, 2, 0, 0] * 64
    for body in (add(0x10000), "global_store_dword v1, v0, s[8:9]"):
        with pytest.raises(faults.MemoryFault, match=r"write outside argument 0: at byte 252 of 254.*lane 63"):
            run(body, whole[:254], block=64)
    with pytest.raises(faults.MemoryFault, match=r"read outside argument 0: at byte 252 of 250.*lane 63"):
        run(LOAD(2), whole[:250], block=64)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("global_load_dword v2, v1, s[8:9] offset:-4", faults.MemoryFault, "at byte -4"),
        ("global_load_dword v2, v1, s[10:11]", faults.MemoryFault, "null pointer"),
        ("s_load_dword s20, s[8:9], 1024", faults.MemoryFault, "at byte 1024 of 1024"),
        ("global_atomic_add v1, v0, s[8:9] offset:2", faults.MemoryFault, "misaligned"),
        ("scratch_load_dwordx2 v[2:3], off, off offset:12", faults.MemoryFault, "outside scratch: at byte 12 of 16"),
        ("s_setpc_b64 s[8:9]", faults.MemoryFault, "no code.*s_setpc_b64"),
        ("v_mov_b32 v64, 0", faults.RegisterFault, "v64 is beyond the 64 VGPRs"),
        ("v_accvgpr_read_b32 v2, a0", faults.RegisterFault, "a0 is beyond the 0 AGPRs"),
        ("s_mov_b64 s[64:65], 0", faults.RegisterFault, "s64 is beyond the 64 SGPRs"),
        ("s_sethalt 1", faults.UnknownInstruction, "does not support.*s_sethalt"),
        ("s_trap 2", faults.Trap, "s_trap 2"),
        ("again: s_add_u32 s20, s20, 1\ns_branch again", faults.StepLimitExceeded, "ran 20000 instructions"),
        ("again: s_branch again", faults.StepLimitExceeded, "never leave"),
    ],
)
def test_faults(body, kind, words):
    with pytest.raises(kind, match=words):
        run(body, data(), None, scratch_size=16, private_segment=True, max_steps=20_000)


def test_bytes_that_are_no_instruction():
    with pytest.raises(faults.UnknownInstruction, match=r"\.long 0xffffffff"):
        wavec.emulate(code_object(b"\xff" * 8), "k")


def test_a_read_only_array_cannot_be_written():
    with pytest.raises(faults.MemoryFault, match="read-only"):
        run("global_store_dword v1, v0, s[8:9]", np.frombuffer(bytes(256), np.uint8))


def test_scratch_instructions_need_flat_scratch_where_the_hardware_does_not_set_it():
    with pytest.raises(faults.MemoryFault, match="FLAT_SCRATCH"):
        run("s_mov_b32 s20, 0\nscratch_load_dword v2, off, s20", target="gfx900", scratch_size=4, private_segment=True)


STORE = "global_store_dword v1, v0, s[8:9]\n"
SCALAR_LOAD = "s_load_dword s20, s[8:9], 0\n"
# Code with a place for a wait; a wait that is enough there; one that is not.
WAITS = [
    ("gfx942", LOAD(2) + LOAD(3) + "{}\nv_mov_b32 v4, v2", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(2) lgkmcnt(0)"),
    ("gfx942", LOAD(2) + "{}\nv_mov_b32 v2, 0", "s_waitcnt vmcnt(0)", ""),
    ("gfx942", LOAD(2) + STORE + "{}\nv_mov_b32 v4, v2", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(2)"),
    ("gfx1100", LOAD(2) + STORE + "{}\nv_mov_b32 v4, v2", "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1)"),
    ("gfx1100", LOAD(2) + "{}\n" + LOAD(2), "", None),
    ("gfx1201", LOAD(2) + "{}\n" + LOAD(2), "s_wait_loadcnt 0", ""),
    ("gfx942", LOAD(2) + "{}\nds_read_b32 v2, v1", "s_waitcnt vmcnt(0)", ""),
    ("gfx942", SCALAR_LOAD + "ds_read_b32 v2, v1\n{}\ns_mov_b32 s21, s20", "s_waitcnt 0", "s_waitcnt lgkmcnt(1)"),
    ("gfx942", "ds_read_b32 v2, v1\n" + SCALAR_LOAD + "{}\nv_mov_b32 v4, v2", "s_waitcnt 0", "s_waitcnt lgkmcnt(1)"),
    ("gfx942", "ds_read_b32 v2, v1\nds_write_b32 v1, v0\n{}\nv_mov_b32 v4, v2", "s_waitcnt lgkmcnt(1)", ""),
    ("gfx1201", SCALAR_LOAD + "{}\ns_mov_b32 s21, s20", "s_wait_kmcnt 0", "s_wait_dscnt 0"),
    ("gfx1201", "ds_load_b32 v2, v1\n{}\nv_mov_b32 v4, v2", "s_wait_loadcnt_dscnt 0x100", "s_wait_loadcnt_dscnt 1"),
    ("gfx1100", "ds_load_u16_d16 v2, v1\n{}\nv_mov_b16 v4.l, v2.h", "", None),
    (
        "gfx942",
        "s_mov_b64 s[20:21], src_shared_base\nv_mov_b64 v[2:3], s[20:21]\n"
        "flat_load_dword v4, v[2:3]\n{}\nv_not_b32 v4, v4",
        "s_waitcnt lgkmcnt(0)",
        "s_waitcnt vmcnt(0)",
    ),
    (
        "gfx942",
        "s_mov_b32 m0, 0\nglobal_load_lds_dword v1, s[8:9]\n" + LOAD(3) + "{}\nds_read_b32 v2, v1",
        "s_waitcnt vmcnt(1)",
        "s_waitcnt vmcnt(2)",
    ),
]


@pytest.mark.parametrize(("target", "body", "enough", "too_little"), WAITS)
def test_waits(target, body, enough, too_little):
    assert run(body.format(enough), data(), target=target, lds_size=512).instructions
    if too_little is not None:
        with pytest.raises(faults.MissingWait, match=r"before a wait on \w+cnt for 0x\w+ `\w+_(load|read)_"):
            run(body.format(too_little), data(), target=target, lds_size=512)


def test_waves_that_meet_again_keep_their_own_loads():
    """Only wave 2 loads. All waves then step together, and one of them uses the register."""
    body = f"""
        v_readfirstlane_b32 s20, v0
        s_cmp_eq_u32 s20, 128
        s_cbranch_scc0 meet
        {LOAD(2)}
        meet: s_cmp_eq_u32 s20, USER
        s_cbranch_scc0 end
        v_mov_b32 v3, v2
        end:
    """
    run(body.replace("USER", "64"), data(), block=256)
    with pytest.raises(faults.MissingWait, match=r"v2 is used.*wave 2"):
        run(body.replace("USER", "128"), data(), block=256)


def test_a_barrier_that_a_spinning_wave_never_reaches():
    body = """
        v_readfirstlane_b32 s20, v0
        s_cmp_eq_u32 s20, 0
        s_cbranch_scc1 barrier
        spin: global_load_dword v2, v1, s[8:9] sc1
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz spin
        barrier: s_barrier
    """
    with pytest.raises(faults.BarrierDeadlock, match=r"wave 1 loops for ever.*`s_barrier`.*wave 0"):
        run(body, data(), block=128)


def test_a_barrier_wait_without_its_signal():
    with pytest.raises(faults.BarrierDeadlock, match="without having signalled"):
        run("s_barrier_wait -1", target="gfx1201")
