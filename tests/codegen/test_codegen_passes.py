"""What each stage of the code generator makes of a small input."""

import re

import pytest
from code_text import innermost_loop, kernel, lines, names

OUT = "ptr addrspace(1) noalias %out"
STORE = """
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %r, ptr addrspace(1) %at"""


def test_uniform_arithmetic_and_loads_use_the_scalar_unit():
    body = "%x = load i32, ptr addrspace(1) %in\n%y = mul i32 %x, %n\n%r = add i32 %y, %tid" + STORE
    found = names(lines(kernel(f"{OUT}, ptr addrspace(1) %in, i32 %n", body)))
    assert "s_mul_i32" in found
    assert not [name for name in found if name.startswith(("global_load", "v_mul"))]


def test_a_uniform_load_after_a_store_that_may_reach_it_is_not_scalar():
    body = "store i32 %tid, ptr addrspace(1) %p\n%r = load i32, ptr addrspace(1) %q" + STORE
    assert "global_load_dword" in names(lines(kernel(f"{OUT}, ptr addrspace(1) %p, ptr addrspace(1) %q", body)))


def test_an_address_becomes_scalar_base_lane_offset_and_immediate():
    body = """
  %i = add nuw nsw i32 %tid, 5
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %tid, ptr addrspace(1) %at"""
    (store,) = [line for line in lines(kernel(OUT, body)) if "store" in line]
    assert re.fullmatch(r"global_store_dword v\d+, v0, s\[\d+:\d+\] offset:20", store)


def copy_four(between="", space=1):
    steps = "".join(
        f"""
  %from{k} = getelementptr i32, ptr addrspace({space}) %row, i32 {k}
  %x{k} = load i32, ptr addrspace({space}) %from{k}, align {16 if k == 0 else 4}
  {between if k == 1 else ""}"""
        for k in range(4)
    )
    total = "%a = xor i32 %x0, %x1\n%b = xor i32 %x2, %x3\n%r = add i32 %a, %b"
    body = f"%row = getelementptr [4 x i32], ptr addrspace({space}) %in, i32 %tid{steps}\n{total}{STORE}"
    return kernel(f"{OUT}, ptr addrspace({space}) %in, ptr addrspace({space}) %other", body)


@pytest.mark.parametrize(
    ("between", "loads"),
    [
        ("", ["global_load_dwordx4"]),
        ("store i32 0, ptr addrspace(1) %out", ["global_load_dwordx4"]),
        ("store i32 0, ptr addrspace(1) %other", ["global_load_dwordx2"] * 2),
        ('fence syncscope("agent") acquire', ["global_load_dwordx2"] * 2),
    ],
)
def test_loads_merge_unless_something_between_them_may_change_the_memory(between, loads):
    assert [name for name in names(lines(copy_four(between))) if name.startswith("global_load")] == loads


def test_lds_loads_merge_too():
    assert [name for name in names(lines(copy_four(space=3))) if name.startswith("ds_")] == ["ds_read_b128"]


def test_negation_and_absolute_value_are_modifiers():
    body = """
  %x = uitofp i32 %tid to float
  %a = call float @llvm.fabs.f32(float %x)
  %n = fneg float %a
  %p = fmul float %n, %y
  %r = bitcast float %p to i32"""
    (product,) = [line for line in lines(kernel(f"{OUT}, float %y", body + STORE)) if line.startswith("v_mul_f32")]
    assert re.search(r"-\|v\d+\|", product)


def branch_on(condition, then):
    body = f"""
  %c = icmp ult i32 {condition}, 7
  br i1 %c, label %then, label %join
then:
  {then}
  br label %join
join:
  %r = add i32 %tid, 1{STORE}"""
    return names(lines(kernel(f"{OUT}, ptr addrspace(1) %p, i32 %n", body), "gfx1030"))


def test_a_uniform_branch_leaves_exec_alone():
    found = branch_on("%n", "store i32 %tid, ptr addrspace(1) %p")
    assert [name for name in found if "branch" in name or "exec" in name] == ["s_cbranch_scc0"]


def test_a_short_divergent_block_is_not_jumped_over():
    assert not [name for name in branch_on("%tid", "store i32 %tid, ptr addrspace(1) %p") if "branch" in name]


