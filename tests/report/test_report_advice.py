"""Advice is followed as a user would follow it, and must then give what it promised."""

import re

import numpy as np
import pytest
from report_kernels import ATOMICS, CALLS, FENCED, REQUEST, SPILLING, WEIGHTED, line_of, sums

import wavec


def follow(ir, change):
    for name, value in re.findall(r'"([\w-]+)"="([\d,]+)"', change):
        ir = re.sub(rf'"{name}"="[\d,]+"', "", ir).replace("#0 = {", f'#0 = {{ "{name}"="{value}"')
    for name in re.findall(r'[Rr]emove "([\w-]+)"', change):
        ir = re.sub(rf'"{name}"="[\d,]+"', "nounwind", ir)
    return ir


@pytest.mark.parametrize(
    ("ir", "target", "words"),
    [
        (SPILLING, "gfx1100", '"amdgpu-waves-per-eu"="10"'),
        (sums(140, ""), "gfx942", "__launch_bounds__(768)"),
        (sums(140, '"amdgpu-waves-per-eu"="8"'), "gfx942", ", and launch at most 768"),
        (sums(40, '"amdgpu-num-vgpr"="32"'), "gfx900", 'Remove "amdgpu-num-vgpr"'),
    ],
    ids=["waves", "size", "both", "registers"],
)
def test_following_advice_removes_the_spills(ir, target, words):
    (kernel,) = wavec.explain(ir, target).kernels
    trial = kernel.advice[0]
    after = wavec.compile(follow(ir, trial.change), target).kernels["sums"]
    assert words in trial.change and kernel.usage.spills > 0
    assert (after.spills, after.vgprs, after.occupancy) == (0, trial.usage.vgprs, trial.usage.occupancy)


def run(code, rows):
    out = np.zeros_like(rows)
    wavec.emulate(code.hsaco, "sums", grid=1, block=len(rows), args=[rows, out, np.int32(3)])
    return out


