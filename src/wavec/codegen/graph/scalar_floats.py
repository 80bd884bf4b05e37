"""Moves float arithmetic on uniform values to the scalar unit, on the processors that have it there.

That frees a VGPR for each scale factor. In a loop it would cost a wait in every round, so loops are left alone.
It comes after the rules that fuse and pair, since those know only the vector opcodes.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph, any_vector
from wavec.codegen.graph.nodes import SIGN, Node

_IN_BOTH_UNITS: Final = frozenset(
    [f"v_{stem}_f32" for stem in "add mul ceil floor trunc rndne cvt_i32 cvt_u32".split()]
    + ["v_cvt_f32_i32", "v_cvt_f32_u32"]
)


def use_scalar_floats(g: Graph) -> None:
    for block in g.blocks:
        for node in block.nodes if block.preheader is None else n.NO_NODES:
            if node.op == n.NATIVE and node.flags & ~n.CONTRACT == 0 and not any_vector(node.args):
                if node.opcode.name in _IN_BOTH_UNITS and not any(_is_modifier(arg) for arg in node.args):
                    node.opcode = g.isa.get("s" + node.opcode.name[1:])
                    node.vector = False


def _is_modifier(arg: Node) -> bool:
    """A change of sign, which only a vector instruction gets for free."""
    return arg.uses == 1 and (n.is_negation(arg, SIGN) or (arg.op == n.AND and arg.args[1].is_const(SIGN - 1)))
