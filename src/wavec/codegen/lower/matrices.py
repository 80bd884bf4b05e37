"""Matrix multiplies, dot products and 8-bit float conversions."""

from __future__ import annotations

from wavec.codegen.graph.nodes import Node
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir.values import Instruction


def is_matrix_intrinsic(name: str) -> bool:
    return name.startswith(("mfma.", "wmma."))


def matrix_intrinsic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    raise SourceError(f"the intrinsic llvm.amdgcn.{name} is not supported")
