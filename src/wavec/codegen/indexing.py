"""Reads and writes of one register of a tuple, picked by a scalar at run time.

Until registers are assigned each is one pseudo-instruction, so that no copy lands where the index applies.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa import instruction as i
from wavec.isa.instruction import Opcode

MOST_INDEXED: Final = 32  # dwords
_INDEXES_SOURCE: Final = 1  # the modes of s_set_gpr_idx_on
_INDEXES_RESULT: Final = 8
_OPCODES: Final[dict[int, Opcode]] = {}


class IndexedMove(Inst):
    """Its source, or else its result, is any of `count` registers from the one that it names."""

    def __init__(self, op: Opcode, count: int, is_write: bool) -> None:
        super().__init__(op)
        self.count = count
        self.is_write = is_write


def indexed_opcode(count: int, is_write: bool) -> Opcode:
    """Its operands are the tuple, the index and, for a write, the new word. A write gives the whole tuple."""
    key = 2 * count + is_write
    op = _OPCODES.get(key)
    if op is None:
        op = Opcode("p_indexed_write" if is_write else "p_indexed_read", i.PSEUDO)
        op.dst_size = count if is_write else 1
        op.src_sizes = [count, 1, 1][: 2 + is_write]
        op.src_types = [i.B32] * len(op.src_sizes)
        op.src_kinds = [i.TAKES_VGPR, i.TAKES_SGPR, i.TAKES_VGPR][: 2 + is_write]
        _OPCODES[key] = op
    return op


def is_indexed(op: Opcode) -> bool:
    return op.format == i.PSEUDO and op.name.startswith("p_indexed")


def expand_indexed(function: MachineFunction, pseudo: Inst, out: list[Inst]) -> None:
    target = function.context.target
    is_write = pseudo.op.dst_size > 1
    is_relative = target.has("movrel")
    name = "v_mov_b32" if not is_relative else "v_movreld_b32" if is_write else "v_movrels_b32"
    move = IndexedMove(function.context.isa.get(name), pseudo.op.src_sizes[0], is_write)
    move.dst, move.src0 = pseudo.dst, pseudo.src2 if is_write else pseudo.src0
    if is_relative:
        made = [function.make("s_mov_b32", i.M0, pseudo.src1), move]
    else:
        made = [function.make("s_set_gpr_idx_on", i.NONE, pseudo.src1), move]
        made[0].offset = _INDEXES_RESULT if is_write else _INDEXES_SOURCE
        made.append(function.make("s_set_gpr_idx_off", i.NONE))
    if target.generation < 9:  # M0 bounds LDS addresses
        made.append(function.with_constant(function.make("s_mov_b32", i.M0), 0, 0xFFFFFFFF))
    for inst in made:
        inst.position = pseudo.position
    out.extend(made)
