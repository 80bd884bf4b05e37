"""Starting waves, passing arguments, and scheduling."""

import numpy as np
import pytest
from emu_kernels import BUFFER, code_object, evaluate, run

import wavec
from wavec.emu import dispatch
from wavec.emu.faults import LaunchError

STORE_S20 = "v_mov_b32 v2, s20\nv_mov_b32 v1, {}\nglobal_store_dword v1, v2, s[8:9]\n".format


def test_instructions_are_counted_once_for_each_wave():
    body = """
        v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v1
        v_readfirstlane_b32 s20, v0
        again: s_sub_u32 s20, s20, 32
        s_cbranch_scc0 again
    """
    hsaco = code_object(body, "gfx1100")
    assert wavec.emulate(hsaco, "k", grid=(2, 5), block=96).instructions == 10 * (5 + 7 + 9)


@pytest.mark.parametrize("target", ["gfx900", "gfx942", "gfx1201"])
def test_work_item_and_work_group_ids(target):
    unpack = "v_bfe_u32 v1, v0, 10, 10\nv_bfe_u32 v2, v0, 20, 10\nv_and_b32 v0, 1023, v0\n"
    groups = "s_mov_b32 s2, ttmp9\ns_and_b32 s3, ttmp7, 0xffff\ns_lshr_b32 s4, ttmp7, 16\n"
    body = (unpack if target != "gfx900" else "") + (groups if target == "gfx1201" else "")
    for size, source in zip((3, 5, 7, 2, 4, 3)[::-1], ("v0", "v1", "v2", "s2", "s3", "s4")[::-1]):
        body += f"v_mad_u32_u24 v4, {'0' if source == 's4' else 'v4'}, {size}, {source}\n"
    body += "s_load_dwordx2 s[8:9], s[0:1], 0\nv_lshlrev_b32 v4, 2, v4\nv_mov_b32 v5, 1\n"
    body += f"{'s_wait_kmcnt' if target == 'gfx1201' else 's_waitcnt'} 0\nglobal_atomic_add v4, v5, s[8:9]"
    hsaco = code_object(body, target, None, [BUFFER], workitem_dimensions=3, workgroup_id_y=True, workgroup_id_z=True)
    visits = np.zeros(3 * 5 * 7 * 2 * 4 * 3, np.uint32)
    wavec.emulate(hsaco, "k", grid=(2, 4, 3), block=(3, 5, 7), args=[visits])
    assert (visits == 1).all()


def test_preloaded_arguments_skip_the_prologue():
    body = "s_trap 2\n" * 64 + "v_mov_b32 v2, s4\nglobal_store_dword v0, v2, s[2:3]"
    hsaco, out = (
        code_object(body, parameters=[BUFFER, ("by_value", 4)], preload_length=3, user_sgprs=5),
        np.zeros(1, "f4"),
    )
    wavec.emulate(hsaco, "k", args=[out, np.float32(2.5)])
    assert out[0] == 2.5


def test_hidden_arguments_and_the_dispatch_packet():
    hidden = [("hidden_block_count_y", 4), ("hidden_group_size_x", 2), ("hidden_grid_dims", 2)]
    body = "s_load_dwordx2 s[8:9], s[2:3], 0\n"
    for at, (base, offset) in enumerate([("s[2:3]", 8), ("s[2:3]", 12), ("s[0:1]", 4), ("s[0:1]", 16), ("s[0:1]", 28)]):
        body += f"s_load_dword s20, {base}, {offset}\ns_waitcnt 0\n" + STORE_S20(4 * at)
    hsaco = code_object(body, parameters=[BUFFER, *hidden], dispatch_ptr=True, user_sgprs=4, lds_size=8)
    out = np.zeros(5, np.uint32)
    wavec.emulate(hsaco, "k", grid=(1, 3), block=(5, 2), args=[out], lds=100)
    assert out.tolist() == [3, 2 << 16 | 5, 2 << 16 | 5, 6, 108]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"args": [None]}, r"takes 2 arguments \(buffer, 4-byte value\), but got 1"),
        ({"args": [None, 3]}, "argument 1 is a 4-byte value.*NumPy scalar"),
        ({"args": [None, np.float64(3)]}, "has 4 bytes, but got a value of type float64"),
        ({"args": [np.int32(3), np.int32(3)]}, "argument 0 is a pointer"),
        ({"args": [np.zeros(8)[::2], bytes(4)]}, "not contiguous"),
        ({"block": (32, 16)}, "more than the 256 work-items"),
        ({"block": 0}, "block takes whole numbers from 1 up"),
        ({"grid": (1, 1, 1, 1)}, "one to three dimensions"),
        ({"grid": 2**32}, "too large"),
        ({"lds": 70000}, "70000 bytes of LDS"),
    ],
)
def test_launches_that_do_not_fit(change, words):
    hsaco = code_object("", parameters=[BUFFER, ("by_value", 4)], metadata={".max_flat_workgroup_size": 256})
    with pytest.raises(LaunchError, match=words):
        wavec.emulate(hsaco, "k", **{"args": [None, bytes(4)], **change})


