"""Changes that might help a kernel. Each is compiled, and only those that do help become advice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from wavec.passes.atomic_rules import PROMISES
from wavec.report.changes import WAVES, Change, attempt, combined, outcome
from wavec.report.facts import Kernel, Trial, Usage
from wavec.report.from_ir import Explainer
from wavec.report.occupancy import REQUEST, VGPRS
from wavec.report.places import Places, where_all
from wavec.report.rewrites import Rewrites
from wavec.report.subject import Subject
from wavec.target.budget import Budget, hardware, waves_for_vgprs

_SIZE = "amdgpu-flat-work-group-size"
_SLACK = 4  # registers that aligning tuples and holding spilled SGPRs may take beyond the pressure
_WORTHWHILE = 0.95  # of the spills may remain

_Proposal = tuple[Change, Callable[[Usage, Usage], bool]]  # with the test of whether it helped


def _spills_less(before: Usage, after: Usage) -> bool:
    return after.spills <= _WORTHWHILE * before.spills


def _holds_more_waves(before: Usage, after: Usage) -> bool:
    return after.occupancy > before.occupancy and after.spills <= before.spills


def _swaps_less(before: Usage, after: Usage) -> bool:
    return after.compare_and_swaps < before.compare_and_swaps


def advise(explainer: Explainer, kernels: list[Kernel]) -> dict[str, list[Change]]:
    """Fills in the trials of each kernel, and returns the changes that it advises.

    Kernels that share nothing try a change each in one compilation, so a large module needs no more of them.
    """
    advised: dict[str, list[Change]] = {kernel.name: [] for kernel in kernels}
    pending = {kernel.name: _proposals(explainer, kernel) for kernel in kernels}
    while True:
        batches: dict[str, list[tuple[Kernel, _Proposal]]] = {}
        for kernel in kernels:
            if proposal := next(pending[kernel.name], None):
                key = proposal[0].text if proposal[0].subject else f"@{kernel.name}" if kernel.callees else ""
                batches.setdefault(key, []).append((kernel, proposal))
        if not batches:
            return advised
        for batch in batches.values():
            build = attempt(explainer.subject, {kernel.name: change for kernel, (change, _) in batch})
            for kernel, (change, helps) in batch:
                trial = Trial(change.text, *outcome(build, kernel))
                if trial.usage is not None and helps(kernel.usage, trial.usage):
                    kernel.advice.append(trial)
                    advised[kernel.name].append(change)
                else:
                    kernel.rejected.append(trial)


def _proposals(explainer: Explainer, kernel: Kernel) -> Iterator[_Proposal]:
    """Each is made after the one before it has been tried."""
    budget = explainer.build.budgets[kernel.name]
    if kernel.usage.spills:
        for proposal in _other_settings(explainer.subject, kernel, budget):
            yield proposal
            if _fewest_spills(kernel.advice, kernel.usage).spills == 0:
                break
        settings = len(kernel.advice)
        yield from _shorter_lives(explainer, kernel)
        if len(kernel.advice) > settings:
            kernel.notes.append("To have an edit made for you, --follow N prints the IR as advice N changes it.")
        if _fewest_spills(kernel.advice, kernel.usage).spills:
            kernel.notes.append(_last_resort(explainer.subject, kernel))
    else:
        yield from _for_occupancy(explainer.subject, kernel)
    yield from _for_atomics(explainer, kernel)


def _fewest_spills(trials: list[Trial], original: Usage) -> Usage:
    return min([original, *(trial.usage for trial in trials if trial.usage)], key=lambda usage: usage.spills)


def _other_settings(subject: Subject, kernel: Kernel, budget: Budget) -> Iterator[_Proposal]:
    for variant in subject.variants:
        yield Change(variant.change, subject=variant.make), _spills_less
    if subject.opt_level == 0:
        yield Change("Compile with -O3", subject=partial(replace, subject, opt_level=3)), _spills_less
    yield from _wider_budgets(subject, kernel, budget)
    if budget.target.generation >= 10 and subject.wave == 64:
        text = "Compile with --wave 32, if the kernel does not depend on the wave size"
        yield Change(text, subject=partial(replace, subject, wave=32)), _spills_less


def _wider_budgets(subject: Subject, kernel: Kernel, budget: Budget) -> Iterator[_Proposal]:
    target, earlier = budget.target, len(kernel.advice)
    strings = budget.function.attributes.strings
    lifted: dict[str, str | None] = {name: None for name in ("amdgpu-num-vgpr", "amdgpu-num-sgpr") if name in strings}
    steps = [f'remove "{name}"' for name in lifted]
    if lifted:
        yield Change(_sentence(steps), lifted), _spills_less
    tried = Change("", lifted).budget(budget, kernel.usage.lds)
    fitting = waves_for_vgprs(target, kernel.peaks[0].registers + _SLACK)
    if not kernel.usage.vgpr_spills:  # fewer waves have more SGPRs too
        fitting = min(fitting, budget.least_waves - 1)
    for waves in dict.fromkeys((max(fitting, 1), max(fitting - 1, 1), 1)):
        attributes, words = lifted.copy(), steps.copy()
        if WAVES in strings and waves < budget.least_waves:
            attributes[WAVES] = str(waves)
            words.append(_request_text(subject, waves))
        size = waves * hardware(target).simds * target.wave
        if size < budget.workgroup_size and not budget.required_shape and not subject.front_end:
            attributes[_SIZE] = f"1,{size}"
            words.append(f'launch at most {size} work-items and set "{_SIZE}"="1,{size}" (__launch_bounds__({size}))')
        change = Change(_sentence(words), attributes)
        wider = change.budget(budget, kernel.usage.lds)
        best = _fewest_spills(kernel.advice[earlier:], kernel.usage)
        wants_vgprs = best.spills > best.sgpr_spills and wider.vector_registers > tried.vector_registers
        if wants_vgprs or (best.spills > best.vgpr_spills and wider.sgprs > tried.sgprs):
            tried = wider
            yield change, _improves_on(best)  # it costs more occupancy than the narrower ones


def _improves_on(best: Usage) -> Callable[[Usage, Usage], bool]:
    return lambda _, after: _spills_less(best, after)


def _request_text(subject: Subject, waves: int) -> str:
    if subject.front_end:
        return f"launch with waves_per_eu={waves}"
    return f'set "{WAVES}"="{waves}" (in clang, amdgpu_waves_per_eu({waves}))'


def _sentence(steps: Iterable[str]) -> str:
    text = ", and ".join(steps)
    return text[:1].upper() + text[1:]


def _shorter_lives(explainer: Explainer, kernel: Kernel) -> Iterator[_Proposal]:
    """Edits of the code, which cost no occupancy: each alone, then all that helped at all together."""
    helpful: dict[str, Change] = {}
    best = kernel.usage
    for name, change in _edits(explainer, kernel):
        advised = len(kernel.advice)
        yield change, _spills_less
        trial = (kernel.advice if len(kernel.advice) > advised else kernel.rejected)[-1]
        if trial.usage and trial.usage.spills < kernel.usage.spills:
            helpful[name] = change
            best = _fewest_spills([trial], best)
    if len(helpful) > 1 and best.spills:
        together = combined(f"Make the changes to {' and '.join(helpful)} together", helpful.values())
        yield together, lambda before, after: _spills_less(before, after) and after.spills < best.spills


def _edits(explainer: Explainer, kernel: Kernel) -> Iterator[tuple[str, Change]]:
    places = explainer.places
    peaks = [peak for peak in kernel.peaks if peak.registers > peak.budget]
    live = [value.place for peak in peaks for group in peak.groups for value in group.values]
    culprits = places.positions([*live, *(spill.value for spill in kernel.spills)])
    crowded = places.positions([peak.place for peak in peaks])
    names = dict.fromkeys(spill.function for spill in kernel.spills)
    functions = [Rewrites(explainer.original[name]) for name in names if name in explainer.original]
    if barriers := [position for each in functions for position in each.scheduling_barriers()]:
        text = f"Remove the scheduling barriers at {_at(places, barriers)}"
        yield "the barriers", Change(text, moves=dict.fromkeys(barriers))
    if loads := [load for each in functions for load in each.late_loads(culprits)]:
        text = f"Move the loads at {_at(places, [family[0] for family, _ in loads])} down to their first use"
        moves: dict[int, int | None] = {position: user for family, user in loads for position in family}
        yield "the loads", Change(f"{text}, if nothing writes that memory meanwhile", moves=moves)
    if guards := {position: value for each in functions for position, value in each.guards(crowded).items()}:
        steps = [f"`br i1 {str(value).lower()}` at IR line {places.ir_line(at)}" for at, value in guards.items()]
        text = f"If {'each' if len(guards) > 1 else 'the'} loop that starts at {_at(places, guards)} always runs once "
        text += f"or more, say so with __builtin_assume or tl.assume, or write {' and '.join(steps)}"
        yield "the loop", Change(text, conditions=guards)


def _at(places: Places, positions: Iterable[int]) -> str:
    return where_all([places.at(position) for position in positions])


def _last_resort(subject: Subject, kernel: Kernel) -> str:
    text = "No change that was tried ends the spills: fewer values must be live at once."
    if peak := next((peak for peak in kernel.peaks if peak.registers > peak.budget), None):
        text += f" {peak.registers - peak.budget} {peak.bank}s must go, so start with the largest groups at the peak."
    if not subject.front_end and b'"LLVMDialectModule"' in subject.ir:  # MLIR's name for what Triton makes
        text += " For a Triton kernel, wavec.triton.explain(kernel) also tries more warps and fewer stages."
    return text


def _for_occupancy(subject: Subject, kernel: Kernel) -> Iterator[_Proposal]:
    binding = {limit.resource: limit for limit in kernel.limits if limit.is_binding}
    if binding.keys() == {REQUEST}:
        yield Change(f'Remove "{WAVES}"', {WAVES: None}), _holds_more_waves
    elif binding.keys() == {VGPRS} and not kernel.callees and (most := binding[VGPRS].next_step):
        waves = kernel.usage.occupancy + 1
        if (kernel.least_vgprs or 0) <= most + most // 16:  # far above that, it is sure to spill
            yield Change(_sentence([_request_text(subject, waves)]), {WAVES: str(waves)}), _holds_more_waves


def _for_atomics(explainer: Explainer, kernel: Kernel) -> Iterator[_Proposal]:
    lacking = {
        atomic.place: kinds
        for atomic in kernel.atomics
        if (kinds := [kind for kind in PROMISES if kind in atomic.decisions[-1]])
    }
    if lacking:
        promises = {at: lacking[explainer.places.at(at)] for at in explainer.places.positions(lacking)}
        kinds = [kind for kind in PROMISES if any(kind in own for own in lacking.values())]
        conditions = {PROMISES[0]: "the memory is not fine-grained", PROMISES[1]: "denormals may be flushed"}
        text = f"If {' and '.join(conditions[kind] for kind in kinds)}, add !{' and !'.join(kinds)}"
        yield Change(f"{text} to the atomics at {where_all(list(lacking))}", promises=promises), _swaps_less
