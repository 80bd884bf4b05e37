"""The attributor's order of work. Attributes are written last, when the bodies have stopped changing."""

from __future__ import annotations

from wavec.analysis.callgraph import CallGraph
from wavec.analysis.hidden_arguments import stated_version
from wavec.ir import ops
from wavec.ir.values import Function, Instruction, Module
from wavec.passes.attributor.agprs import infer_agprs
from wavec.passes.attributor.alignment import infer_alignment
from wavec.passes.attributor.conventions import has_final_body, is_left_alone
from wavec.passes.attributor.findings import Findings
from wavec.passes.attributor.indirect import Specializer, find_targets
from wavec.passes.attributor.needs import Needs
from wavec.passes.attributor.origins import Origins
from wavec.passes.attributor.pointers import PointerRewriter
from wavec.passes.attributor.ranges import infer_launch_properties
from wavec.passes.attributor.releases import read_old_names
from wavec.passes.options import PassOptions


def run_attributor(module: Module, options: PassOptions) -> None:
    read_old_names(module)
    findings = Findings(options.remarks)
    graph = CallGraph(module)
    version = stated_version(module, 6)
    needs = Needs(graph, version, options, None)
    # Each round can expose more, and stopping early would leave work for a second run.
    while PointerRewriter(Origins(graph), findings).run() or _rewrite_calls(module, graph, options, findings):
        graph = CallGraph(module)
    if graph is not needs.graph:
        needs = Needs(graph, version, options, needs)
    needs.write(findings)
    if any(function.intrinsic == "amdgcn.make.buffer.rsrc" for function in module.functions):
        for function in module.functions:
            if function.blocks and not is_left_alone(function):
                infer_alignment(function, has_final_body(function), findings)
    infer_agprs(graph, options, findings)
    infer_launch_properties(graph, options, findings)


def _rewrite_calls(module: Module, graph: CallGraph, options: PassOptions, findings: Findings) -> bool:
    callers = [function for function in module.functions if graph.indirect_calls[function]]
    if not callers:
        return False
    world: list[Function] | None = None
    if "closed-world" in options.parameters:
        world = [function for function in module.functions if function in graph.address_taken]
    origins = Origins(graph)
    targets: dict[Instruction, list[Function]] = {}
    for function in callers:
        for call in graph.indirect_calls[function]:
            if not is_left_alone(function) and call.operands[-1].op >= ops.ARGUMENT:
                targets[call] = find_targets(call, origins, world) or []
    changed = False
    for function in callers:
        changed = Specializer(function, module, targets, options, findings).rewrite() or changed
    return changed
