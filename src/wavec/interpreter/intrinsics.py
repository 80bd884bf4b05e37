"""The intrinsics that every target has, and the table of all intrinsics."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from wavec.interpreter import amdgcn, buffers, cross_lane, floating, integers, matrices
from wavec.interpreter.instructions import float_rule
from wavec.interpreter.lanes import ARBITRARY, Lanes, Undefined, Unsupported, derived, filled, wrap
from wavec.interpreter.state import Rule, State
from wavec.ir import ops
from wavec.ir.values import Function, Instruction

_NO_EFFECT = (
    "donothing sideeffect fake.use prefetch lifetime.start lifetime.end invariant.start invariant.end "
    "experimental.noalias.scope.decl experimental.convergence.entry experimental.convergence.anchor "
    "experimental.convergence.loop dbg.value dbg.declare dbg.label var.annotation pseudoprobe amdgcn.wave.barrier "
    "amdgcn.sched.barrier amdgcn.sched.group.barrier amdgcn.iglp.opt amdgcn.s.setprio amdgcn.s.sleep amdgcn.s.nop "
    "amdgcn.s.waitcnt amdgcn.asyncmark amdgcn.wait.asyncmark amdgcn.s.wait.loadcnt amdgcn.s.wait.storecnt "
    "amdgcn.s.wait.dscnt amdgcn.s.wait.kmcnt"
).split()
_IDENTITY = "expect expect.with.probability launder.invariant.group strip.invariant.group arithmetic.fence".split()


def _on_integers(rule: Callable[..., Lanes], state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    return rule(inst.operands[0].type.element.bits, *operands)


def _three_way(less: int, state: State, inst: Instruction, a: Lanes, b: Lanes) -> Lanes:
    width = inst.operands[0].type.element.bits
    below, above = (integers.compare(less, 0, x, y, width).bits.view(np.int8) for x, y in ((a, b), (b, a)))
    return derived(wrap(above - below, inst.type.element.bits), a, b)


def _reduce_integers(how: int | str, state: State, inst: Instruction, vector: Lanes) -> Lanes:
    def combine(a: Lanes, b: Lanes) -> Lanes:
        if isinstance(how, str):
            return integers.INTRINSICS[how](inst.type.bits, a, b)
        return integers.binary(how, 0, a, b, inst.type.bits, state.active)

    return reduce(combine, [vector[:, at : at + 1] for at in range(vector.bits.shape[1])])


def _reduce_floats(rule: floating.Rule, state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    step = Instruction(ops.CALL, inst.type, [inst, inst])
    step.flags = inst.flags
    elements = [operand[:, at : at + 1] for operand in operands for at in range(operand.bits.shape[1])]
    return reduce(partial(float_rule, rule, state, step), elements)


def _fill_or_copy(
    copies: bool, state: State, inst: Instruction, target: Lanes, source: Lanes, size: Lanes, _: Lanes
) -> None:
    sizes = state.certain(inst, size, "the length")
    for count in np.unique(sizes[state.active]).tolist():
        lanes = state.active & (sizes == count)
        if count:
            written = state.locate(inst, target, inst.operands[0].type.addrspace, count, lanes)
            if copies:
                written.write(state.locate(inst, source, inst.operands[1].type.addrspace, count, lanes).read())
            else:
                written.write(source[:, np.zeros(count, int)])


def _assume(state: State, inst: Instruction, condition: Lanes, *bundles: Lanes) -> None:
    if not state.certain(inst, condition, "the assumption")[state.active].all():
        raise Undefined("the assumption does not hold")


def _trap(state: State, inst: Instruction, *operands: Lanes) -> None:
    raise Undefined("the kernel traps")


def _restore_stack(state: State, inst: Instruction, top: Lanes) -> None:
    state.stack_top[state.active] = top.bits[state.active, 0]


def _mask_pointer(state: State, inst: Instruction, pointer: Lanes, mask: Lanes) -> Lanes:
    return derived(pointer.bits & mask.bits, pointer, mask)


_BITWISE = {"add": ops.ADD, "mul": ops.MUL, "and": ops.AND, "or": ops.OR, "xor": ops.XOR}
_FLOAT_STEPS = {
    "fadd": floating.INSTRUCTIONS[ops.FADD],
    "fmul": floating.INSTRUCTIONS[ops.FMUL],
    **{f"f{name}": floating.INTRINSICS[f"{name}num"] for name in ("min", "max")},
    **{f"f{name}": floating.INTRINSICS[name] for name in ("minimum", "maximum")},
}
_RULES: dict[str, Rule] = {
    **dict.fromkeys(_NO_EFFECT, lambda state, inst, *operands: Lanes()),
    **dict.fromkeys(_IDENTITY, lambda state, inst, value, *others: value),
    **{name: partial(_on_integers, rule) for name, rule in integers.INTRINSICS.items()},
    **{name: partial(float_rule, rule) for name, rule in floating.INTRINSICS.items()},
    **{f"vector.reduce.{name}": partial(_reduce_integers, op) for name, op in _BITWISE.items()},
    **{f"vector.reduce.{name}": partial(_reduce_integers, name) for name in ("smin", "smax", "umin", "umax")},
    **{f"vector.reduce.{name}": partial(_reduce_floats, rule) for name, rule in _FLOAT_STEPS.items()},
    **dict.fromkeys(("memcpy", "memcpy.inline", "memmove"), partial(_fill_or_copy, True)),
    **dict.fromkeys(("memset", "memset.inline"), partial(_fill_or_copy, False)),
    **dict.fromkeys(("trap", "ubsantrap"), _trap),
    **dict.fromkeys(
        ("readcyclecounter", "readsteadycounter", "amdgcn.s.memtime", "amdgcn.s.memrealtime", "is.constant"),
        lambda state, inst, *operands: filled(inst.type, state.size, doubt=ARBITRARY),
    ),
    "ucmp": partial(_three_way, ops.ULT),
    "scmp": partial(_three_way, ops.SLT),
    "assume": _assume,
    "ptrmask": _mask_pointer,
    "stacksave": lambda state, inst: Lanes(wrap(state.stack_top[:, None], 32)),
    "stackrestore": _restore_stack,
    **{
        f"amdgcn.{name}": rule
        for table in (amdgcn.RULES, buffers.RULES, cross_lane.RULES)
        for name, rule in table.items()
    },
}


def find_rule(callee: Function) -> Rule:
    """The whole symbol comes first, since some end in a type that is not overloaded."""
    name = callee.intrinsic
    rule = _RULES.get(callee.name.removeprefix("llvm.")) or _RULES.get(name) or matrices.find_rule(name)
    if rule is None:
        raise Unsupported(f"the interpreter has no rule for {callee.name}")
    return rule
