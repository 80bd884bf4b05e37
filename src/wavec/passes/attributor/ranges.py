"""Launch properties that flow from callers to callees: work-group size and count, waves per EU, uniformity.

Each is a short list of numbers, written so that merging two callers is the maximum, place by place.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.callgraph import CallGraph
from wavec.ir.values import Function
from wavec.passes.attributor.conventions import ONE_WAVE_SHADERS, is_entry, is_left_alone
from wavec.passes.attributor.findings import Findings
from wavec.passes.options import PassOptions
from wavec.target.budget import MAX_WORKGROUP_SIZE, hardware, integers_attribute

_UNKNOWN: Final = (1 << 32) - 1


class LaunchProperty:
    def __init__(self, attribute: str, width: int, options: PassOptions) -> None:
        self.attribute = attribute
        self.unknown = [_UNKNOWN] * width
        self.options = options

    def settled(self, function: Function) -> list[int] | None:
        """The value that holds whoever the callers are, if there is one."""
        return None

    def limit(self, function: Function) -> list[int]:
        """The value when nothing is known of the callers, and the most that they can make it."""
        return self.unknown

    def text(self, function: Function, value: list[int]) -> str:
        """The attribute's value; empty if it would say nothing."""
        raise NotImplementedError

    def infer(self, graph: CallGraph, findings: Findings) -> None:
        values: dict[Function, list[int]] = {}
        limits: dict[Function, list[int]] = {}  # of the functions that follow their callers
        for function in graph.functions:
            if not function.intrinsic:
                value = self.unknown if is_left_alone(function) else self.settled(function)
                if value is not None:
                    values[function] = value
                elif is_entry(function) or graph.has_unknown_callers(function):
                    values[function] = self.limit(function)
                else:
                    limits[function] = self.limit(function)
        pending = list(values)
        while pending:
            caller = pending.pop()
            bound = values[caller]
            for callee in graph.callees[caller]:
                if callee in limits and _raise(values, callee, bound, limits[callee]):
                    pending.append(callee)
        for function, value in values.items():
            if not is_left_alone(function) and self._is_written(function, graph, limits):
                self._write(function, value, function in limits, graph, findings)

    def _is_written(self, function: Function, graph: CallGraph, following: dict[Function, list[int]]) -> bool:
        """An entry point's own range is spelled out in full only where a callee inherits it."""
        if not is_entry(function) or len(self.unknown) != 2:
            return True
        return any(callee in following for callee in graph.callees[function])

    def _write(self, function: Function, value: list[int], follows: bool, graph: CallGraph, findings: Findings) -> None:
        text = self.text(function, value)
        if not text or text == function.attributes.strings.get(self.attribute):
            return
        findings.assign(function, self.attribute, text)
        if findings.remarks is not None:
            if follows:
                reason = "from " + ", ".join([f"@{caller.name}" for caller in graph.callers[function]])
            elif is_entry(function) or self.settled(function) is not None:
                reason = "from its own attributes"
            else:
                reason = "since not all its callers are known"
            findings.remark(function, f'inferred "{self.attribute}"="{text}" {reason}')


def _raise(values: dict[Function, list[int]], callee: Function, bound: list[int], limit: list[int]) -> bool:
    """Merge one caller's value into a callee's, and say whether that changed it."""
    value = values.get(callee)
    changed = value is None
    if value is None:
        value = values[callee] = [-_UNKNOWN] * len(bound)
    for place in range(len(bound)):
        if value[place] < bound[place] and value[place] < limit[place]:
            value[place] = min(bound[place], limit[place])
            changed = True
    return changed


class WorkgroupSize(LaunchProperty):
    """The smallest range that covers all callers. The lower bound is kept negated."""

    def __init__(self, options: PassOptions) -> None:
        super().__init__("amdgpu-flat-work-group-size", 2, options)

    def settled(self, function: Function) -> list[int] | None:
        stated = integers_attribute(function, self.attribute, 2, 2)
        if stated and stated != [1, MAX_WORKGROUP_SIZE]:  # front ends write the full range to say nothing
            return [-stated[0], stated[1]]
        return [-1, self.options.target_of(function).wave] if function.convention in ONE_WAVE_SHADERS else None

    def text(self, function: Function, value: list[int]) -> str:
        return _range_text(-value[0], value[1], MAX_WORKGROUP_SIZE)


class WavesPerEU(LaunchProperty):
    """The highest of the callers' lower bounds, so that the callee fits every caller's register budget."""

    def __init__(self, options: PassOptions) -> None:
        super().__init__("amdgpu-waves-per-eu", 2, options)

    def settled(self, function: Function) -> list[int] | None:
        stated = integers_attribute(function, self.attribute, 1, 2)
        if not stated:
            return None
        most = hardware(self.options.target_of(function)).max_waves
        whole = [stated[0], stated[1] if len(stated) == 2 else most]
        return None if whole == [1, most] else whole

    def text(self, function: Function, value: list[int]) -> str:
        if value[0] == _UNKNOWN:
            return ""
        return _range_text(value[0], value[1], hardware(self.options.target_of(function)).max_waves)


def _range_text(low: int, high: int, most: int) -> str:
    return "" if low > most or (low <= 1 and high >= most) else f"{max(low, 1)},{min(high, most)}"


class WorkgroupCount(LaunchProperty):
    def __init__(self, options: PassOptions) -> None:
        super().__init__("amdgpu-max-num-workgroups", 3, options)

    def limit(self, function: Function) -> list[int]:
        return integers_attribute(function, self.attribute, 3, 3) or self.unknown

    def text(self, function: Function, value: list[int]) -> str:
        return "" if _UNKNOWN in value else f"{value[0]},{value[1]},{value[2]}"


class UniformWorkgroups(LaunchProperty):
    """True where every kernel that reaches the function has a grid of whole work-groups."""

    def __init__(self, options: PassOptions) -> None:
        super().__init__("uniform-work-group-size", 1, options)

    def settled(self, function: Function) -> list[int] | None:
        return [0] if function.is_kernel() and function.attributes.strings.get(self.attribute) == "true" else None

    def text(self, function: Function, value: list[int]) -> str:
        return "false" if value[0] else "true"


def infer_launch_properties(graph: CallGraph, options: PassOptions, findings: Findings) -> None:
    waves = WavesPerEU(options)
    if "reset-waves-per-eu" in options.parameters:
        for function in graph.functions:
            if function.is_local() and not is_entry(function) and waves.attribute in function.attributes.strings:
                findings.assign(function, waves.attribute, None)
    for launch_property in [WorkgroupSize(options), waves, WorkgroupCount(options), UniformWorkgroups(options)]:
        launch_property.infer(graph, findings)
