import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import wavec
from wavec.cli.llc import main
from wavec.objfile.loader import load_code_object

HSA = "-mtriple=amdgcn-amd-amdhsa"
STORE = """define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-waves-per-eu"="4,5" {
  store i32 1, ptr addrspace(1) %out
  ret void
}
"""
CALLER = """
declare i32 @mix(i32, ptr addrspace(5), <2 x float>)
@factor = addrspace(1) global i32 3
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %slot = alloca i32, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 1000, ptr addrspace(5) %slot
  %mixed = call i32 @mix(i32 %lane, ptr addrspace(5) %slot, <2 x float> <float 0.0, float 50.0>)
  %sum = add i32 %mixed, %lane
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %place
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
"""
CALLEE = """
@factor = external addrspace(1) global i32
define i32 @mix(i32 %x, ptr addrspace(5) %slot, <2 x float> %pair) {
  %factor = load i32, ptr addrspace(1) @factor
  %stacked = load i32, ptr addrspace(5) %slot
  %second = extractelement <2 x float> %pair, i32 1
  %whole = fptoui float %second to i32
  %product = mul i32 %x, %factor
  %partial = add i32 %product, %stacked
  %sum = add i32 %partial, %whole
  ret i32 %sum
}
"""


@pytest.fixture
def llc(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(flags, ir=STORE):
        Path("k.ll").write_text(ir)
        return main([*shlex.split(flags), "k.ll"]), *capsys.readouterr()

    return run


def test_comment_block(llc):
    assert llc(f"{HSA} -mcpu=fiji -O3 -verify-machineinstrs") == (0, "", "")
    facts = dict(re.findall(r"(?m)^; (\w+): (\d+)", Path("k.s").read_text()))
    expected = {"SGPRBlocks": "12", "VGPRBlocks": "10", "NumVGPRsForWavesPerEU": "41", "Occupancy": "5"}
    assert facts.items() >= expected.items()


def test_plain_triple(llc, llvm):
    _, text, _ = llc("-mtriple=amdgcn -mcpu=tonga -o -")
    assert ".AMDGPU.config" in text
    assert ".amdhsa_kernel" not in text
    assert re.search(r"s_load_dwordx2 .*, (0x24|36)\n", text)
    assert llc("-march=amdgcn -mcpu=tonga -filetype=obj")[0] == 0
    Path("mc.o").write_bytes(llvm("llvm-mc", "-triple=amdgcn", "-mcpu=tonga", "-filetype=obj", stdin=text))
    for flag in ("-x.text", "-x.AMDGPU.config"):
        assert llvm("llvm-readelf", flag, "k.o") == llvm("llvm-readelf", flag, "mc.o")
    assert Path("k.o").read_bytes()[:20] == Path("mc.o").read_bytes()[:20]


@pytest.mark.parametrize("target", ["gfx803", "gfx90a", "gfx942", "gfx1100"])
@pytest.mark.parametrize(("ours", "theirs"), [(CALLER, CALLEE), (CALLEE, CALLER)], ids=["caller", "callee"])
def test_objects_link_with_those_of_llc(llc, llvm, target, ours, theirs):
    flags = f"{HSA} -mcpu={target} -filetype=obj"
    assert llc(flags, ours) == (0, "", "")
    # llc sizes a kernel for no more than the functions of its own module.
    room = 'define void @room() { call void asm "", "~{v63},~{s63}"()  ret void }'
    Path("llc.o").write_bytes(llvm("llc", *flags.split(), stdin=theirs + room))
    out = np.zeros(64, np.int32)
    wavec.emulate(llvm("ld.lld", "-shared", "k.o", "llc.o", "-o", "-"), "k", block=64, args=[out])
    assert out.tolist() == [4 * lane + 1050 for lane in range(64)]


def test_flags_reach_the_code_object(llc, llvm):
    flags = "-mattr=+wavefrontsize64 --mattr=+cumode --amdhsa-code-object-version=4 -denormal-fp-math-f32=preserve-sign"
    assert llc(f"{HSA} -mcpu=gfx1030 {flags} -filetype=obj")[0] == 0
    code = load_code_object(llvm("ld.lld", "-shared", "k.o", "-o", "-"))
    descriptor = code.kernel("k").descriptor
    assert (code.version, descriptor.wave32, descriptor.wgp_mode) == (4, False, False)
    assert (descriptor.denorm_mode_32, descriptor.denorm_mode_16_64) == (0, 3)


def test_hidden_arguments_follow_the_attributes(llc):
    _, text, _ = llc(f"{HSA} -mcpu=gfx900 -o -", STORE.replace('"amdgpu-w', '"amdgpu-no-heap-ptr" "amdgpu-w'))
    assert ("hidden_hostcall_buffer" in text, "hidden_heap_v1" in text) == (True, False)


def test_tuning_flags_warn(llc):
    status, text, errors = llc(f"{HSA} -mcpu=gfx900 -filetype=null -amdgpu-scalarize-global-loads=false")
    assert (status, text, [path.name for path in Path().iterdir()]) == (0, "", ["k.ll"])
    assert "warning: -amdgpu-scalarize-global-loads=false only tunes" in errors


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-amdgpu-no-such-flag", "unknown flag"),
        ("-mtriple=amdgcn-amd-amdpal", "is not supported"),
        ("-mtriple=r600", "is not supported"),
        (f"{HSA} -mcpu=gfx1250", "gfx1250 is not supported"),
        ("-filetype=exe", "use one of asm, obj, null"),
        ("-O4", "use one of 0, 1, 2, 3"),
        ("-o k.ll", "is the input"),
    ],
)
def test_errors(llc, flags, message):
    status, _, errors = llc(flags)
    assert (status, message in errors, Path("k.s").exists()) == (1, True, False), errors
