"""`wavec.triton.emulate`. Softmax and flash attention are among the examples."""

from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from frontend_support import require

import wavec

triton = require("triton")
tl = require("triton.language")
front = require("wavec.triton")
emulate = front.emulate


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, shape, a_strides, b_strides, TILE: tl.constexpr, DEPTH: tl.constexpr):
    m = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    n = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), c_ptr.dtype.element_ty)
    for start in range(0, shape[2], DEPTH):
        k = start + tl.arange(0, DEPTH)
        a_offsets = m * a_strides[0] + k[None, :] * a_strides[1]
        b_offsets = k[:, None] * b_strides[0] + n * b_strides[1]
        a = tl.load(a_ptr + a_offsets, (m < shape[0]) & (k[None, :] < shape[2]), 0)
        b = tl.load(b_ptr + b_offsets, (k[:, None] < shape[2]) & (n < shape[1]), 0)
        total = tl.dot(a, b, total, out_dtype=total.dtype)
    tl.store(c_ptr + m * shape[1] + n, total, (m < shape[0]) & (n < shape[1]))


@triton.jit
def scale(x_ptr, y_ptr, size, factor, step=1, bias_ptr=None, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = tl.load(x_ptr + i * step, i < size) * factor
    if bias_ptr is not None:
        y += tl.load(bias_ptr)
    tl.store(y_ptr + i, y, i < size)


def vectors(size=64):
    return np.arange(size, dtype=np.float32), np.zeros(size, np.float32)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(("dtype", "sums"), [("f2", "f4"), (ml_dtypes.bfloat16, "f4"), ("i1", "i4")])
def test_matmul(target, dtype, sums):
    random = np.random.default_rng(0)
    a, b = random.integers(-8, 9, (70, 80)).astype(dtype), random.integers(-8, 9, (48, 80)).astype(dtype).T
    c = np.zeros((70, 48), sums)
    run = emulate(matmul, target, races=True)[3, 2](a, b, c, (70, 48, 80), (80, 1), (1, 80), TILE=32, DEPTH=32)
    np.testing.assert_array_equal(c, a.astype(sums) @ b.astype(sums))
    assert ("v_mfma" if target == "gfx942" else "v_wmma") in run.kernel.asm["amdgcn"]
    assert not run.races


def test_arguments_are_specialised_as_by_the_jit():
    x, y = vectors(65)
    aligned = emulate(scale)[(1,)](x, y, 64, 2.0).kernel
    assert aligned.src.signature["step"] == aligned.src.signature["bias_ptr"] == "constexpr"
    assert aligned.src.attrs[0,] == [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    assert emulate(scale)[(1,)](x, y, 32, 3.0).kernel is aligned
    assert emulate(scale)[(1,)](x[1:], y, 64, 2.0).kernel.src.attrs[0,] == [["tt.pointer_range", 32]]
    np.testing.assert_array_equal(y[:64], 2 * x[1:])
    assert emulate(scale, "gfx1100")[(1,)](x, y, 64, 2.0).kernel.metadata.target.arch == "gfx1100"


def test_views_keywords_numpy_scalars_and_a_grid_function():
    x, y = vectors(300)
    launch = emulate(scale)[lambda args: (triton.cdiv(args["x_ptr"].size, args["BLOCK"]),)]
    launch(x[::3], y, np.int64(100), bias_ptr=np.array(5, np.int8), step=3, factor=np.float32(0.5), num_warps=1)
    np.testing.assert_array_equal(y, np.r_[x[::3] / 2 + 5, np.zeros(200)])


def test_an_empty_launch_runs_nothing():
    assert emulate(scale)[(0,)](*vectors(0), 0, 2.0).instructions == 0


def test_scalars_of_every_width():
    @triton.jit
    def keep(out, flag, a: tl.int8, b: tl.float16, c: tl.bfloat16, d: tl.float64, e: tl.uint16, big, negative):
        values = flag, a, b, c, d, e, big, negative
        for index in tl.static_range(8):
            tl.store(out + index, values[index].to(tl.float64))

    values, out = (True, -3, 1.5, -2.25, 0.1, 65535, 2**40 + 1, -7), np.zeros(8)
    emulate(keep)[(1,)](out, *values)
    assert tuple(out) == values


def test_each_8_bit_float_keeps_its_own_type():
    @triton.jit
    def widen(x_ptr, y_ptr):
        tl.store(y_ptr + tl.arange(0, 64), tl.load(x_ptr + tl.arange(0, 64)).to(tl.float32))

    for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"):
        x, y = np.linspace(-9, 9, 64).astype(getattr(ml_dtypes, f"float8_{name}")), np.zeros(64, np.float32)
        emulate(widen)[(1,)](x, y)
        np.testing.assert_array_equal(y, x.astype(np.float32), name)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_16_bit_atomic_on_the_last_of_an_odd_number_of_elements(target, dtype):
    @triton.jit
    def count(bins):
        tl.atomic_add(bins + tl.arange(0, 64) % 3, 1)

    bins = np.zeros(4, dtype)
    emulate(count, target)[(1,)](bins[:3])
    assert bins.tolist() == [22, 21, 21, 0]


def test_a_descriptor_that_pads_with_nan():
    @triton.jit
    def tile(source, y_ptr):
        tl.store(y_ptr + tl.arange(0, 64), source.load([0]))

    x, y = vectors()
    descriptor = require("triton.tools.tensor_descriptor").TensorDescriptor
    emulate(tile)[(1,)](descriptor(front.as_tensor(x), [60], [1], [64], padding="nan"), y)
    np.testing.assert_array_equal(y, np.r_[x[:60], [np.nan] * 4])


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_device_print_shows_every_element_once(target, capsys):
    @triton.jit
    def show(x_ptr):
        tl.device_print("x", tl.load(x_ptr + tl.program_id(0) * 256 + tl.arange(0, 256)))

    emulate(show, target)[(2,)](np.arange(512, dtype=np.float32) / 2)
    expected = [f"pid ({at // 256}, 0, 0) idx ({at % 256:3}) x: {at / 2:f}" for at in range(512)]
    assert sorted(capsys.readouterr().out.splitlines()) == expected


def test_a_failing_device_assert_gives_its_message():
    @triton.jit(debug=True)
    def all_below(limit):
        tl.device_assert(tl.arange(0, 64) < limit, "too large")

    emulate(all_below)[(1,)](64)
    with pytest.raises(wavec.Error, match=r"trapped after it printed: .*too large.*test_triton_emulate\.py"):
        emulate(all_below)[(1,)](60)


def tensor(array, device):
    """What Triton and wavec use of a PyTorch tensor."""
    methods = {"data_ptr": lambda: array.ctypes.data, "stride": lambda: (1,), "element_size": lambda: 4}
    return SimpleNamespace(dtype="torch.float32", shape=array.shape, device=device, **methods)


def test_tensors_must_be_on_the_cpu():
    x, y = vectors()
    emulate(scale)[(1,)](tensor(x, "cpu"), tensor(y, "cpu"), 64, 2.0)
    np.testing.assert_array_equal(y, 2 * x)
    with pytest.raises(wavec.Error, match=r"y_ptr .* CPU tensor"):
        emulate(scale)[(1,)](tensor(x, "cpu"), tensor(y, "cuda:0"), 64, 2.0)


def test_tensor_descriptors():
    @triton.jit
    def double(tiles):
        corner = [tl.program_id(0) * 8, 0]
        tiles.store(corner, tiles.load(corner) * 2)

    x = np.arange(12 * 20, dtype=np.float32).reshape(12, 20)
    expected = x * np.where(np.arange(20) < 16, 2, 1)
    descriptors = require("triton.tools.tensor_descriptor").TensorDescriptor
    emulate(double)[(2,)](descriptors.from_tensor(front.as_tensor(x), [8, 16]))
    np.testing.assert_array_equal(x, expected)


@pytest.mark.filterwarnings("ignore:.*amdgpu-flat-work-group-size")
def test_autotune_takes_the_first_configuration_that_fits():
    configs = [triton.Config({"BLOCK": block}, num_warps=warps) for block, warps in [(2048, 32), (128, 2), (64, 1)]]
    tuned = triton.autotune(configs, ["size"])(triton.heuristics({"factor": lambda args: args["size"] / 4})(scale))
    x, y = vectors(200)
    run = emulate(tuned)[lambda args: (triton.cdiv(200, args["BLOCK"]),)](x, y, 200)
    np.testing.assert_array_equal(y, 50 * x)
    assert run.kernel.metadata.num_warps == 2
    assert not tuned.cache


def test_the_kernel_sees_its_target_and_triton_is_left_as_it_was():
    @triton.jit
    def probe(out):
        tl.store(out, tl.target_info.is_hip_cdna3())

    out = np.zeros(2, bool)
    emulate(probe, "gfx942")[(1,)](out)
    emulate(probe, "gfx1100")[(1,)](out[1:])
    assert list(out) == [True, False]
    assert triton.runtime.driver._active is None
    assert triton.knobs.runtime.add_stages_inspection_hook is None


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda x, y: emulate(scale.fn), "@triton.jit"),
        (lambda x, y: emulate(scale, "gfx1030"), "Triton has no target 'gfx1030'"),
        (lambda x, y: emulate(scale, None), "Triton has no target None"),
        (lambda x, y: emulate(scale, "gfx1199"), "unknown processor"),
        (lambda x, y: emulate(scale)(x, y, 64, 2.0), "needs a grid"),
        (lambda x, y: emulate(scale)[(1,)](x, y, 64), "missing a required argument: 'factor'"),
        (lambda x, y: emulate(scale)[(1.5,)](x, y, 64, 2.0), "grid takes whole numbers"),
        (lambda x, y: emulate(scale)[(1,)](x[::-1], y, 64, 2.0), "x_ptr has strides"),
        (lambda x, y: emulate(scale)[(1,)](x.astype(complex), y, 64, 2.0), "x_ptr is an array of complex128"),
        (lambda x, y: emulate(scale)[(1,)](x, y[:60], 64, 2.0), "write outside argument 1"),
        (lambda x, y: emulate(scale)[(1,)](x, np.frombuffer(bytes(256), "f4"), 64, 2.0), "read-only"),
        (lambda x, y: emulate(scale, max_steps=3)[(1,)](x, y, 64, 2.0), "3 instructions"),
    ],
)
def test_mistakes_are_explained(launch, message):
    with pytest.raises(wavec.Error, match=message):
        launch(*vectors())