def test_a_barrier_holds_waves_back_but_not_for_those_that_ended():
    """Wave 2 ends; wave 1 writes late, from a higher address; wave 0 reads."""
    body = """
        v_readfirstlane_b32 s20, v0
        s_cmp_eq_u32 s20, 0
        s_cbranch_scc0 others
        s_barrier
        ds_read_b32 v40, v1 offset:256
        s_branch end
        others: s_cmp_eq_u32 s20, 64
        s_cbranch_scc0 end
        ds_write_b32 v1, v0
        s_waitcnt 0
        s_barrier
        end:
    """
    assert evaluate(body, np.zeros(192, np.uint32), lds_size=512)[:64].tolist() == list(range(64, 128))


def test_a_spin_lock_makes_progress():
    body = """
        s_mov_b64 exec, 1
        v_mov_b32 v1, 0
        v_mov_b32 v2, 1
        acquire: global_atomic_swap v3, v1, v2, s[8:9] sc0
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 1, v3
        s_cbranch_vccnz acquire
        global_load_dword v3, v1, s[8:9] offset:4
        s_waitcnt 0
        v_add_u32 v3, 1, v3
        global_store_dword v1, v3, s[8:9] offset:4
        global_store_dword v1, v1, s[8:9]
    """
    state = np.zeros(2, np.uint32)
    run(body, state, grid=20, block=128)
    assert state.tolist() == [0, 40]


@pytest.mark.parametrize("cache", ["", "sc1"])
def test_work_groups_may_wait_for_later_batches(monkeypatch, cache):
    monkeypatch.setattr(dispatch, "BATCH_LANES", 128)
    body = f"""
        s_mov_b64 exec, 1
        v_mov_b32 v2, 1
        global_atomic_add v1, v2, s[8:9]
        spin: global_load_dword v3, v1, s[8:9] {cache}
        s_waitcnt 0
        v_cmp_gt_u32 vcc, 4, v3
        s_cbranch_vccnz spin
    """
    arrived = np.zeros(1, np.uint32)
    run(body, arrived, grid=4)
    assert arrived[0] == 4


def test_progress_is_reported():
    calls = []
    wavec.emulate(code_object(""), "k", grid=100, block=1024, progress=lambda *call: calls.append(call))
    assert len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == (100, 100)


CALLS = """
@table = addrspace(1) global [2 x ptr] [ptr @sum, ptr @twice]
@bias = addrspace(1) global i32 1000
@shared = addrspace(3) global [64 x i32] poison

define i32 @sum(i32 %n) {
  %slots = alloca [4 x i32], addrspace(5)
  %which = and i32 %n, 3
  %slot = getelementptr i32, ptr addrspace(5) %slots, i32 %which
  store volatile i32 %n, ptr addrspace(5) %slot
  %last = icmp eq i32 %n, 0
  br i1 %last, label %end, label %more
more:
  %less = sub i32 %n, 1
  %rest = call i32 @sum(i32 %less)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  %own = load volatile i32, ptr %flat
  %total = add i32 %rest, %own
  ret i32 %total
end:
  ret i32 0
}

define i32 @twice(i32 %n) {
  %r = shl i32 %n, 1
  ret i32 %r
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = and i32 %id, 1
  %entry = getelementptr ptr, ptr addrspace(1) @table, i32 %odd
  %callee = load ptr, ptr addrspace(1) %entry
  %value = call i32 %callee(i32 %id)
  %cell = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  %flat = addrspacecast ptr addrspace(3) %cell to ptr
  store volatile i32 %value, ptr %flat
  %back = load volatile i32, ptr addrspace(3) %cell
  %bias = load i32, ptr addrspace(1) @bias
  %result = add i32 %back, %bias
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
"""


@pytest.mark.parametrize(
    ("target", "version"),
    [("gfx700", 400), ("gfx803", 400), ("gfx900", 500), ("gfx942", 600), ("gfx1030", 500), ("gfx1201", 500)],
)
def test_llvm_code_with_recursion_indirect_calls_and_variables(llvm, tmp_path, target, version):
    flags = "-O0", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj"
    llvm("llc", *flags, "-o", tmp_path / "k.o", stdin=CALLS.replace("VERSION", str(version)))
    llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    out = np.zeros(40, np.int32)
    wavec.emulate((tmp_path / "k.hsaco").read_bytes(), "k", block=40, args=[out])
    assert out.tolist() == [1000 + (2 * n if n % 2 else n * (n + 1) // 2) for n in range(40)]
