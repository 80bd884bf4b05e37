"""gfx950's scaled conversions, which Triton uses for its 8 and 4-bit floats, against ml_dtypes."""

import re

import ml_dtypes
import numpy as np
import pytest

import wavec

WIDE = {"f32": ("float", np.float32), "f16": ("half", np.float16), "bf16": ("bfloat", ml_dtypes.bfloat16)}
SMALL = {
    "fp8": (8, ml_dtypes.float8_e4m3fn),
    "bf8": (8, ml_dtypes.float8_e5m2),
    "fp4": (4, ml_dtypes.float4_e2m1fn),
}
PARTS = [(small, part) for small, (bits, _) in SMALL.items() for part in range(16 // bits)]
VALUES = np.random.default_rng(0).choice([-6, -3, -1.5, -0.5, 0.5, 1, 2, 4], (64, 8))


def compiled(source, result, body):
    """`body` makes %r from a thread's %x."""
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %from = getelementptr {source}, ptr addrspace(1) %in, i32 %thread
      %x = load {source}, ptr addrspace(1) %from
      {body}
      %to = getelementptr {result}, ptr addrspace(1) %out, i32 %thread
      store {result} %r, ptr addrspace(1) %to
      ret void
    }}"""
    return wavec.compile(ir, "gfx950", verify=True)


def packed(values, small):
    bits, dtype = SMALL[small]
    codes = values.astype(dtype).view(np.uint8).astype(np.uint32)
    return sum(codes[:, index] << bits * index for index in range(values.shape[1]))


@pytest.mark.parametrize("wide", WIDE)
@pytest.mark.parametrize(("small", "part"), PARTS)
def test_widening_a_pair(wide, small, part):
    (name, dtype), (bits, _) = WIDE[wide], SMALL[small]
    selector = f"{'i32' if bits == 4 else 'i1'} {part}"
    body = f"%r = call <2 x {name}> @llvm.amdgcn.cvt.scalef32.pk.{wide}.{small}(i32 %x, float 4.0, {selector})"
    out = np.zeros((64, 2), dtype)
    code = compiled("i32", f"<2 x {name}>", body)
    wavec.emulate(code.hsaco, "k", block=64, args=[packed(VALUES[:, : 32 // bits], small), out])
    np.testing.assert_array_equal(out.astype(float), 4 * VALUES[:, 2 * part : 2 * part + 2])


@pytest.mark.parametrize("part", range(4))
def test_widening_one_byte(part):
    body = f"%r = call float @llvm.amdgcn.cvt.scalef32.f32.fp8(i32 %x, float 4.0, i32 {part})"
    out = np.zeros(64, np.float32)
    wavec.emulate(compiled("i32", "float", body).hsaco, "k", block=64, args=[packed(VALUES[:, :4], "fp8"), out])
    np.testing.assert_array_equal(out, 4 * VALUES[:, part])


@pytest.mark.parametrize("wide", WIDE)
@pytest.mark.parametrize(("small", "part"), PARTS)
def test_narrowing_a_pair_keeps_the_rest(wide, small, part):
    (name, dtype), (bits, _) = WIDE[wide], SMALL[small]
    result, old, selector = ("i32", "-1", "i32") if bits == 4 else ("<2 x i16>", "<i16 -1, i16 -1>", "i1")
    pair = "float %a, float %b" if wide == "f32" else f"<2 x {name}> %x"
    body = f"""%a = extractelement <2 x {name}> %x, i32 0
      %b = extractelement <2 x {name}> %x, i32 1
      %r = call {result} @llvm.amdgcn.cvt.scalef32.pk.{small}.{wide}({result} {old}, {pair}, float 4.0,
                                                                     {selector} {part})"""
    out = np.zeros(64, np.uint32)
    code = compiled(f"<2 x {name}>", result, body)
    wavec.emulate(code.hsaco, "k", block=64, args=[(4 * VALUES[:, :2]).astype(dtype), out])
    shift = 2 * bits * part
    np.testing.assert_array_equal(out, packed(VALUES[:, :2], small) << shift | ~np.uint32(4**bits - 1 << shift))


def test_a_wide_result_does_not_overlap_its_source():
    body = "%r = call <6 x i32> @llvm.amdgcn.cvt.scalef32.pk32.fp6.f16(<32 x half> %x, float 4.0)"
    found = re.search(
        r"pk32_fp6_f16 v\[(\d+):(\d+)\], v\[(\d+):(\d+)\]", compiled("<32 x half>", "<6 x i32>", body).asm
    )
    first, last, source_first, source_last = map(int, found.groups())
    assert last < source_first or source_last < first
