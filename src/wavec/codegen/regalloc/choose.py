"""Which registers a new value should get, so that no copy is needed later."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.machine import Reg, Web
from wavec.codegen.regalloc.file import RegisterFile
from wavec.isa.instruction import NONE, VCC

_PROMISE: Final = 48  # instructions for which the rest of a web's registers are kept free
_BRIEF_MASK: Final = 16  # a mask that dies this soon goes to VCC, which the short encodings need


def destination(reg: Reg) -> int:
    """The register that a phi or an instruction will want the value in, or NONE."""
    for _ in range(4):
        phi = reg.phi
        if reg.wanted != NONE or phi is None:
            break
        if phi.code != NONE:
            return phi.code
        reg = phi.reg
    return reg.wanted


def _suits(file: RegisterFile, first: Reg, code: int, size: int, align: int) -> bool:
    if code < 0 or code % align or not file.is_free(code, size):
        return False
    return not first.crosses_call or (is_callee_saved(code) and is_callee_saved(code + size - 1))


def preferred(file: RegisterFile, first: Reg, size: int, align: int, hint: int) -> int:
    """Free registers for the `size` results that start with `first`, by affinity or else a gap; or NONE."""
    web = first.web
    if first.phi is not None or first.wanted != NONE:
        code = destination(first)
        if _suits(file, first, code, size, align):
            return code
    if first.is_mask and first.last - file.position < _BRIEF_MASK and _suits(file, first, VCC, size, align):
        return VCC
    if web is not None:
        code = web.base + first.offset
        if web.base >= 0 and _suits(file, first, code, size, align):
            return code
        if web.size > size:
            base = _place_web(file, web, first, size, hint)
            code = base + first.offset
            if base != NONE and code % align == 0 and file.is_free(code, size):  # an operand may reach past the web
                return code
    if _suits(file, first, hint, size, align):
        return hint
    code = file.find(size, align, True) if first.crosses_call else NONE
    return code if code != NONE else file.find(size, align, False)


def _place_web(file: RegisterFile, web: Web, first: Reg, size: int, hint: int) -> int:
    for member in web.members:
        base = destination(member) - member.offset
        if base >= 0 and base % web.align == 0 and _suits(file, first, base + first.offset, size, 1):
            return base
    base = hint - first.offset
    if hint != NONE and _suits(file, first, base, web.size, web.align):
        return base
    return file.find(web.size, web.align, first.crosses_call)


def settle(file: RegisterFile, reg: Reg, code: int) -> None:
    """Give the value its register, and keep the neighbouring ones for the rest of its web."""
    file.take(reg, code)
    web = reg.web
    base = code - reg.offset
    if web is not None and base != web.base and base >= 0 and base % web.align == 0:
        web.base = base
        until = file.position + _PROMISE
        for member in web.members:
            at = base + member.offset
            if member.code == NONE and at < file.end and file.promised[at] < until and member.bank != m.FIXED:
                file.promised[at] = until
    if file.promised[code] <= file.position + _PROMISE:
        file.promised[code] = -1


def avoid(file: RegisterFile, code: int) -> None:
    """For a while, take other free registers first."""
    file.promised[code] = max(file.promised[code], file.position + _PROMISE)
