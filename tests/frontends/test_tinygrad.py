"""`wavec.tinygrad`. The training of a network is among the examples."""

import struct
from unittest.mock import MagicMock

import numpy as np
import pytest
from frontend_support import python, require

import wavec
from wavec.objfile.loader import load_code_object

tinygrad = require("tinygrad")
front = require("wavec.tinygrad")
amd = require("tinygrad.runtime.ops_amd")
Context, Tensor, dtypes = tinygrad.Context, tinygrad.Tensor, tinygrad.dtypes

TARGETS = ["gfx942", "gfx950", "gfx1100", "gfx1201"]


@pytest.fixture(autouse=True)
def installed():
    front.install()
    with Context(DEV="WAVEC"):
        yield


def integers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def programs(result):
    """The compiled kernels that compute a tensor."""
    linear = tinygrad.engine.realize.compile_linear(result.linear_with_vars()[0])
    return [node for node in linear.toposort() if node.op is tinygrad.uop.ops.Ops.PROGRAM]


@pytest.mark.parametrize("target", [*TARGETS, "gfx1102", "gfx1030"])
def test_half_matmul_uses_matrix_instructions_where_they_exist(target):
    a, b = integers(32, 64, dtype=np.float16), integers(64, 48, dtype=np.float16)
    with Context(DEV=f"WAVEC::{target}"):
        np.testing.assert_array_equal((Tensor(a) @ Tensor(b)).numpy(), a @ b)
        (program,) = programs(Tensor(a) @ Tensor(b))
    assert load_code_object(program.to_elf().lib).target.name == target
    assert any(name in program.src[2].arg for name in ("amdgcn.mfma", "amdgcn.wmma")) == (target != "gfx1030")


def test_variables_views_and_assignment():
    x = integers(20, 16)
    tensor = Tensor(x).realize()
    for rows in (3, 13):
        total = tensor[: tinygrad.Variable("rows", 1, 20).bind(rows)].sum(0)
        np.testing.assert_array_equal(total.numpy(), x[:rows].sum(0))
    np.testing.assert_array_equal((tensor[5:7].contiguous() + 1).numpy(), x[5:7] + 1)
    np.testing.assert_array_equal(tensor.assign(tensor * 2).numpy(), x * 2)


def test_a_tensor_sharded_over_two_devices():
    x = integers(8, 16)
    total = Tensor(x).shard(("WAVEC", "WAVEC:1"), axis=0).sum(0)
    np.testing.assert_array_equal(total.to("WAVEC").numpy(), x.sum(0))


@pytest.mark.parametrize("target", TARGETS)
def test_the_amd_device_loads_our_objects(target):
    """tinygrad's own loader, with a mock in place of the GPU, must find the code and set it up as compiled."""
    with Context(DEV=f"WAVEC::{target}"):
        x = Tensor.empty(4, 256)
        compiled = programs(x.softmax()) + programs(x.cast(dtypes.fp8e4m3 if target == "gfx950" else dtypes.half))
    for program in compiled:
        elf = program.to_elf()
        code = load_code_object(elf.lib)
        kernel = code.kernel(elf.name)
        device = MagicMock(sqtt_enabled=False, target=(kernel.target.generation, 0, 0))
        device.iface.props = {"lds_size_in_kb": 64}
        device.allocator.alloc.return_value.va_addr = 0
        loaded = amd.AMDProgram(device, elf)
        _, image = device.allocator._copyin.call_args.args

        assert loaded.prog_addr % 256 == 0
        assert image[loaded.prog_addr :][: kernel.size] == code.image[kernel.entry :][: kernel.size]
        assert (loaded.group_segment_size, loaded.wave32) == (kernel.descriptor.lds_size, kernel.target.wave == 32)
        assert not loaded.rsrc1 >> 29 & 1  # WGP_MODE
        # tinygrad passes the address of the arguments, and no other user SGPR that these kernels could ask for.
        properties, preload = struct.unpack_from("<HH", image, loaded.aql_prog_addr + 56)
        assert (properties & 0x7F, preload) == (8, 0)


def test_the_amd_device_prefers_wavec_and_keeps_its_other_renderers():
    device = object.__new__(amd.AMDDevice)  # its constructor would open a GPU
    tinygrad.device.Compiled.__init__(device, "AMD", None, [amd.HIPRenderer, amd.AMDLLVMRenderer], None, arch="gfx1201")
    front.install()
    assert device.renderers == [front.WavecRenderer, amd.HIPRenderer, amd.AMDLLVMRenderer]
    for choice in ("AMD", "AMD:WAVEC"):
        with Context(DEV=choice):
            assert (type(device.compiler), device.compiler.arch) == (front.WavecCompiler, "gfx1201")


def test_workers_compile_and_nothing_loads_llvm():
    program = """
import os, sys, wavec.tinygrad
from tinygrad import Tensor
from tinygrad.engine import worker
wavec.tinygrad.install(emulate="gfx942")
print(round(Tensor([[1.0, 2.0, 3.0]] * 300).softmax().sum().item()))
probe = "{'wavec.compiler', 'tinygrad.runtime.autogen.llvm'} & set(__import__('sys').modules)"
print(eval(probe), worker.worker_pool.apply(eval, [probe]))
"""
    assert python("-c", program, PARALLEL="1").split() == ["300", "{'wavec.compiler'}", "{'wavec.compiler'}"]


def test_errors_belong_to_both_projects():
    with pytest.raises(tinygrad.device.CompileError, match="<tinygrad>:1:") as caught:
        front.WavecCompiler("gfx1100").compile("not IR")
    assert isinstance(caught.value, wavec.Error)
    with pytest.raises(wavec.Error, match="unknown processor"):
        front.install(emulate="gfx110")


def test_the_cache_key_changes_with_the_version(monkeypatch):
    before = front.WavecCompiler("gfx1100").cachekey
    monkeypatch.setattr(wavec, "__version__", "99.0")
    assert front.WavecCompiler("gfx1100").cachekey != before
