"""Compiles kernels at each value of "amdgpu-waves-per-eu"."""

from __future__ import annotations

from itertools import count

from wavec.report.changes import WAVES, Change, attempt, outcome
from wavec.report.facts import Kernel, SweepRow
from wavec.report.from_ir import Explainer
from wavec.report.subject import Build


def sweep_waves(explainer: Explainer, kernels: list[Kernel]) -> None:
    """Values that give the same budgets give the same code, so they share a compilation."""
    budgets = explainer.build.budgets
    builds: dict[tuple[tuple[int, ...], ...], Build | str] = {}
    for waves in count(1):
        able = [kernel for kernel in kernels if waves <= budgets[kernel.name].possible_waves]
        if not able:
            return
        change = Change("", {WAVES: str(waves)})
        changed = [change.budget(budgets[kernel.name], kernel.usage.lds) for kernel in able]
        key = tuple((b.vector_registers, b.sgprs, b.most_waves, b.workgroup_size) for b in changed)
        if key not in builds:
            builds = {key: attempt(explainer.subject, {kernel.name: change for kernel in able})}
        for kernel, budget in zip(able, changed):
            kernel.sweep.append(SweepRow(waves, budget.vector_registers, *outcome(builds[key], kernel)))