@pytest.mark.parametrize(
    ("ir", "words", "width"),
    [
        (WEIGHTED, f"Move the loads at IR line {line_of(WEIGHTED, '%weights = ')} ", 160),
        (FENCED, f"Remove the scheduling barriers at IR line {line_of(FENCED, 'sched.barrier')}", 320),
        (SPILLING, 'Set "amdgpu-waves-per-eu"', 128),
    ],
    ids=["loads", "barriers", "attribute"],
)
def test_the_ir_that_follows_advice_spills_less_and_computes_the_same(ir, words, width):
    report = wavec.explain(ir, "gfx1100")
    trial = report.kernels[0].advice[0]
    before, after = wavec.compile(ir, "gfx1100"), wavec.compile(report.follow(1), "gfx1100")
    assert trial.change.startswith(words)
    assert after.kernels["sums"].spills == trial.usage.spills < before.kernels["sums"].spills
    rows = np.random.default_rng(0).integers(0, 2**32, (32, 256 * -(-width // 256)), np.uint32)
    expected = run(before, rows)
    assert expected.any() and (run(after, rows) == expected).all()


def test_a_load_that_is_moved_by_hand_as_advised_ends_the_spills():
    (kernel,) = wavec.explain(WEIGHTED, "gfx1100").kernels
    lines = WEIGHTED.split("\n")
    load = lines.pop(int(re.search(r"IR line (\d+)", kernel.advice[0].change)[1]) - 1)
    lines.insert(next(number for number, line in enumerate(lines) if "%weights" in line), load)
    assert kernel.budget.vgprs == 256 and kernel.usage.spills > 0
    assert wavec.compile("\n".join(lines), "gfx1100").kernels["sums"].spills == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [("%out, i32 %lane", "%in, i32 %lane"), ("= load", "= load volatile")],
    ids=["written", "volatile"],
)
def test_a_load_whose_place_may_matter_is_not_moved(old, new):
    (kernel,) = wavec.explain(WEIGHTED.replace(old, new), "gfx1100").kernels
    assert kernel.usage.spills and not any("loads" in trial.change for trial in kernel.advice + kernel.rejected)


@pytest.mark.parametrize("entering", ["true", "false"])
def test_a_loop_that_always_runs_loses_its_guard(entering):
    ir = WEIGHTED
    if entering == "false":
        ir = ir.replace("sgt", "sle").replace("%any, label %loop, label %done", "%any, label %done, label %loop")
    (kernel,) = wavec.explain(ir, "gfx1100").kernels
    (trial,) = (trial for trial in kernel.advice + kernel.rejected if "__builtin_assume" in trial.change)
    assert trial.change.endswith(f"`br i1 {entering}` at IR line {line_of(ir, 'br i1 %any')}")
    (after,) = wavec.explain(ir.replace("br i1 %any", f"br i1 {entering}"), "gfx1100").kernels
    assert after.usage == trial.usage and after.usage.instructions < kernel.usage.instructions
    assert not any("__builtin_assume" in trial.change for trial in after.advice + after.rejected)


def test_advice_to_change_an_option_has_no_ir():
    report = wavec.explain(FENCED.replace("call void @llvm.amdgcn.sched.barrier(i32 0)", ""), "gfx1100", opt_level=0)
    assert report.kernels[0].advice[0].change == "Compile with -O3"
    with pytest.raises(wavec.Error, match="changes an option"):
        report.follow(1)


def test_a_needless_bound_on_waves_is_lifted():
    ir = sums(8, '"amdgpu-flat-work-group-size"="1,64" "amdgpu-waves-per-eu"="1,2"')
    (trial,) = wavec.explain(ir, "gfx942").kernels[0].advice
    assert wavec.compile(follow(ir, trial.change), "gfx942").kernels["sums"].occupancy == trial.usage.occupancy == 8


def test_a_change_that_would_spill_is_not_advised():
    (kernel,) = wavec.explain(sums(92, '"amdgpu-flat-work-group-size"="1,64"'), "gfx1100").kernels
    (trial,) = kernel.rejected
    assert not kernel.advice and trial.usage.occupancy > kernel.usage.occupancy and trial.usage.spills > 0


def test_at_the_hardware_limit_nothing_is_advised():
    (kernel,) = wavec.explain(sums(272, '"amdgpu-flat-work-group-size"="1,64"'), "gfx1100").kernels
    assert kernel.usage.spills and not kernel.advice
    assert f"{kernel.peaks[0].registers - 256} VGPRs must go" in kernel.notes[0]


def test_only_the_kernel_that_sets_a_callees_budget_gets_advice():
    report = wavec.explain(CALLS, "gfx942")
    assert not report.kernel("loose").advice
    assert report.kernel("tight").advice[-1].usage.spills < report.kernel("tight").usage.spills


def test_a_promise_removes_a_compare_and_swap_loop():
    (kernel,) = wavec.explain(ATOMICS, "gfx1100").kernels
    (trial,) = kernel.advice
    lines = ATOMICS.split("\n")
    lines[int(trial.change.split()[-1]) - 1] += ", !amdgpu.no.fine.grained.memory !{}"
    assert (kernel.usage.compare_and_swaps, trial.usage.compare_and_swaps) == (2, 1)
    assert wavec.compile("\n".join(lines), "gfx1100").asm.count("cmpswap") == 1


def test_each_row_of_a_sweep_is_what_that_attribute_compiles_to():
    ir = sums(72, f'"amdgpu-flat-work-group-size"="1,256" {REQUEST}')
    rows = wavec.explain(ir.replace(REQUEST, ""), "gfx942", advise=False, sweep=True).kernels[0].sweep
    assert [row.waves_per_eu for row in rows] == list(range(1, 9)) and rows[0].usage.spills == 0 < rows[-1].usage.spills
    for row in rows:
        info = wavec.compile(ir.replace('"16"', f'"{row.waves_per_eu}"'), "gfx942").kernels["sums"]
        assert (info.vgprs, info.spills, info.occupancy) == (row.usage.vgprs, row.usage.spills, row.usage.occupancy)
