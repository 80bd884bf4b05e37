"""Advice is followed as a user would follow it, and must then give what it promised."""

import re

import pytest
from report_kernels import ATOMICS, CALLS, REQUEST, SPILLING, sums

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
    (trial,) = kernel.advice
    after = wavec.compile(follow(ir, trial.change), target).kernels["sums"]
    assert words in trial.change and kernel.usage.spills > 0
    assert (after.spills, after.vgprs, after.occupancy) == (0, trial.usage.vgprs, trial.usage.occupancy)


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
