import numpy as np
import pytest
from emu_kernels import evaluate, run, u32

LANES = np.arange(64, dtype=np.uint32)
RAW = {"gfx942": 0x20000, "gfx1100": 0x31004000}


def resource(size, flags, stride=0):
    """In s[20:23], over the first input of `evaluate`."""
    return f"s_mov_b32 s20, s10\ns_or_b32 s21, s11, {stride << 16}\ns_mov_b32 s22, {size}\ns_mov_b32 s23, {flags}\n"


@pytest.mark.parametrize("target", RAW)
def test_buffer_loads_are_range_checked_dword_by_dword(target):
    body = resource(12, RAW[target]) + "buffer_load_dwordx2 v[40:41], v1, s[20:23], 0 offen"
    assert evaluate(body, LANES + 1, items=2, target=target)[:4].tolist() == [[1, 2], [2, 3], [3, 0], [0, 0]]


@pytest.mark.parametrize("target", RAW)
def test_buffer_stores_out_of_range_are_dropped(target):
    data = np.full(4, 9, np.uint32)
    run(resource(8, RAW[target]) + "buffer_store_dword v0, v1, s[20:23], 0 offen", None, data, target=target)
    assert data.tolist() == [0, 1, 9, 9]


def test_structured_and_swizzled_buffers():
    load = "buffer_load_dword v40, v0, s[20:23], 0 idxen offset:4"
    assert evaluate(resource(3, 0, stride=8) + load, LANES)[:4].tolist() == [1, 3, 5, 0]
    swizzled = evaluate(resource(16, 0, stride=0x8008) + load, LANES)
    assert swizzled[:17].tolist() == [*range(8, 16), *range(24, 32), 0]


@pytest.mark.parametrize(
    ("target", "name"),
    [("gfx942", "BUF_DATA_FORMAT_8_8_8_8,BUF_NUM_FORMAT_SNORM"), ("gfx1100", "BUF_FMT_8_8_8_8_SNORM")],
)
def test_typed_buffers_convert_both_ways(target, name):
    data, access = u32(0x807F0081), f"v[40:43], v1, s[20:23], 0 format:[{name}] offen"
    body = f"tbuffer_load_format_xyzw {access}\ns_waitcnt 0\ntbuffer_store_format_xyzw {access}"
    found = evaluate(resource(4, RAW[target]) + body, data, result=np.float32, items=4, target=target)
    assert found.tolist() == [[-1, 0, 1, -1]]
    assert data[0] == 0x817F0081


def test_narrow_and_unaligned_loads():
    body = "global_load_sbyte v40, v0, s[10:11] offset:3\nglobal_load_dword v41, v0, s[10:11] offset:1"
    assert evaluate(body, np.uint64([0x55_80332211]), items=2).tolist() == [[0xFFFFFF80, 0x55803322]]


def test_a_half_load_keeps_the_other_half():
    body = "v_mov_b32 v40, 7\nglobal_load_short_d16_hi v40, v1, s[10:11]"
    assert evaluate(body, u32(0x1234), target="gfx1100")[0] == 0x12340007


def test_lds_out_of_range_reads_zero_and_drops_writes():
    body = "ds_write_b32 v1, v10 offset:384\nds_read_b32 v40, v1 offset:384"
    assert evaluate(body, LANES + 1, lds_size=512).tolist() == [*range(1, 33), *[0] * 32]


def test_what_is_undefined_is_not_zero():
    body = "ds_read_b32 v41, v1\nscratch_load_dword v42, off, off\nv_mov_b32 v43, s40"
    assert evaluate(body, items=4, lds_size=256, scratch_size=4, private_segment=True).all()


def test_one_flat_access_reaches_all_three_memories():
    body = """
        ds_write_b32 v1, v0
        v_add_u32 v4, 100, v0
        scratch_store_dword off, v4, off offset:4
        s_mov_b64 s[20:21], src_shared_base
        s_mov_b64 s[22:23], src_private_base
        v_mov_b64 v[4:5], s[10:11]
        s_mov_b64 exec, 2
        v_mov_b32 v4, v1
        v_mov_b32 v5, s21
        s_mov_b64 exec, 4
        v_mov_b32 v4, 4
        v_mov_b32 v5, s23
        s_mov_b64 exec, 7
        flat_load_dword v40, v[4:5]
    """
    found = evaluate(body, u32(7, 8, 9), lds_size=256, scratch_size=8, private_segment=True)
    assert found.tolist() == [7, 1, 102]


def test_views_of_one_array_alias():
    data = np.zeros(65, np.uint32)
    body = "global_store_dword v1, v0, s[8:9]\nglobal_load_dword v2, v1, s[10:11]\ns_waitcnt 0\n"
    out = np.zeros(64, np.uint32)
    run(body + "global_store_dword v1, v2, s[12:13]", data, data[1:], out)
    assert out.tolist() == [*range(1, 64), 0]


def test_a_scalar_load_may_be_widened_past_the_end_of_a_buffer():
    body = "s_load_dwordx4 s[20:23], s[10:11], 0\ns_waitcnt 0\nv_mov_b32 v40, s22"
    assert evaluate(body, u32(1, 2, 3))[0] == 3


UPDATES = {
    "add": lambda old, x, y: old + x,
    "sub": lambda old, x, y: old - x,
    "umax": lambda old, x, y: max(old, x),
    "swap": lambda old, x, y: x,
    "inc": lambda old, x, y: 0 if old >= x else old + 1,
    "dec": lambda old, x, y: x if old == 0 or old > x else old - 1,
    "cmpswap": lambda old, x, y: x if old == y else old,
}


@pytest.mark.parametrize("name", UPDATES)
@pytest.mark.parametrize("addresses", [1, 5, 200])
def test_atomics_act_as_if_lanes_took_turns(name, addresses):
    rng = np.random.default_rng(3)
    memory, operands = rng.integers(8, size=1024, dtype=np.uint32), rng.integers(8, size=(1024, 2), dtype=np.uint32)
    places = (rng.random(1024) ** 3 * addresses).astype(np.uint32)
    state, expected = memory.tolist(), []
    for place, (x, y) in zip(places, operands.tolist()):
        expected.append(state[place])
        state[place] = UPDATES[name](state[place], x, y) % 2**32
    data = "v[30:31]" if name == "cmpswap" else "v30"
    found = evaluate(f"global_atomic_{name} v40, v20, {data}, s[10:11] sc0", memory, places * 4, operands)
    assert (found.tolist(), memory.tolist()) == (expected, state)


def test_global_atomics_are_counted_by_active_lane():
    body = "s_mov_b64 exec, 0x1f\nglobal_atomic_add v1, v0, s[8:9]\nds_add_u32 v1, v0"
    assert run(body, np.zeros(5, np.uint32), grid=3, lds_size=256).global_atomics == 15


def test_a_load_to_lds_and_a_transposed_read():
    matrix = np.arange(256, dtype=np.uint16).reshape(4, 4, 16)
    body = """
        s_mov_b32 m0, 0
        v_lshlrev_b32 v4, 3, v0
        global_load_lds_dword v1, s[10:11]
        global_load_lds_dword v1, s[10:11] offset:256
        s_waitcnt vmcnt(0)
        ds_read_b64_tr_b16 v[40:41], v4
    """
    found = evaluate(body, matrix.reshape(64, 4), result=np.uint16, items=4, target="gfx950", lds_size=512)
    assert (found.reshape(4, 16, 4) == matrix.transpose(0, 2, 1)).all()
