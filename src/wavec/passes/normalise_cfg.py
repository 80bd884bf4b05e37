"""Brings a function's control flow into the form that the code generator takes.

There is no switch, no unreachable block and at most one exit. The graph is reducible. Every loop has one latch,
which is in no inner loop, and a preheader that leads nowhere else.
"""

from __future__ import annotations

from wavec.analysis.loops import LoopNest
from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.builder import Builder, poison
from wavec.ir.cfg import Dominators, reverse_postorder, successor_lists
from wavec.ir.types import VOID
from wavec.ir.values import Block, Function, InlineAsm
from wavec.passes.edges import add_entry, make_unconditional, only_value, phis, remove_entry, retarget
from wavec.passes.irreducible import fix_irreducible
from wavec.passes.simplify_cfg import number_blocks, simplify_cfg
from wavec.passes.switches import lower_switches


def normalise_cfg(function: Function, make_selects: bool = False) -> None:
    """Leaves the function numbered."""
    has_switch = False
    for block in function.blocks:
        terminator = block.instructions[-1]
        if terminator.op == ops.OTHER_TERMINATOR:
            _lower_callbr(block)
        has_switch = has_switch or terminator.op == ops.SWITCH
    if has_switch:
        lower_switches(function)
    if len(function.blocks) > 1:
        simplify_cfg(function, make_selects)
        if _unify_exits(function):
            simplify_cfg(function, make_selects)
        _shape_loops(function)
    function.number()


def _lower_callbr(block: Block) -> None:
    """Assembly that is given no labels can only fall through; one that names a label is refused later."""
    call = block.instructions[-1]
    code = call.operands[-1] if call.predicate == ops.CALLBR else None
    if isinstance(code, InlineAsm):
        constraints = [constraint for constraint in code.constraints.split(",") if constraint != "!i"]
        call.operands[-1] = InlineAsm(code.text, ",".join(constraints), code.keywords)
    elif call.predicate != ops.INVOKE:  # nothing throws on a GPU
        raise SourceError("this terminator cannot run on a GPU; use br, switch or ret", call.position)
    for target in call.targets[1:]:
        for phi in phis(target):
            remove_entry(phi, block)
    Builder(block.instructions, call.position).br(call.targets[0])
    call.op = ops.CALL
    call.targets = []


def _unify_exits(function: Function) -> bool:
    exits = [block for block in function.blocks if not block.successors()]
    if len(exits) < 2:
        return False
    joined = Block()
    builder = Builder(joined.instructions, exits[-1].instructions[-1].position)
    result = function.value_type.element
    if result is VOID:
        builder.ret()
    else:
        phi = builder.phi(result, [], [])
        for block in exits:
            returned = block.instructions[-1].operands
            add_entry(phi, block, returned[0] if returned else poison(result))
        builder.ret(phi)
    for block in exits:
        make_unconditional(block, joined)
    function.blocks.append(joined)
    return True


def _shape_loops(function: Function) -> None:
    number_blocks(function)
    blocks = function.blocks
    succs = successor_lists(function)
    order = reverse_postorder(succs)
    latches: dict[int, list[Block]] = {}
    seen = [False] * len(blocks)
    for node in order:
        seen[node] = True
        for successor in succs[node]:
            if seen[successor]:
                latches.setdefault(successor, []).append(blocks[node])
    if not latches:
        return
    dominators = Dominators(succs)
    if not all(dominators.dominates(header, latch.index) for header in latches for latch in latches[header]):
        fix_irreducible(function)
        simplify_cfg(function, False)
        _shape_loops(function)
        return
    entering: dict[int, list[Block]] = {header: [] for header in latches}
    for node in order:
        seen[node] = False
        for successor in succs[node]:
            if seen[successor] and successor in entering:
                entering[successor].append(blocks[node])
    loop_of = LoopNest(succs, dominators).loop_of
    function.blocks = []
    new_latches: list[Block] = []
    for node, block in enumerate(blocks):
        if node in latches:
            if len(entering[node]) > 1 or len(entering[node][0].successors()) > 1:
                function.blocks.append(_funnel(entering[node], block))
            if len(latches[node]) > 1 or loop_of[latches[node][0].index] is not loop_of[node]:
                new_latches.append(_funnel(latches[node], block))
        function.blocks.append(block)
    function.blocks.extend(new_latches)


def _funnel(sources: list[Block], target: Block) -> Block:
    """A new block through which the edges from `sources` reach `target`."""
    funnel = Block()
    builder = Builder(funnel.instructions, sources[0].instructions[-1].position)
    for phi in phis(target):
        merged = builder.phi(phi.type, [remove_entry(phi, source) for source in sources], sources.copy())
        value = only_value(merged)
        if value is None:
            value = merged
        else:
            funnel.instructions.pop()
        add_entry(phi, funnel, value)
    builder.br(target)
    for source in sources:
        retarget(source, target, funnel)
    return funnel
