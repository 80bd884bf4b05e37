"""Machine code as text at any stage, for -print-after-all and for tests."""

from __future__ import annotations

import sys

from wavec.codegen import machine as m
from wavec.codegen.machine import Inst, MachineFunction, Reg
from wavec.isa import instruction as i
from wavec.isa.operands import DST, DST2, operand_code


def _code_text(code: int) -> str:
    if code >= i.VGPR0:
        return f"v{code - i.VGPR0}" if code < i.AGPR0 else f"a{code - i.AGPR0}"
    names = {i.VCC: "vcc", i.VCC_HI: "vcc_hi", i.M0: "m0", i.NULL: "null", i.EXEC: "exec", i.LITERAL: "literal"}
    if i.INLINE_ZERO <= code <= i.INLINE_ZERO + 64:
        return str(code - i.INLINE_ZERO)
    return f"s{code}" if code < i.VCC else names.get(code, f"code{code}")


def _reg_text(reg: Reg) -> str:
    if reg.bank < m.FIXED:
        return f"%{'svw'[reg.bank]}{reg.id}"
    return _code_text(reg.code) if reg.bank == m.FIXED else hex(reg.code) if reg.bank == m.LITERAL_BANK else "undef"


def _inst_text(inst: Inst) -> str:
    text = f"{inst.op.name} {', '.join(map(_reg_text, inst.uses))}"
    if inst.defs:
        text = f"{', '.join(map(_reg_text, inst.defs))} = {text}"
    codes = [operand_code(inst, slot) for slot in (DST, DST2, 0, 1, 2, 3)]
    notes = [_code_text(code) for code in codes if code != i.NONE]
    if inst.offset:
        notes.append(f"offset:{inst.offset}")
    if inst.spill is not None:
        notes.append(f"spill{inst.spill.id}")
    return f"  {text:<60} {' '.join(notes)}".rstrip()


def function_dump(function: MachineFunction) -> str:
    lines: list[str] = []
    for block in function.blocks:
        lines.append(f"block{block.index}: -> {' '.join(str(succ.index) for succ in block.succs)}")
        for phi in block.phis:
            sources = [f"{_reg_text(source)} from {block.preds[at].index}" for at, source in enumerate(phi.sources)]
            lines.append(f"  {_reg_text(phi.reg)} = phi {', '.join(sources)}")
        lines.extend(map(_inst_text, block.insts))
    return "\n".join(lines)


def print_after(name: str, function: MachineFunction) -> None:
    """An `Options.observer`."""
    print(f"# {function.context.function.name} after {name}\n{function_dump(function)}", file=sys.stderr)
