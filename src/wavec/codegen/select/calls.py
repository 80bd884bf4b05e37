"""Symbols, calls, returns and the stack."""

from __future__ import annotations

from wavec.codegen import convention
from wavec.codegen import machine as m
from wavec.codegen.graph.memory_paths import uses_scratch_instructions
from wavec.codegen.graph.nodes import Named, Node
from wavec.codegen.machine import NO_REGS, Access, Reg, fixed, literal
from wavec.codegen.select.native import restore_lds_limit
from wavec.codegen.select.selector import Selector


def select_symbol(s: Selector, node: Named) -> None:
    result = s.results(node)
    address = result if node.defined else [s.temporary(m.SGPR), s.temporary(m.SGPR)]
    inst = s.emit_opcode(m.SYMBOL_ADDRESS, address, NO_REGS)
    inst.symbol = node.name
    inst.relocation = m.REL32_LO if node.defined else m.GOTPCREL32_LO
    if not node.defined:
        load = s.emit("s_load_dwordx2", result, address.copy())
        load.sizes = [2, 0, 0, 0]
        load.access = Access(m.GLOBAL_MEMORY)
        load.access.invariant = True


def select_call(s: Selector, node: Named) -> None:
    uses = s.regs(node.args)
    count = len(node.places) - len(uses)
    link = [s.temporary(m.SGPR), s.temporary(m.SGPR)]
    inst = s.emit("s_swappc_b64", link + s.results(node)[:count], uses)
    inst.sizes = [2] + [1] * (len(uses) - 2)
    places = node.places
    inst.places = places[: len(uses)] + [convention.RETURN_ADDRESS, convention.RETURN_ADDRESS + 1] + places[len(uses) :]
    inst.pinned = inst.is_call = True
    restore_lds_limit(s)


def select_return(s: Selector, node: Named) -> None:
    inst = s.emit("s_setpc_b64", NO_REGS, s.regs(node.args))
    inst.sizes = [2] + [1] * (len(node.args) - 2)
    # Callee-saved registers are restored just before it, so the address must not be in one.
    inst.places = [convention.RETURN_ADDRESS, convention.RETURN_ADDRESS + 1] + node.places[2:]
    inst.pinned = True


def _lane_address(s: Selector, result: Reg, pointer: int, offset: int) -> None:
    base = fixed(pointer)
    if not uses_scratch_instructions(s.target):
        shifted = s.temporary(m.SGPR) if offset else result
        s.emit("s_lshr_b32", [shifted], [base, literal(s.target.wave.bit_length() - 1)])
        base = shifted
    if offset:
        s.emit("s_add_i32", [result], [base, literal(offset)])
    elif base is not result:
        s.emit("s_mov_b32", [result], [base])


def select_frame_address(s: Selector, node: Node) -> None:
    _lane_address(s, s.reg(node), s.frame_base, node.value)


def select_stack_allocation(s: Selector, node: Node) -> None:
    _lane_address(s, s.reg(node), convention.STACK_POINTER, 0)
    size = s.reg(node.args[0])
    if not uses_scratch_instructions(s.target):
        scaled = s.temporary(m.SGPR)
        s.emit("s_mul_i32", [scaled], [size, literal(s.target.wave)])
        size = scaled
    pointer = fixed(convention.STACK_POINTER)
    s.emit("s_add_i32", [pointer], [pointer, size])
    for inst in s.insts[s.first_own :]:
        inst.pinned = True
