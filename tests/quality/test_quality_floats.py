"""Float folds: each appears where LangRef allows it, and nowhere else."""

import numpy as np
import pytest
from folding import FLUSHING, TARGETS, assert_same_floats, compute, count, reals, run_kernel, words

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -1e-40, 1.0]
ARITHMETIC = ("v_add_f", "v_sub_f", "v_subrev_f", "v_mul_f")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize(("type", "dtype"), [("half", np.float16), ("float", np.float32), ("double", np.float64)])
@pytest.mark.parametrize(
    ("operation", "reference", "left"),
    [
        ("fadd {} %a, -0.0", lambda a: a, 0),
        ("fadd {} %a, 0.0", lambda a: a + 0, 1),
        ("fadd nsz {} 0.0, %a", lambda a: a, 0),
        ("fsub {} %a, 0.0", lambda a: a, 0),
        ("fsub {} -0.0, %a", lambda a: -a, 0),
        ("fsub {} 0.0, %a", lambda a: 0 - a, 1),
        ("fmul {} %a, 1.0", lambda a: a, 0),
        ("fmul {} -1.0, %a", lambda a: -a, 0),
        ("fmul {} %a, 2.0", lambda a: a * 2, 1),
    ],
)
def test_identities_leave_no_arithmetic(type, dtype, operation, reference, left):
    a = reals(1, dtype=dtype, first=SPECIAL)
    result, opcodes = compute("gfx1100", type, "%r = " + operation.format(type), a)
    assert_same_floats(result, reference(a))
    assert count(opcodes, *ARITHMETIC) == left


@pytest.mark.parametrize("predicate", ["olt", "ole", "ogt", "oge", "ult", "uge"])
@pytest.mark.parametrize("bound", ["0.0", "-0.0", "1.0"])
@pytest.mark.parametrize("bound_first", [False, True])
def test_a_select_against_a_constant_keeps_nans_and_zeros_right(predicate, bound, bound_first):
    a = reals(2, first=SPECIAL)
    x, k = a * 2, np.float32(bound)
    holds = {"lt": x < k, "le": x <= k, "gt": x > k, "ge": x >= k}[predicate[1:]] | (predicate[0] == "u") & np.isnan(x)
    choices = f"float {bound}, float %x" if bound_first else f"float %x, float {bound}"
    body = f"%x = fmul float %a, 2.0\n%c = fcmp {predicate} float %x, {bound}\n%r = select i1 %c, {choices}"
    result, opcodes = compute("gfx942", "float", body, a)
    assert_same_floats(result, np.where(holds, k, x) if bound_first else np.where(holds, x, k))
    if (predicate, bound, bound_first) in [("ogt", "0.0", False), ("ole", "1.0", False), ("ult", "1.0", True)]:
        assert count(opcodes, "v_cndmask") == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_clamp_is_a_median(target):
    a = reals(3, first=SPECIAL[:5])
    body = """%x = call float @llvm.maxnum.f32(float %a, float -1.0)
        %r = call float @llvm.minnum.f32(float %x, float 2.0)"""
    result, opcodes = compute(target, "float", body, a)
    assert_same_floats(result, np.fmin(np.fmax(a, np.float32(-1)), np.float32(2)))
    assert count(opcodes, "v_med3") == 1


@pytest.mark.parametrize(("attributes", "fused"), [(FLUSHING, 1), ("", 0)])
def test_the_unfused_multiply_add_needs_flushed_denormals(attributes, fused):
    a, b, c = reals(4), reals(5), reals(6)
    body = "%x = fmul float %a, %b\n%r = fsub float %c, %x"
    result, opcodes = compute("gfx803", "float", body, a, b, c, attributes=attributes)
    assert_same_floats(result, c - a * b)
    assert count(opcodes, "v_mad_f32", "v_mac_f32") == fused


