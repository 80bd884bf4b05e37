"""Inline assembly, as far as its meaning is plain: no text at all, or one simple instruction on the operands."""

from __future__ import annotations

import re
from functools import partial

from wavec.interpreter import floating
from wavec.interpreter.instructions import float_rule
from wavec.interpreter.lanes import Lanes, Unsupported
from wavec.interpreter.state import Rule, State
from wavec.ir import ops
from wavec.ir.types import F32
from wavec.ir.values import InlineAsm, Instruction

_FLOAT_RULES = {
    "v_add_f32": floating.INSTRUCTIONS[ops.FADD],
    "v_sub_f32": floating.INSTRUCTIONS[ops.FSUB],
    "v_mul_f32": floating.INSTRUCTIONS[ops.FMUL],
    "v_fma_f32": floating.INTRINSICS["fma"],
    "v_min_f32": floating.INTRINSICS["minnum"],
    "v_max_f32": floating.INTRINSICS["maxnum"],
    "v_med3_f32": floating.INTRINSICS["amdgcn.fmed3"],
}
_UNKNOWN = "the interpreter cannot tell what this inline assembly does"


def _on_floats(rule: floating.Rule, state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    if any(value.type is not F32 for value in (inst, *inst.operands[:-1])):
        raise Unsupported(_UNKNOWN)
    return float_rule(rule, state, inst, *operands)


def find_rule(assembly: InlineAsm) -> Rule:
    words = re.split(r"[\s,]+", assembly.text.strip())
    constraints = [part for part in assembly.constraints.split(",") if part and not part.startswith("~")]
    outputs = sum(part.startswith("=") for part in constraints)
    if words == [""] and (not outputs or (outputs == 1 and constraints[1:] == ["0"])):
        return lambda state, inst, *operands: operands[0] if outputs else None
    if words[0] in _FLOAT_RULES and outputs == 1 and words[1:] == [f"${n}" for n in range(len(constraints))]:
        return partial(_on_floats, _FLOAT_RULES[words[0]])
    raise Unsupported(_UNKNOWN)
