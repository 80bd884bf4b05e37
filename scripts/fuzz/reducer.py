"""Shrinks a failing kernel while it stays well defined and fails in the same way.

Each kind of edit is tried on all its places at once, then on halves, quarters and so on, as in delta debugging.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import wavec
from fuzz.trials import Trial
from wavec.ir import cfg, ops, types
from wavec.ir.printer import print_module
from wavec.ir.reader import read_module
from wavec.ir.values import Block, Constant, Function, Instruction, Module, Value

Edit = Callable[[], object]
_EFFECTS = (ops.STORE, ops.FENCE, ops.CMPXCHG, ops.ATOMICRMW)


def _instructions(module: Module) -> Iterator[tuple[Block, Instruction]]:
    return ((block, inst) for function in module.functions for block in function.blocks for inst in block.instructions)


def _has_effect(inst: Instruction) -> bool:
    return inst.op in _EFFECTS or inst.type is types.VOID or (inst.op == ops.CALL and not inst.intrinsic())


def _replace(inst: Instruction, value: Value) -> None:
    inst.replacement = value


def _zero(type: types.Type) -> Constant:
    return Constant({types.INTEGER: ops.CONST_INT, types.FLOAT: ops.CONST_FLOAT}.get(type.kind, ops.CONST_ZERO), type)


def _drop_effects(module: Module) -> list[Edit]:
    return [
        partial(_replace, i, _zero(i.type))
        for b, i in _instructions(module)
        if _has_effect(i) and i is not b.instructions[-1]
    ]


def _fold_branches(way: int, module: Module) -> list[Edit]:
    def fold(inst: Instruction) -> None:
        inst.op, inst.operands, inst.targets = ops.BR, [], [inst.targets[way]]

    return [
        partial(fold, inst) for _, inst in _instructions(module) if inst.op in (ops.BR, ops.SWITCH) and inst.operands
    ]


def _bypass(way: int, module: Module) -> list[Edit]:
    """Replaces a value by one of its operands."""
    edits: list[Edit] = []
    for _, inst in _instructions(module):
        alike = [value for value in inst.operands if value.type is inst.type]
        if alike and inst.op != ops.PHI:
            edits.append(partial(_replace, inst, alike[way]))
    return edits


def _zero_values(module: Module) -> list[Edit]:
    return [
        partial(_replace, i, _zero(i.type))
        for _, i in _instructions(module)
        if i.type.sized and i.type.kind != types.POINTER
    ]


def _join_blocks(function: Function) -> None:
    entered = Counter(target for block in function.blocks for target in block.successors())
    for block in function.blocks:
        while block.instructions and len(block.successors()) == 1 and entered[following := block.successors()[0]] == 1:
            block.instructions[-1:], following.instructions = following.instructions, []
            for phi in (inst for target in block.successors() for inst in target.instructions if inst.op == ops.PHI):
                phi.targets = [block if source is following else source for source in phi.targets]
    function.blocks = [block for block in function.blocks if block.instructions]


def _tidy(function: Function) -> None:
    """Removes unreachable blocks, the entries of phis for edges that are gone, and unused values."""
    function.number()
    reachable = set(cfg.reverse_postorder(cfg.successor_lists(function)))
    function.blocks = [block for block in function.blocks if block.index in reachable]
    for block in function.blocks:
        sources = [other for other in function.blocks for target in other.successors() if target is block]
        for phi in block.instructions:
            if phi.op == ops.PHI:
                phi.operands, phi.targets = [phi.operands[phi.targets.index(source)] for source in sources], sources
                if len(sources) == 1 and phi.replacement is None:
                    phi.replacement = phi.operands[0]
    function.apply_replacements()
    _join_blocks(function)
    needed: list[Value] = [inst for block in function.blocks for inst in block.instructions if _has_effect(inst)]
    seen = set(needed)
    for value in needed:
        fresh = set(value.operands) - seen if isinstance(value, Instruction) else set()
        seen |= fresh
        needed += fresh
    for block in function.blocks:
        block.instructions = [inst for inst in block.instructions if inst in seen]


def _edited(trial: Trial, find: Callable[[Module], list[Edit]], start: int, count: int) -> Trial | None:
    module = read_module(trial.text.encode())
    for edit in find(module)[start : start + count]:
        edit()
    for function in module.functions:
        _tidy(function)
    used = {operand for _, inst in _instructions(module) for operand in inst.operands}
    module.functions = [function for function in module.functions if function.is_kernel() or function in used]
    try:
        return Trial(print_module(module), trial.setting)
    except wavec.Error:
        return None


def reduce(trial: Trial, seconds: float) -> Trial:
    """The smallest failing kernel that is found in so much processor time."""
    deadline, failure, size = time.process_time() + seconds, trial.judge(), 0
    finders: list[Callable[[Module], list[Edit]]] = [
        _drop_effects,
        *(partial(_fold_branches, way) for way in (-1, 0)),
        _zero_values,
        *(partial(_bypass, way) for way in (0, -1)),
    ]
    while size != len(trial.text):
        size = len(trial.text)
        for find in finders:
            count = len(find(trial.module))
            while count:
                count = count // 2 if count > 3 else 1
                for start in reversed(range(0, len(find(trial.module)), count)):
                    if time.process_time() > deadline:
                        return trial
                    smaller = _edited(trial, find, start, count)
                    if (
                        smaller
                        and (verdict := smaller.judge()).kind == failure.kind
                        and verdict.origin == failure.origin
                    ):
                        trial = smaller
                count = 0 if count == 1 else count
    return trial