@pytest.mark.parametrize(("flags", "roots"), [("afn", 0), ("", 1)])
def test_an_approximate_division_by_a_root_takes_its_inverse(flags, roots):
    a, b = reals(7), np.abs(reals(8, first=SPECIAL))
    body = f"%x = call float @llvm.sqrt.f32(float %b)\n%r = fdiv {flags} float %a, %x"
    result, opcodes = compute("gfx1100", "float", body, a, b)
    np.testing.assert_allclose(result, a / np.sqrt(b), rtol=3e-7)
    assert opcodes["v_sqrt_f32"] == roots


def test_an_approximate_division_of_doubles_is_not_scaled():
    a, b = reals(9, dtype=np.float64), reals(10, dtype=np.float64, first=SPECIAL)
    result, opcodes = compute("gfx942", "double", "%r = fdiv afn double %a, %b", a, b)
    np.testing.assert_allclose(result, a / b, rtol=3e-16)
    assert count(opcodes, "v_div_scale") == 0


@pytest.mark.parametrize("target", TARGETS[1:])
def test_powers_of_two_reach_the_denormals_without_a_compare(target):
    edge = np.float32(-126)
    a = reals(11, first=[*SPECIAL, edge, np.nextafter(edge, -np.inf), -149, -150, -151, -3e38, 3e38, 127.9])
    a[64:] = np.linspace(-152, -120, len(a) - 64)
    result, opcodes = compute(target, "float", "%r = call float @llvm.exp2.f32(float %a)", a)
    np.testing.assert_allclose(result, np.exp2(a.astype(np.float64)).astype(np.float32), rtol=1.2e-7, atol=1.5e-45)
    assert result[10] == 2.0**-149
    assert count(opcodes, "v_cmp") == 0


@pytest.mark.parametrize(("factor", "scalings"), [(2.0**-40, 1), (2.0**1000, 1), (-8.0, 0), (24.0, 0), (2.0, 0)])
def test_a_double_is_multiplied_by_a_power_of_two_through_its_exponent(factor, scalings):
    a = reals(12, dtype=np.float64, first=[*SPECIAL, 1e-300, 5e-324, 1e300])
    result, opcodes = compute("gfx942", "double", f"%r = fmul double %a, 0x{np.float64(factor).view(np.uint64):X}", a)
    assert_same_floats(result, a * factor)
    assert opcodes["v_ldexp_f64"] == scalings


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("cast", "dtype"),
    [("sitofp i8", np.int8), ("uitofp i8", np.uint8), ("sitofp i16", np.int16), ("uitofp i16", np.uint16)],
)
def test_narrow_integers_become_halves_in_one_step(target, cast, dtype):
    a = words(13)
    body = f"""%s = lshr i32 %a, 8\n%t = add i32 %s, %a\n%x = trunc i32 %t to {cast.split()[1]}\n%y = {cast} %x to half
        %z = bitcast half %y to i16\n%r = zext i16 %z to i32"""
    result, opcodes = compute(target, "i32", body, a)
    np.testing.assert_array_equal(result, ((a >> 8) + a).astype(dtype).astype(np.float16).view(np.uint16))
    assert count(opcodes, "v_cvt") == 1


@pytest.mark.parametrize("target", ["gfx1100", "gfx1151", "gfx1201"])
@pytest.mark.parametrize("scale", [1.5, 1e-41, -np.inf])
def test_a_uniform_factor_is_scalar_where_the_processor_allows(target, scale):
    body = """
  %count = sitofp i32 %n to float
  %product = fmul float %scale, %count
  %factor = fadd float %product, %scale
  %at = getelementptr float, ptr addrspace(1) %data, i32 %tid
  %x = load float, ptr addrspace(1) %at
  %y = fmul float %x, %factor
  store float %y, ptr addrspace(1) %at"""
    data, scale = reals(1), np.float32(scale)
    opcodes = run_kernel(target, "ptr addrspace(1) %data, float %scale, i32 %n", body, [data, scale, np.int32(7)])
    assert_same_floats(data, reals(1) * (scale * np.float32(7) + scale))
    assert count(opcodes, "s_cvt_f32_i32", "s_mul_f32", "s_add_f32") == (0 if target == "gfx1100" else 3)
