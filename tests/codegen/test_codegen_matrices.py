"""Matrix, dot-product and 8-bit float intrinsics give what llc's code for them gives."""

import numpy as np
import pytest
from code_text import kernel

import wavec

F4, F8, F16, F32, I4, I8, I16 = [f"<{n} x float>" for n in (4, 8, 16, 32)] + [f"<{n} x i32>" for n in (4, 8, 16)]
H2, H4, H8, H16, S2, S4 = [f"<{n} x half>" for n in (2, 4, 8, 16)] + ["<2 x i16>", "<4 x i16>"]
PLAIN = ["i32 0"] * 3
SCALED = [I8, I8, F4]

# Target, result type, intrinsic, operands: a type alone is loaded from memory.
CASES = [
    ("gfx90a", F32, "mfma.f32.32x32x1f32", ["float", "float", F32, "i32 1", "i32 1", "i32 2"]),
    ("gfx90a", F32, "mfma.f32.32x32x4bf16.1k", [S4, S4, F32, *PLAIN]),
    ("gfx90a", F16, "mfma.f32.32x32x4bf16", [S2, S2, F16, *PLAIN]),
    ("gfx90a", I4, "mfma.i32.16x16x16i8", ["i32", "i32", I4, *PLAIN]),
    ("gfx90a", "<4 x double>", "mfma.f64.16x16x4f64", ["double", "double", "<4 x double>", *PLAIN]),
    ("gfx942", F4, "mfma.f32.4x4x4f16", [H4, H4, f"{F4} zeroinitializer", *PLAIN]),
    ("gfx942", F16, "mfma.f32.32x32x8f16", [H4, H4, f"{F16} splat (float 3.0)", *PLAIN]),
    ("gfx942", F4, "mfma.f32.16x16x32.fp8.bf8", ["i64", "i64", F4, *PLAIN]),
    ("gfx942", I16, "mfma.i32.32x32x16.i8", ["i64", "i64", I16, *PLAIN]),
    ("gfx950", F4, "mfma.f32.16x16x32.f16", [H8, H8, F4, *PLAIN]),
    ("gfx950", F4, "mfma.scale.f32.16x16x128.f8f6f4", [*SCALED, "i32 0", "i32 1", "i32 2", "i32", "i32 1", "i32"]),
    ("gfx950", F4, "mfma.scale.f32.16x16x128.f8f6f4", [*SCALED, "i32 1", "i32 0", "i32 0", "i32 0", "i32 0", "i32 0"]),
    ("gfx1100", F8, "wmma.f32.16x16x16.f16", [H16, H16, F8]),
    ("gfx1100", I8, "wmma.i32.16x16x16.iu8", ["i1 true", I4, "i1 false", I4, I8, "i1 true"]),
    ("gfx1201", H8, "wmma.f16.16x16x16.f16", [H8, H8, H8, "i1 false"]),
    ("gfx1201", F8, "wmma.f32.16x16x16.bf8.fp8", ["<2 x i32>", "<2 x i32>", F8]),
    ("gfx942", "float", "fdot2", [H2, H2, "float", "i1 false"]),
    ("gfx942", "i32", "sdot4", ["i32", "i32", "i32", "i1 true"]),
    ("gfx942", "i32", "udot2", [S2, S2, "i32", "i1 false"]),
    ("gfx1100", "i32", "sdot4", ["i32", "i32 -2", "i32", "i1 false"]),
    ("gfx1100", "i32", "sudot8", ["i1 false", "i32", "i1 true", "i32", "i32", "i1 false"]),
    ("gfx942", "float", "cvt.f32.fp8", ["i32", "i32 2"]),
    ("gfx942", "<2 x float>", "cvt.pk.f32.bf8", ["i32", "i1 true"]),
    ("gfx942", "i32", "cvt.pk.fp8.f32", ["float", "float", "i32", "i1 true"]),
    ("gfx1201", "<2 x float>", "cvt.pk.f32.fp8", ["i32", "i1 true"]),
    ("gfx1201", "i32", "cvt.pk.bf8.f32", ["float", "float", "i32", "i1 false"]),
    ("gfx950", S2, "cvt.scalef32.pk.fp8.f32", [S2, "float", "float", "float 2.0", "i1 true"]),
    ("gfx950", "<2 x float>", "cvt.scalef32.pk.f32.fp8", ["i32", "float 4.0", "i1 true"]),
    ("gfx950", "{ i32, i32 }", "permlane16.swap", ["i32", "i32", "i1 false", "i1 false"]),
    ("gfx950", "{ i32, i32 }", "permlane32.swap", ["i32", "i32 7", "i1 false", "i1 false"]),
]


def calling(result, name, operands):
    """Each operand has 128 bytes. gfx11's WMMA wants the same data in both halves of a wave."""
    loads, arguments = "", []
    for place, operand in enumerate(operands):
        if operand.endswith(">") or " " not in operand:
            loads += f"%p{place} = getelementptr [8 x [128 x i8]], ptr addrspace(1) %in, i32 %row, i32 {place % 8}\n"
            loads += f"%a{place} = load {operand}, ptr addrspace(1) %p{place}\n"
            operand += f" %a{place}"
        arguments.append(operand)
    body = f"""
  %row = and i32 %tid, {15 if H16 in operands or operands[0] == "i1 true" else 63}
  {loads}
  %r = call {result} @llvm.amdgcn.{name}({", ".join(arguments)})
  %at = getelementptr [128 x i8], ptr addrspace(1) %out, i32 %tid
  store {result} %r, ptr addrspace(1) %at"""
    return kernel("ptr addrspace(1) %out, ptr addrspace(1) %in", body)


@pytest.mark.parametrize(("target", "result", "name", "operands"), CASES, ids=[f"{c[0]}-{c[2]}" for c in CASES])
def test_the_result_is_that_of_llc(llvm, tmp_path, target, result, name, operands):
    ir = calling(result, name, operands)
    llvm("llc", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", "-o", tmp_path / "k.o", stdin=ir)
    llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    # In every float format, and as a scale, these bytes are finite numbers of moderate size.
    data = np.random.default_rng(5).integers(0x30, 0x48, 64 * 1024, np.uint8)
    if "scale." in name:
        data.reshape(64, 8, 128)[:, [0, 6], :4] = np.arange(120, 124)
    results = []
    for code in (wavec.compile(ir, target=target, verify=True).hsaco, (tmp_path / "k.hsaco").read_bytes()):
        results.append(np.zeros(64 * 128, np.uint8))
        wavec.emulate(code, "k", grid=(1, 1, 1), block=(64, 1, 1), args=[results[-1], data])
    assert results[1].any()
    assert (results[0] == results[1]).all()
