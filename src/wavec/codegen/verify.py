"""The machine verifier: what must hold of a function after each pass."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction, Reg
from wavec.errors import InternalError
from wavec.ir.cfg import Dominators
from wavec.isa import instruction as i
from wavec.isa.operands import SLOTS, operand_code, operand_size

_SSA_PASSES = ("select", "legalize", "liveness", "schedule")
_ASSIGNING_PASSES = ("assign-vgprs", "exec-masks", "linear-liveness", "assign-whole-wave", "assign-sgprs", "frame")


class _Broken(Exception):
    pass


def verify_function(function: MachineFunction, after: str) -> None:
    try:
        _check_graph(function)
        if after in _SSA_PASSES:
            _check_ssa(function)
        for block in function.blocks:
            if after in _SSA_PASSES or after in _ASSIGNING_PASSES:
                _check_scc(block)
            for inst in block.insts:
                if after in _SSA_PASSES[1:]:
                    _check_banks(inst)
                elif after not in _SSA_PASSES and after not in _ASSIGNING_PASSES:
                    _check_physical(function, block, inst)
    except _Broken as broken:
        raise InternalError(f"@{function.context.function.name} after {after}: {broken}") from None


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise _Broken(what)


def _check_graph(function: MachineFunction) -> None:
    for index, block in enumerate(function.blocks):
        _require(block.index == index, f"block {index} has a wrong number")
        for succ in block.succs:
            _require(function.blocks[succ.index] is succ, f"block {index} leads out of the function")
            _require(block in succ.preds, f"block {succ.index} does not know its predecessor {index}")
        for pred in block.preds:
            _require(block in pred.succs, f"block {pred.index} does not know its successor {index}")
        for phi in block.phis:
            _require(len(phi.sources) == len(block.preds), f"phi %{phi.reg.id} lacks a source for each edge")


def _check_ssa(function: MachineFunction) -> None:
    dominators = Dominators([[succ.index for succ in block.succs] for block in function.blocks])
    homes: dict[Reg, int] = {}

    def define(reg: Reg, block: MachineBlock) -> None:
        _require(reg.bank >= m.FIXED or reg not in homes, f"%{reg.id} is defined twice")
        homes[reg] = block.index

    def use(reg: Reg, block: MachineBlock) -> None:
        is_known = reg.bank >= m.FIXED or (reg in homes and dominators.dominates(homes[reg], block.index))
        _require(is_known, f"block {block.index} uses %{reg.id} where it may not be defined")

    for block in function.blocks:
        for phi in block.phis:
            define(phi.reg, block)
        for inst in block.insts:
            _require(sum(inst.sizes) == len(inst.uses), f"{inst.op.name} has {len(inst.uses)} dwords of operands")
            for reg in inst.uses:
                use(reg, block)
            for reg in inst.defs:
                define(reg, block)
        for succ in block.succs:
            for phi in succ.phis:
                use(phi.sources[succ.preds.index(block)], block)


def _check_scc(block: MachineBlock) -> None:
    is_set = False
    for inst in block.insts:
        _require(is_set or not inst.op.flags & i.READS_SCC, f"{inst.op.name} reads an SCC that its block did not set")
        is_set = (is_set and not inst.is_call and not inst.guarded) or inst.op.flags & i.WRITES_SCC != 0


def _check_banks(inst: Inst) -> None:
    start = 0
    for kinds, size in zip(inst.op.src_kinds, inst.sizes):
        banks = {reg.bank for reg in inst.uses[start : start + size] if reg.bank < m.FIXED}
        start += size
        _require(len(banks) <= 1, f"an operand of {inst.op.name} lies in two register files")
        for bank in banks:
            needed = i.TAKES_SGPR if bank == m.SGPR else i.TAKES_VGPR
            _require(kinds & needed != 0, f"an operand of {inst.op.name} is in a file that it cannot read")


def _check_physical(function: MachineFunction, block: MachineBlock, inst: Inst) -> None:
    if inst.target is not None:
        _require(inst.target in block.succs, f"{inst.op.name} goes to no successor")
    for slot in range(SLOTS if inst.op.format != i.PSEUDO else 0):
        code = operand_code(inst, slot)
        if i.VGPR0 <= code < i.FLAT_SCRATCH:
            limit = i.VGPR0 + function.vgprs if code < i.AGPR0 else i.AGPR0 + function.agprs
            if code + operand_size(inst, slot) > limit:
                raise _Broken(f"{inst.op.name} uses {'a VGPR' if code < i.AGPR0 else 'an AGPR'} that is not counted")
