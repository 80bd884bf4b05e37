"""Inline assembly."""

from __future__ import annotations

from wavec.codegen.graph.nodes import Node
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir.values import InlineAsm, Instruction


def inline_assembly(g: Lowering, call: Instruction, assembly: InlineAsm) -> list[Node]:
    raise SourceError("inline assembly is not supported")
