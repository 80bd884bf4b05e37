"""The words and tables of a report, for the terminal and the page alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from wavec.report.facts import Group, Kernel, Limit, Peak, Place, Spill, Transfer, Trial, Usage, Variable
from wavec.report.occupancy import LDS, REQUEST, SCRATCH, VGPRS
from wavec.report.places import printable, symbol, where
from wavec.report.sources import Sources

_FIGURES: dict[str, Callable[[Usage], int]] = {
    "VGPRs": lambda usage: usage.vgprs,
    "AGPRs": lambda usage: usage.agprs,
    "SGPRs": lambda usage: usage.sgprs,
    "LDS bytes": lambda usage: usage.lds + usage.dynamic_lds,
    "scratch bytes": lambda usage: usage.scratch,
    "spills": lambda usage: usage.spills,
    "occupancy": lambda usage: usage.occupancy,
    "instructions": lambda usage: usage.instructions,
}
_MOST_NAMES = 3
_MOST_WAITS = 3


@dataclass(frozen=True)
class Row:
    cells: Sequence[str | int]
    places: Sequence[Place] = ()  # that it is about


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    may_be_cut: bool = False  # its first rows matter most


def title(kernel: Kernel) -> str:
    return f"{printable(kernel.name)} on {kernel.target}, wave{kernel.wave}"


def figures(usage: Usage) -> dict[str, int]:
    return {name: get(usage) for name, get in _FIGURES.items() if name != "AGPRs" or usage.agprs}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def comparisons(kernels: Sequence[Kernel]) -> Iterator[Section]:
    """A table for each kernel that was compiled for several targets."""
    by_name: dict[str, list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        by_name[kernel.name].append(kernel)
    for name, builds in by_name.items():
        if len(builds) > 1:
            rows = [Row([figure, *(str(get(k.usage)) for k in builds)]) for figure, get in _FIGURES.items()]
            rows.append(Row(["most waves", *(str(k.most_waves) for k in builds)]))
            rows.append(Row(["limited by", *(_binding_text(k) or "nothing" for k in builds)]))
            rows.append(Row(["wave size", *(str(k.wave) for k in builds)]))
            yield Section(f"{printable(name)} by target", (), ["", *(k.target for k in builds)], rows)


def limits(kernel: Kernel) -> list[Section]:
    return [_occupancy(kernel), *_budget(kernel)]


def details(kernel: Kernel, sources: Sources, each_spill: bool) -> list[Section]:
    peaks = [_peak(kernel, peak, sources) for peak in kernel.peaks]
    tables = [_spills(kernel, sources, each_spill), *(_variables(kernel, sources, space) for space in (SCRATCH, LDS))]
    tables += [_callees(kernel), _inputs(kernel), _atomics(kernel), _loops(kernel), _sweep(kernel)]
    return peaks + [section for section in tables if section.rows]


def _binding_text(kernel: Kernel) -> str:
    return " and ".join(limit.resource for limit in kernel.limits if limit.is_binding)


def _occupancy(kernel: Kernel) -> Section:
    binding = _binding_text(kernel)
    text = f"{kernel.usage.occupancy} of {kernel.most_waves} waves per SIMD"
    text += f", limited by {binding}." if binding else ": the most that the hardware holds."
    text += " Each must give way for the next step." * (sum(limit.is_binding for limit in kernel.limits) > 1)
    least = kernel.least_vgprs
    if VGPRS in binding and least is not None and least < kernel.peaks[0].registers:
        text += f" Only {least} VGPRs need be live at once; the scheduler uses the rest of this step to hide latency."
    rows = [Row([limit.resource, limit.used, limit.waves, _next_step(limit)]) for limit in kernel.limits]
    return Section("Occupancy", [text], ["resource", "used", "allows waves", "for the next step"], rows * bool(binding))


def _next_step(limit: Limit) -> str:
    if limit.next_step is not None:
        unit = " bytes" if limit.resource == LDS else ""
        return f"{limit.used - limit.next_step}{unit} must go, to {limit.next_step}"
    if not limit.is_binding:
        return ""
    return "raise its upper bound" if limit.resource == REQUEST else "choose a size whose waves divide the CU's evenly"


def _budget(kernel: Kernel) -> Iterator[Section]:
    if budget := kernel.budget:
        agprs = f", {budget.agprs} AGPRs" if budget.agprs else ""
        yield Section("Budget", [f"{budget.vgprs} VGPRs{agprs} and {budget.sgprs} SGPRs, set by {budget.cause}."])


def _effect(before: Usage, trial: Trial) -> str:
    after = trial.usage
    if after is None:
        return f"fails: {printable(trial.error)}"
    order = ["spills", "occupancy", "VGPRs", "scratch bytes", "LDS bytes", "instructions"]
    changes = [(name, _FIGURES[name](before), _FIGURES[name](after)) for name in order]
    changes.insert(0, ("compare-and-swaps", before.compare_and_swaps, after.compare_and_swaps))
    return ", ".join(f"{name} {old} -> {new}" for name, old, new in changes if old != new) or "nothing changes"


def advice(kernel: Kernel) -> Iterator[Section]:
    if kernel.advice:
        rows = [Row([n, trial.change, _effect(kernel.usage, trial)]) for n, trial in enumerate(kernel.advice, 1)]
        yield Section("Advice, tested by compiling", (), ["", "change", "effect"], rows)
    if kernel.rejected:
        rows = [Row([trial.change, _effect(kernel.usage, trial)]) for trial in kernel.rejected]
        yield Section("Tried, and not advised", (), ["change", "effect"], rows)
    if kernel.notes:
        yield Section("Notes", kernel.notes)


def _times(places: Sequence[Place]) -> str:
    return f"{len(places)} x " * (len(places) > 1)


def _what(places: Sequence[Place], sources: Sources) -> str:
    """Values of one origin."""
    if not places[0].ir_line:
        return "inputs, exec masks and other added values"
    names = [place.name for place in places if place.name]
    listed = ", ".join(names) if len(names) <= _MOST_NAMES else f"{names[0]} ... {names[-1]}"
    operations = list(dict.fromkeys(place.operation for place in places))
    made = _times(places) + ", ".join(operations[:_MOST_NAMES])
    return sources.text(places[0]) or (f"{made}: {listed}" if listed else made)


def _within(kernel: Kernel, function: str) -> str:
    return "" if function == kernel.name else f" in {symbol(function)}"


def _peak(kernel: Kernel, peak: Peak, sources: Sources) -> Section:
    text = f"{counted(peak.registers, peak.bank)} live at {where(peak.place)}"
    text += f" ({peak.place.operation})" if peak.place.operation else ""
    text += f", at loop depth {peak.loop_depth}" if peak.loop_depth else ", outside any loop"
    excess = peak.registers - peak.budget
    text += f": {excess} over the budget of {peak.budget}." if excess > 0 else f", within the budget of {peak.budget}."
    has_roles = any(group.role for group in peak.groups)

    def row(group: Group) -> Row:
        places = [value.place for value in group.values]
        return Row([group.registers, where(*places), _what(places, sources), *[group.role] * has_roles], places)

    columns = [f"{peak.bank}s", "made at", "values", *["role"] * has_roles]
    heading = f"Highest {peak.bank} pressure{' in a loop' * bool(peak.loop_depth)}{_within(kernel, peak.function)}"
    return Section(heading, [text], columns, list(map(row, peak.groups)), True)


def _registers(transfers: Sequence[Transfer]) -> int:
    return sum(transfer.registers for transfer in transfers)


def _spills(kernel: Kernel, sources: Sources, each: bool) -> Section:
    groups: dict[object, list[Spill]] = defaultdict(list)
    for number, spill in enumerate(kernel.spills):
        groups[number if each else (spill.function, spill.group, spill.home)].append(spill)
    ranked = []
    for spills in groups.values():
        places = [spill.value for spill in spills]
        stores = [store for spill in spills for store in spill.stores]
        reloads = [reload for spill in spills for reload in spill.reloads]
        depth = max(transfer.loop_depth for transfer in stores + reloads)
        deepest = [transfer for transfer in reloads + stores if transfer.loop_depth == depth]
        made = where(*places) + _within(kernel, spills[0].function)
        counts = _registers(stores), _registers(reloads)
        row = Row([*counts, depth, made, _what(places, sources), spills[0].home, where(deepest[0].place)], places)
        ranked.append(((-depth, -_registers(deepest)), row))
    usage = kernel.usage
    parked = _registers([store for spill in kernel.spills if spill.home == "AGPRs" for store in spill.stores])
    totals = {
        "VGPR stores to scratch": usage.vgpr_spills,
        "SGPR stores to VGPR lanes": usage.sgpr_spills,
        "stores in callees": usage.callee_spills,
        "VGPR moves to AGPRs, which the metadata does not count": parked,
    }
    text = "; ".join(f"{number} {what}" for what, number in totals.items() if number)
    columns = ["stores", "reloads", "loop depth", "made at", "values", "kept in", "for example at"]
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    return Section("Spills", [f"{text}. Those in the deepest loops come first."], columns, rows, True)


def _callees(kernel: Kernel) -> Section:
    rows = [
        Row([symbol(c.name), c.vgprs, c.sgprs, c.frame, c.spills, f"{c.budget.vgprs} VGPRs, set by {c.budget.cause}"])
        for c in sorted(kernel.callees, key=lambda callee: -callee.vgprs)
    ]
    return Section("Callees", (), ["function", "VGPRs", "SGPRs", "frame bytes", "spills", "budget"], rows, True)


def _inputs(kernel: Kernel) -> Section:
    names: dict[tuple[str, str, Place], list[str]] = defaultdict(list)
    for need in kernel.inputs:
        words = [f"{where(need.place)}: " * bool(need.place.ir_line) + (need.reason or need.place.operation)]
        words += [f"through {' -> '.join(map(symbol, need.calls))}"] * (len(need.calls) > 1)
        names[need.cost, ", ".join(words), need.place].append(need.name)
    is_traced = kernel.budget is not None
    rows = [Row([", ".join(each), cost, *[why] * is_traced], [place]) for (cost, why, place), each in names.items()]
    return Section("Implicit inputs", (), ["inputs", "cost of each", *["needed by"] * is_traced], rows)


def _atomics(kernel: Kernel) -> Section:
    alike: dict[tuple[str, ...], list[Place]] = defaultdict(list)
    for atomic in sorted(kernel.atomics, key=lambda atomic: not atomic.is_loop):
        at = where(atomic.place) + _within(kernel, atomic.function)
        key = at, atomic.place.operation, ", ".join(atomic.instructions), "; ".join(atomic.decisions)
        alike[key].append(atomic.place)
    rows = [Row([at, _times(places) + what, *done], places) for (at, what, *done), places in alike.items()]
    return Section("Atomics", (), ["at", "operation", "instruction", "what was done"], rows, True)


def _variables(kernel: Kernel, sources: Sources, space: str) -> Section:
    alike: dict[tuple[str, str], list[Variable]] = defaultdict(list)
    for variable in kernel.variables:
        if variable.space == space:
            alike[where(variable.place), _what([variable.place], sources)].append(variable)
    sizes = {key: sum(variable.size for variable in variables) for key, variables in alike.items()}
    ranked = sorted(alike, key=lambda key: -sizes[key])
    rows = [Row([sizes[key] or "dynamic", *key], [variable.place for variable in alike[key]]) for key in ranked]
    why = "A variable stays in memory if an index into it is not constant, or if its address escapes."
    return Section(f"Variables in {space}", [why] * (space != LDS), ["bytes", "made at", "variable"], rows, True)


def _loops(kernel: Kernel) -> Section:
    rows = []
    for loop in kernel.loops:
        at = where(loop.place) if loop.place.ir_line else f"instruction {loop.start}"
        mix = ", ".join(f"{number} {kind}" for kind, number in loop.mix.items())
        waits = [f"{number} x {text}" for text, number in loop.waits.items()]
        if len(waits) > _MOST_WAITS:
            waits[_MOST_WAITS:] = [counted(sum(list(loop.waits.values())[_MOST_WAITS:]), "other")]
        at += _within(kernel, loop.function)
        rows.append(Row([at, loop.depth, loop.instructions, mix, ", ".join(waits) or "none"], [loop.place]))
    return Section("Loops", (), ["starts at", "depth", "instructions", "mix", "waits"], rows, True)


def _sweep(kernel: Kernel) -> Section:
    names = ["VGPRs", "SGPRs", "spills", "scratch bytes", "occupancy", "instructions"]
    rows, errors = [], []
    for row in kernel.sweep:
        if row.usage:
            rows.append(Row([row.waves_per_eu, row.budget, *(_FIGURES[name](row.usage) for name in names)]))
        else:
            errors.append(f"{row.waves_per_eu} fails: {printable(row.error)}.")
    return Section('Sweep of "amdgpu-waves-per-eu"', errors, ["waves", "budget", *names], rows)