def test_a_block_with_a_scalar_effect_is_jumped_over_when_no_lane_runs_it():
    assert "s_cbranch_execz" in branch_on("%tid", "call void @llvm.amdgcn.s.sleep(i32 1)")


COUNT_UP = """
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  {work}
  %more = add i32 %sum, %term
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, {bound}
  br i1 %again, label %loop, label %done
done:
  %r = add i32 %more, %next"""


def test_a_divergent_loop_keeps_its_counter_scalar_and_needs_one_branch():
    body = COUNT_UP.format(work="%term = xor i32 %i, %tid", bound="%tid") + STORE
    loop = names(innermost_loop(lines(kernel(OUT, body))))
    assert "s_add_i32" in loop
    assert [name for name in loop if "branch" in name] == ["s_cbranch_execnz"]


def test_the_reciprocal_of_an_invariant_divisor_leaves_the_loop():
    body = COUNT_UP.format(work="%term = udiv i32 %i, %tid", bound="%n") + STORE
    listing = lines(kernel(f"{OUT}, i32 %n", body))
    assert "v_rcp_iflag_f32" in names(listing)
    assert "v_rcp_iflag_f32" not in names(innermost_loop(listing))


def test_independent_loads_are_issued_before_the_first_wait():
    steps = "".join(
        f"""
  %p{k} = getelementptr i32, ptr addrspace(1) %row, i32 {64 * k}
  %x{k} = load i32, ptr addrspace(1) %p{k}
  %s{k + 1} = mul i32 %s{k}, %x{k}"""
        for k in range(6)
    )
    body = f"%row = getelementptr i32, ptr addrspace(1) %in, i32 %tid\n%s0 = or i32 %tid, 1{steps}\n%r = add i32 %s6, 1"
    listing = lines(kernel(f"{OUT}, ptr addrspace(1) %in", body + STORE))
    first_wait = next(at for at, line in enumerate(listing) if "vmcnt" in line)
    assert names(listing[:first_wait]).count("global_load_dword") == 6


@pytest.mark.parametrize(
    ("target", "sums", "inputs", "call"),
    [
        ("gfx942", "<16 x float>", "<4 x half>", "mfma.f32.32x32x8f16({a}, {a}, {c}, i32 0, i32 0, i32 0)"),
        ("gfx1100", "<8 x float>", "<16 x half>", "wmma.f32.16x16x16.f16.v8f32.v16f16({a}, {a}, {c})"),
    ],
)
def test_an_accumulator_stays_in_place_round_a_loop(target, sums, inputs, call):
    body = f"""
  br label %loop
loop:
  %i = phi i32 [%tid, %entry], [%step, %loop]
  %k = phi i32 [0, %entry], [%next, %loop]
  %c = phi {sums} [zeroinitializer, %entry], [%d, %loop]
  %p = getelementptr {inputs}, ptr addrspace(3) %in, i32 %i
  %a = load {inputs}, ptr addrspace(3) %p
  %d = call {sums} @llvm.amdgcn.{call.format(a=f"{inputs} %a", c=f"{sums} %c")}
  %step = add i32 %i, 64
  %next = add i32 %k, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %at = getelementptr {sums}, ptr addrspace(1) %out, i32 %tid
  store {sums} %d, ptr addrspace(1) %at"""
    loop = innermost_loop(lines(kernel(f"{OUT}, ptr addrspace(3) %in, i32 %n", body), target))
    (multiply,) = [line.replace(",", "").split() for line in loop if line.startswith(("v_mfma", "v_wmma"))]
    assert multiply[1] == multiply[4]
    assert not [name for name in names(loop) if "mov" in name]


def test_a_ballot_wider_than_the_wave_has_zeros_above_it():
    body = """
  %all = call i128 @llvm.amdgcn.ballot.i128(i1 true)
  %top = lshr i128 %all, 96
  %r = trunc i128 %top to i32"""
    assert "v_mov_b32_e32 v1, 0" in lines(kernel(OUT, body + STORE))


def test_an_accuracy_of_the_wrong_type_allows_no_error():
    body = "%x = uitofp i32 %tid to float\n%q = fdiv float %y, %x, !fpmath !0\n%r = bitcast float %q to i32"
    assert "v_div_fixup_f32" in names(lines(kernel(f"{OUT}, float %y", body + STORE) + "!0 = !{double 3.0}"))
