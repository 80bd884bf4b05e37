"""s_waitcnt_depctr (s_wait_alu on gfx12), which holds a wave until some kind of ALU result or read is complete."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish.roles import CONTROL, make
from wavec.codegen.machine import Inst
from wavec.isa.table import InstructionSet

# Fields of its immediate. Clearing one waits for all of that kind.
SALU_SGPR: Final = 0x0001
VALU_VCC: Final = 0x0002
MEMORY_SOURCES: Final = 0x001C
VALU_SGPR: Final = 0x0E00
VALU_VGPR: Final = 0xF000

_FIELDS: Final = SALU_SGPR | VALU_VCC | MEMORY_SOURCES | VALU_SGPR | VALU_VGPR | 0x100
_HOLD: Final = 0x80  # a field from gfx10.3 on
_NAME: Final = "s_waitcnt_depctr"


def waits_for(inst: Inst) -> i64:
    """The fields that an instruction waits on in full."""
    fields: i64 = 0
    if inst.role & CONTROL and inst.op.name == _NAME:
        for field in (SALU_SGPR, VALU_VCC, MEMORY_SOURCES, VALU_SGPR, VALU_VGPR):
            if not inst.offset & field:
                fields |= field
    return fields


def add_dependency_wait(isa: InstructionSet, out: list[Inst], fields: i64) -> None:
    """Appends a wait, or widens the one that `out` ends in."""
    nothing = _FIELDS | _HOLD if isa.target.has("gfx10-3-insts") else _FIELDS
    immediate = out.pop().offset if out and waits_for(out[-1]) else nothing
    out.append(make(isa, _NAME, immediate & ~fields))
