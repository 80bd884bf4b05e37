"""Changes that might help a kernel. Each is compiled, and only those that do help become advice."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from wavec.codegen.context import Options
from wavec.errors import Error, SourceError
from wavec.ir.values import Function, MetadataNode, Module
from wavec.passes.atomic_rules import PROMISES
from wavec.report.facts import Kernel, SweepRow, Trial, Usage
from wavec.report.from_ir import Explainer
from wavec.report.occupancy import REQUEST, VGPRS
from wavec.report.subject import Build, Subject
from wavec.target.budget import Budget, hardware, waves_for_vgprs

_WAVES, _SIZE = "amdgpu-waves-per-eu", "amdgpu-flat-work-group-size"
_SLACK = 4  # registers that aligning tuples and holding spilled SGPRs may take beyond the pressure
_WORTHWHILE = 0.9  # of the spills may remain


def _spills_less(before: Usage, after: Usage) -> bool:
    return after.spills <= _WORTHWHILE * before.spills


def _holds_more_waves(before: Usage, after: Usage) -> bool:
    return after.occupancy > before.occupancy and after.spills <= before.spills


def _swaps_less(before: Usage, after: Usage) -> bool:
    return after.compare_and_swaps < before.compare_and_swaps


@dataclass(frozen=True)
class Change:
    text: str
    helps: Callable[[Usage, Usage], bool]
    attributes: dict[str, str | None] = field(default_factory=dict)  # None removes one
    promises: dict[int, list[str]] = field(default_factory=dict)  # metadata to attach, by position
    subject: Callable[[], Subject] | None = None  # to compile in the original's place


def _set_attributes(function: Function, attributes: dict[str, str | None]) -> None:
    function.attributes = function.attributes.copy()
    merged = function.attributes.strings | attributes
    function.attributes.strings = {name: value for name, value in merged.items() if value is not None}


def _apply(changes: dict[str, Change], module: Module, _: Options) -> None:
    promises = {position: kinds for change in changes.values() for position, kinds in change.promises.items()}
    for function in module.functions:
        if function.name in changes:
            _set_attributes(function, changes[function.name].attributes)
        for block in function.blocks if promises else []:
            for inst in block.instructions:
                if inst.position in promises:
                    inst.metadata = inst.metadata + [(kind, MetadataNode()) for kind in promises[inst.position]]


def _budget_with(budget: Budget, lds: int, attributes: dict[str, str | None]) -> Budget:
    function = Function(budget.function.name, budget.function.value_type)
    function.attributes, function.metadata = budget.function.attributes, budget.function.metadata
    _set_attributes(function, attributes)
    return Budget(budget.target, function, lds)


def _try(subject: Subject, changes: dict[str, Change]) -> Build | str:
    """The changed build, or why there is none."""
    try:
        other = next(iter(changes.values())).subject
        return (other() if other else subject).compile(partial(_apply, changes))
    except Error as error:
        return error.message if isinstance(error, SourceError) else str(error)


def _outcome(build: Build | str, kernel: Kernel) -> tuple[Usage | None, str]:
    if isinstance(build, str):
        return None, build
    try:
        return build.usage(kernel.name, [callee.name for callee in kernel.callees]), ""
    except Error as error:
        return None, str(error)


def advise(explainer: Explainer, kernels: list[Kernel]) -> None:
    """Kernels that share nothing try a change each in one compilation, so a large module needs no more of them."""
    pending = {kernel.name: _changes(explainer, kernel) for kernel in kernels}
    while True:
        batches: dict[str, list[tuple[Kernel, Change]]] = {}
        for kernel in kernels:
            if change := next(pending[kernel.name], None):
                key = change.text if change.subject else f"@{kernel.name}" if kernel.callees else ""
                batches.setdefault(key, []).append((kernel, change))
        if not batches:
            return
        for batch in batches.values():
            build = _try(explainer.subject, {kernel.name: change for kernel, change in batch})
            for kernel, change in batch:
                trial = Trial(change.text, *_outcome(build, kernel))
                helps = trial.usage is not None and change.helps(kernel.usage, trial.usage)
                (kernel.advice if helps else kernel.rejected).append(trial)


def _changes(explainer: Explainer, kernel: Kernel) -> Iterator[Change]:
    """Each is made after the one before it has been tried."""
    budget = explainer.build.budgets[kernel.name]
    if kernel.usage.spills:
        for change in _against_spills(explainer, kernel, budget):
            yield change
            if any(trial.usage and not trial.usage.spills for trial in kernel.advice):
                break
        if not kernel.advice:
            kernel.notes.append(_last_resort(explainer.subject, kernel))
    else:
        yield from _for_occupancy(explainer.subject, kernel, budget)
    yield from _for_atomics(explainer, kernel)


def _against_spills(explainer: Explainer, kernel: Kernel, budget: Budget) -> Iterator[Change]:
    subject, target = explainer.subject, budget.target
    for variant in subject.variants:
        yield Change(variant.change, _spills_less, subject=variant.make)
    strings = budget.function.attributes.strings
    lifted: dict[str, str | None] = {name: None for name in ("amdgpu-num-vgpr", "amdgpu-num-sgpr") if name in strings}
    steps = [f'remove "{name}"' for name in lifted]
    if lifted:
        yield _wider_budget(steps, lifted, kernel.usage)
    tried = _budget_with(budget, kernel.usage.lds, lifted)
    fitting = waves_for_vgprs(target, kernel.peaks[0].registers + _SLACK)
    if not kernel.usage.vgpr_spills:  # fewer waves have more SGPRs too
        fitting = min(fitting, budget.least_waves - 1)
    for waves in dict.fromkeys((max(fitting, 1), max(fitting - 1, 1), 1)):
        attributes, words = lifted.copy(), steps.copy()
        if _WAVES in strings and waves < budget.least_waves:
            attributes[_WAVES] = str(waves)
            words.append(_request_text(subject, waves))
        size = waves * hardware(target).simds * target.wave
        if size < budget.workgroup_size and not budget.required_shape and not subject.front_end:
            attributes[_SIZE] = f"1,{size}"
            words.append(f'launch at most {size} work-items and set "{_SIZE}"="1,{size}" (__launch_bounds__({size}))')
        wider = _budget_with(budget, kernel.usage.lds, attributes)
        best = kernel.advice[-1].usage if kernel.advice and not subject.variants else None
        best = best or kernel.usage
        wants_vgprs = best.spills > best.sgpr_spills and wider.vector_registers > tried.vector_registers
        if wants_vgprs or (best.spills > best.vgpr_spills and wider.sgprs > tried.sgprs):
            tried = wider
            yield _wider_budget(words, attributes, best)
    if target.wave == 64 and target.generation >= 10 and subject.wave == 64:
        text = "Compile with --wave 32, if the kernel does not depend on the wave size"
        yield Change(text, _spills_less, subject=partial(replace, subject, wave=32))


def _wider_budget(steps: list[str], attributes: dict[str, str | None], best: Usage) -> Change:
    """It costs occupancy, so it must do better than the narrower ones that are already advised."""
    return Change(_sentence(", and ".join(steps)), lambda _, after: _spills_less(best, after), attributes)


def _request_text(subject: Subject, waves: int) -> str:
    if subject.front_end:
        return f"launch with waves_per_eu={waves}"
    return f'set "{_WAVES}"="{waves}" (in clang, amdgpu_waves_per_eu({waves}))'


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _last_resort(subject: Subject, kernel: Kernel) -> str:
    text = "No setting that was tried lessens the spills: fewer values must be live at once."
    if peak := next((peak for peak in kernel.peaks if peak.registers > peak.budget), None):
        text += f" {peak.registers - peak.budget} {peak.bank}s must go, so start with the largest groups at the peak."
    if not subject.front_end:
        text += " For a Triton kernel, wavec.triton.explain(kernel) also tries more warps and fewer stages."
    return text


def _for_occupancy(subject: Subject, kernel: Kernel, budget: Budget) -> Iterator[Change]:
    binding = {limit.resource: limit for limit in kernel.limits if limit.is_binding}
    if binding.keys() == {REQUEST}:
        yield Change(f'Remove "{_WAVES}"', _holds_more_waves, {_WAVES: None})
    elif binding.keys() == {VGPRS} and not kernel.callees and (most := binding[VGPRS].next_step):
        waves = kernel.usage.occupancy + 1
        if (kernel.least_vgprs or 0) <= most + most // 16:  # far above that, it is sure to spill
            yield Change(_sentence(_request_text(subject, waves)), _holds_more_waves, {_WAVES: str(waves)})


def _for_atomics(explainer: Explainer, kernel: Kernel) -> Iterator[Change]:
    lacking = {
        atomic.place: kinds
        for atomic in kernel.atomics
        if (kinds := [kind for kind in PROMISES if kind in atomic.decisions[-1]])
    }
    if lacking:
        places = explainer.places
        lines = {place.ir_line: kinds for place, kinds in lacking.items()}
        promises = {at: lines[places.ir_line(at)] for at in places.instructions if places.ir_line(at) in lines}
        kinds = [kind for kind in PROMISES if any(kind in own for own in lacking.values())]
        conditions = {PROMISES[0]: "the memory is not fine-grained", PROMISES[1]: "denormals may be flushed"}
        text = f"If {' and '.join(conditions[kind] for kind in kinds)}, add !{' and !'.join(kinds)}"
        text += f" to the atomics at IR line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
        yield Change(text, _swaps_less, promises=promises)


def sweep(explainer: Explainer, kernels: list[Kernel]) -> None:
    """Values that give the same budgets give the same code, so they share a compilation."""
    budgets = explainer.build.budgets
    builds: dict[tuple[tuple[int, ...], ...], Build | str] = {}
    for waves in count(1):
        able = [kernel for kernel in kernels if waves <= budgets[kernel.name].possible_waves]
        if not able:
            return
        change = Change("", _spills_less, {_WAVES: str(waves)})
        changed = [_budget_with(budgets[kernel.name], kernel.usage.lds, change.attributes) for kernel in able]
        key = tuple((b.vector_registers, b.sgprs, b.most_waves, b.workgroup_size) for b in changed)
        if key not in builds:
            builds = {key: _try(explainer.subject, {kernel.name: change for kernel in able})}
        for kernel, budget in zip(able, changed):
            kernel.sweep.append(SweepRow(waves, budget.vector_registers, *_outcome(builds[key], kernel)))
