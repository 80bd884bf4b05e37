"""Matrix instructions, with operands laid out by the formulas of the ISA manuals."""

import ml_dtypes
import numpy as np
import pytest
from emu_kernels import evaluate

RNG = np.random.default_rng(4)
LANE = np.arange(64)[:, None]


def span(first, count):
    return f"v[{first}:{first + count - 1}]" if count > 1 else f"v{first}"


def multiply(name, a, b, c, **options):
    """The arrays are by lane and item. C is copied to the destination first."""
    a_size, b_size, c_size = (x[0].nbytes // 4 for x in (a, b, c))
    body = "".join(f"v_mov_b32 v{40 + n}, v{30 + n}\n" for n in reversed(range(c_size)))
    body += f"{name} {span(40, c_size)}, {span(10, a_size)}, {span(20, b_size)}, {span(40, c_size)}"
    return evaluate(body, a, b, c, result=c.dtype, items=c.shape[1], vgprs=80, accum_offset=80, **options)


@pytest.mark.parametrize(
    ("name", "size", "depth", "blocks", "dtype", "result"),
    [
        ("v_mfma_f32_32x32x8_f16", 32, 8, 1, np.float16, np.float32),
        ("v_mfma_f32_16x16x16_bf16", 16, 16, 1, ml_dtypes.bfloat16, np.float32),
        ("v_mfma_f32_32x32x1_2b_f32", 32, 1, 2, np.float32, np.float32),
        ("v_mfma_f32_4x4x4_16b_f16", 4, 4, 16, np.float16, np.float32),
        ("v_mfma_f32_16x16x32_fp8_fp8", 16, 32, 1, ml_dtypes.float8_e4m3fnuz, np.float32),
        ("v_mfma_i32_16x16x4_4b_i8", 16, 4, 4, np.int8, np.int32),
        ("v_mfma_f64_16x16x4_f64", 16, 4, 1, np.float64, np.float64),
    ],
)
def test_mfma(name, size, depth, blocks, dtype, result):
    a, b = RNG.integers(-4, 5, (2, blocks, size, depth))
    c = RNG.integers(-99, 99, (blocks, size, size))
    per_lane = depth * size * blocks // 64
    source = LANE // size % blocks, LANE % size, LANE // (size * blocks) * per_lane + np.arange(per_lane)
    height = 1 if result == np.float64 else 4
    beside = -(-64 * height // size**2)
    rows = 64 // beside // size
    block, i, j = np.indices(c.shape)
    item = i % height + height * (i // (height * rows) + size // (height * rows) * (block // beside))
    lane = j + size * (i // height % rows + rows * (block % beside))
    addend = np.zeros((64, c.size // 64), result)
    addend[lane, item] = c
    found = multiply(name, a[source].astype(dtype), b[source].astype(dtype), addend)
    assert (found[lane, item] == a @ b.transpose(0, 2, 1) + c).all()


def test_sparse_mfma():
    kept, b = RNG.integers(-4, 5, (16, 16)), RNG.integers(-4, 5, (16, 32))
    places = np.sort(RNG.permuted(np.tile(np.arange(4), (16, 8, 1)), axis=2)[..., :2]).reshape(16, 16)
    a = np.zeros((16, 32), int)
    np.put_along_axis(a, places + np.arange(16) // 2 * 4, kept, axis=1)
    own = LANE % 16, LANE // 16 * 4 + np.arange(4)
    indices = (places[own] << 2 * np.arange(4)).sum(axis=1).astype(np.uint32) << 8
    body = "v_mov_b64 v[40:41], 0\nv_mov_b64 v[42:43], 0\n"
    body += "v_smfmac_f32_16x16x32_f16 v[40:43], v[10:11], v[20:23], v30 abid:1"
    dense = b[LANE % 16, LANE // 16 * 8 + np.arange(8)].astype(np.float16)
    found = evaluate(body, kept[own].astype(np.float16), dense, indices, result=np.float32, items=4)
    assert (found == (b @ a.T)[own]).all()


@pytest.mark.parametrize("wave", [32, 64])
@pytest.mark.parametrize(("target", "result"), [("gfx1100", "f32"), ("gfx1201", "f32"), ("gfx1201", "f16")])
def test_wmma(target, result, wave):
    a, b, c = RNG.integers(-4, 5, (3, 16, 16))
    column, group, item = LANE[:wave] % 16, LANE[:wave] // 16, np.arange(256 // wave)
    if target == "gfx1100":
        terms, row = np.arange(16), item * (wave // 16) + group
    else:
        terms, row = group * 4 + item % 4 + item // 4 * 8, group % 2 * 8 + group // 2 * 4 + item
    operands = a[column, terms].astype(np.float16), b[terms, column].astype(np.float16)
    addend = c[row, column].astype(f"float{result[1:]}")
    found = multiply(f"v_wmma_{result}_16x16x16_f16", *operands, addend, target=target, wave=wave)
    assert (found == (a @ b + c)[row, column]).all()
