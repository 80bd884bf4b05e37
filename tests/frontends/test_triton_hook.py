"""wavec as the back end of `triton.compile`."""

import pytest
from frontend_support import require

import wavec
from wavec.objfile.loader import load_code_object

triton = require("triton")
tl = require("triton.language")
front = require("wavec.triton")
knobs = triton.knobs


@triton.jit
def multiply_add(x_ptr, a, b):
    pointers = x_ptr + tl.arange(0, 256)
    tl.store(pointers, tl.load(pointers) * a + b)


def build(target=("hip", "gfx1100", 32), **options):
    source = triton.compiler.ASTSource(multiply_add, {"x_ptr": "*fp32", "a": "fp32", "b": "fp32"})
    return triton.compile(source, triton.backends.compiler.GPUTarget(*target), options)


def is_ours(kernel):
    return kernel.asm["hsaco"] == wavec.compile(kernel.asm["llir"], "gfx1100", fp_contract=True).hsaco


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    front.install()


def test_the_stages_give_our_code_and_its_name():
    kernel = build()
    code = wavec.compile(kernel.asm["llir"], "gfx1100", fp_contract=True)
    assert (kernel.name, kernel.asm["hsaco"], kernel.asm["amdgcn"]) == ("multiply_add", code.hsaco, code.asm)


def test_the_cache_keeps_the_two_back_ends_apart():
    front.install()
    assert is_ours(build())
    front.uninstall()
    assert not is_ours(build())
    front.install()
    assert is_ours(build())


def test_key_and_hash_change_with_the_version(monkeypatch):
    key, digest = knobs.runtime.add_stages_inspection_hook()
    monkeypatch.setattr(wavec, "__version__", "99.0")
    new_key, new_digest = knobs.runtime.add_stages_inspection_hook()
    assert key != new_key and digest != new_digest


@pytest.mark.parametrize("fusion", [False, True])
def test_fp_fusion_is_honoured(fusion):
    assert ("v_fma" in build(enable_fp_fusion=fusion).asm["amdgcn"]) == fusion


def test_options_reach_the_descriptor():
    plain, chosen = (
        load_code_object(build(**options).asm["hsaco"]).kernel("multiply_add")
        for options in ({}, {"num_warps": 2, "wgp_cu_mode": "cu", "allow_flush_denorm": True})
    )
    assert [kernel.metadata[".max_flat_workgroup_size"] for kernel in (plain, chosen)] == [128, 64]
    assert [kernel.target.has("cumode") for kernel in (plain, chosen)] == [False, True]
    assert [kernel.descriptor.float_mode() >> 4 & 3 for kernel in (plain, chosen)] == [3, 0]


def test_no_assembly_is_printed_when_only_the_binary_is_kept(monkeypatch):
    expected = build().asm["hsaco"]
    monkeypatch.delattr(wavec.Code, "asm")
    monkeypatch.setattr(knobs.compilation, "store_binary_only", True)
    monkeypatch.setattr(knobs.compilation, "always_compile", True)
    assert build().asm["hsaco"] == expected


def test_an_earlier_hook_still_runs_and_may_edit_the_assembly():
    def rename(backend=None, stages=None, *rest):
        if stages is None:
            return "rename", "1"
        inner = stages["amdgcn"]
        stages["amdgcn"] = lambda ir, metadata: inner(ir, metadata).replace("multiply_add", "renamed")
        return None

    assert is_ours(build())
    knobs.runtime.add_stages_inspection_hook = rename
    front.install()
    assert list(load_code_object(build().asm["hsaco"]).kernels) == ["renamed"]
    front.uninstall()
    assert knobs.runtime.add_stages_inspection_hook is rename


def test_other_back_ends_are_left_alone():
    stages = {"llir": str, "ptx": str, "cubin": bytes}
    knobs.runtime.add_stages_inspection_hook(None, stages, None, None, 90)
    assert stages == {"llir": str, "ptx": str, "cubin": bytes}
