import gc
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import wavec
from wavec.objfile.loader import load_code_object


def kernel(attributes="", tail=""):
    body = "store i32 1, ptr addrspace(1) %out\n  ret void"
    return f"define amdgpu_kernel void @k(ptr addrspace(1) %out) {attributes} {{\n  {body}\n}}\n{tail}"


def version_flag(number):
    return f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !"amdhsa_code_object_version", i32 {number}}}'


@pytest.mark.parametrize(
    ("ir", "keywords", "target", "wave"),
    [
        (kernel('"target-cpu"="gfx90a" "target-features"="-xnack,+mai-insts"'), {}, "gfx90a:xnack-", 64),
        (kernel('"target-cpu"="gfx90a" "target-features"="+mai-insts,+xnack"'), {"target": "gfx1100"}, "gfx1100", 32),
        (kernel('"target-features"="+xnack"'), {"target": "gfx942:xnack-"}, "gfx942:xnack-", 64),
        (kernel('"target-features"="+wavefrontsize64"'), {"target": "gfx1100"}, "gfx1100", 64),
        (kernel(), {"target": "gfx1100", "features": "+wavefrontsize64"}, "gfx1100", 64),
        ('target triple = "amdgpu9.42-amd-amdhsa"\n' + kernel(), {}, "gfx942", 64),
    ],
)
def test_target_is_settled(ir, keywords, target, wave):
    code = wavec.compile(ir, **keywords)
    loaded = load_code_object(code.hsaco).target
    assert (code.target, code.wave) == (loaded.id, loaded.wave) == (target, wave)


@pytest.mark.parametrize(
    ("target", "flag", "version"),
    [("gfx942", "", 5), ("gfx942", version_flag(400), 4), ("gfx942", version_flag(600), 6), ("gfx11-generic", "", 6)],
)
def test_code_object_version(target, flag, version):
    assert load_code_object(wavec.compile(kernel(tail=flag), target).hsaco).version == version


@pytest.mark.parametrize(
    ("ir", "keywords", "message"),
    [
        (kernel(), {"target": None}, "no target is given"),
        (kernel('"target-features"="+wavefrontsize32"'), {}, "k.ll:1:.*wave size 32, but gfx942 .* wave size 64"),
        (kernel('"target-features"="+wavefrontsize64"'), {"target": "gfx1100", "wave": 32}, "64, but gfx1100 .* 32"),
        ('target triple = "x86_64-linux-gnu"', {}, "is for 'x86_64-linux-gnu'"),
        ("define amdgpu_ps void @p() { ret void }", {}, "amdgpu_ps is not supported"),
        ('module asm "s_nop 0"', {}, "`module asm` is not supported"),
        (kernel(tail=version_flag(300)), {}, "300 is not supported"),
        (kernel(tail=version_flag(500)), {"target": "gfx9-generic"}, "needs code object version 6"),
        (kernel(tail="@k.kd = addrspace(1) global i8 0"), {}, "name of a kernel's descriptor"),
        ('@"a\\0Ab" = addrspace(1) global i8 0', {}, "control character"),
        ("@big = addrspace(1) global [4000000000 x i32] zeroinitializer", {}, "exceed 1 GiB"),
        (None, {}, "must be str or bytes"),
        (kernel(), {"opt_level": 4}, "opt_level must be"),
        (kernel(), {"wave": "32"}, "wave size must be"),
        (kernel(), {"features": ["+cumode"]}, "must be strings"),
        (kernel(), {"atomic_strategy": "fast"}, "must be one of auto"),
    ],
)
def test_refusals(ir, keywords, message):
    with pytest.raises(wavec.Error, match=message):
        wavec.compile(ir, **{"target": "gfx942", "filename": "k.ll", **keywords})
    assert gc.isenabled()


def test_warnings_have_places():
    code = wavec.compile("\n\n" + kernel('"amdgpu-waves-per-eu"="1,1"'), "gfx900", filename="k.ll")
    assert code.warnings == [
        'k.ll:3: warning: @k: "amdgpu-waves-per-eu"="1,1" lowers the largest work-group from 1024 to 256 work-items'
    ]
    assert code.kernels["k"].occupancy == 1
    assert load_code_object(code.hsaco).kernel("k").metadata[".max_flat_workgroup_size"] == 256


def test_a_paused_collector_stays_paused():
    gc.disable()
    try:
        wavec.compile(kernel(), "gfx942")
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_saved_files_give_the_same_code():
    text = kernel(tail="; größe\n")
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").replace("  ", "\t").encode()
    assert wavec.compile(saved, "gfx942").hsaco == wavec.compile(text, "gfx942").hsaco


def test_results_pickle():
    code = wavec.compile(kernel(), "gfx1100")
    copy = pickle.loads(pickle.dumps(code))
    assert (copy.hsaco, copy.asm, repr(copy.kernels)) == (code.hsaco, code.asm, repr(code.kernels))


@contextmanager
def dask_cluster(workers):
    from distributed import Client, LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=workers, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor, dask_cluster])
def test_compile_many(pool):
    modules = [kernel(), "define oops", {"ir": kernel(), "target": "gfx1100"}]
    with pool(2) as executor:
        first, error, last = wavec.compile_many(modules, executor, target="gfx942")
    assert (first.target, last.target) == ("gfx942", "gfx1100")
    assert first.hsaco == wavec.compile(kernel(), "gfx942").hsaco
    assert isinstance(error, wavec.Error)
    assert str(error) == str(wavec.compile_many(modules, target="gfx942")[1])


def test_compiling_loads_no_heavy_module():
    script = f"""
import sys
loaded = set(sys.modules)
import wavec
wavec.compile({kernel()!r}, "gfx942")
print(*(set(sys.modules) - loaded & {{"numpy", "argparse", "dataclasses", "msgpack", "elftools", "wavec.emu"}}))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []
