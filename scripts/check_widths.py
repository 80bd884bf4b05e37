"""Finds two traps of mypyc's native integers, which the type checker accepts.

With an `i32` operand the compiled build works in 32 bits: a shift or product wraps, and a wide mask does not fit.
A conditional expression with a native and a plain integer makes an object, which is many times slower.
"""

from __future__ import annotations

import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from mypy import build, nodes
from mypy.main import process_options
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, Type, UnionType, get_proper_type

PACKAGES = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["wavec"]["compiled"]
COMPILED = tuple(f"wavec.{name}." for name in PACKAGES)
NATIVE = {"i32", "i64", "u8"}


def _names(type: Type | None) -> set[str]:
    found = get_proper_type(type)
    if isinstance(found, UnionType):
        return {name for item in found.items for name in _names(item)}
    return {found.type.name} if isinstance(found, Instance) else set()


def _is_constant(node: nodes.Expression) -> bool:
    if isinstance(node, nodes.UnaryExpr):
        return _is_constant(node.expr)
    if isinstance(node, nodes.OpExpr):
        return _is_constant(node.left) and _is_constant(node.right)
    is_final = isinstance(node, nodes.RefExpr) and isinstance(node.node, nodes.Var) and node.node.is_final
    return is_final or isinstance(node, nodes.IntExpr)


def _problem(node: nodes.Expression, types: dict[nodes.Expression, Type]) -> str:
    if isinstance(node, nodes.OpExpr):
        operands = _names(types.get(node.left)) | _names(types.get(node.right))
        grows = node.op in ("<<", "*") and "list" not in operands
        narrows = "int" in operands and node.op in ("&", "|", "^", ">>") and not _is_constant(node.right)
        if "i32" in operands and (grows or (narrows and not _is_constant(node.left))):
            return f"`{node.op}` in 32 bits; widen its i32 operand with int()"
    own = _names(types.get(node))
    if isinstance(node, nodes.ConditionalExpr) and len(own) > 1 and own & NATIVE:
        return f"this mixes {' and '.join(sorted(own))}; convert one side"
    return ""


def find_traps() -> Iterator[str]:
    sources, options = process_options([])
    options.incremental = False
    options.export_types = options.preserve_asts = True
    result = build.build(sources, options)
    for source in sources:
        if not source.module.startswith(COMPILED):
            continue
        for node in get_subexpressions(result.files[source.module]):
            if problem := _problem(node, result.types):
                yield f"{source.path}:{node.line}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(find_traps()) or 0)
