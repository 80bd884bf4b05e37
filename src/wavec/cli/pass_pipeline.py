"""Reads the value of `-passes=`, such as `require<profile-summary>,function(codegenprepare)`."""

from __future__ import annotations

from wavec.errors import Error, nearest
from wavec.passes.registry import FUNCTION_PASSES, MODULE_PASSES, PASS_PARAMETERS

_GROUPS = ["module", "cgscc", "function"]
VERIFY = "verify"

# wavec's passes compute what they need, so asking for an analysis does nothing, and verifying one verifies the IR.
_ANALYSES = (
    "aa assumptions block-freq branch-prob callgraph cycles domtree globals-aa libcall-lowering-info loops memoryssa "
    "postdomtree profile-summary regions runtime-libcall-info scalar-evolution target-ir targetlibinfo uniformity"
).split()


class Step:
    def __init__(self, name: str, parameters: list[str]) -> None:
        self.name = name
        self.parameters = parameters


def parse_pipeline(text: str) -> list[Step]:
    """The passes in order. Groups only limit what may stand in them: each pass runs over the whole module."""
    steps: list[Step] = []
    groups: list[str] = []
    for item, delimiter in _items(text):
        name, bracket, rest = item.partition("<")
        if bracket and not rest.endswith(">"):
            raise Error(f"'{item}' in -passes lacks its closing '>'")
        if delimiter == "(":
            if name not in _GROUPS:
                raise Error(f"unknown pass group '{name}'; {nearest(name, _GROUPS)}")
            groups.append(name)
        elif item:
            steps.extend(_steps(name, [part for part in rest[:-1].split(";") if part], groups))
        if delimiter == ")":
            if not groups:
                raise Error(f"-passes={text} has a ')' too many")
            groups.pop()
    if groups:
        raise Error(f"-passes={text} lacks a ')'")
    return steps


def _items(text: str) -> list[tuple[str, str]]:
    """Each word, with the comma or parenthesis that ends it."""
    items: list[tuple[str, str]] = []
    start = 0
    for place, character in enumerate(text):
        if character in ",()":
            items.append((text[start:place].strip(), character))
            start = place + 1
    return [*items, (text[start:].strip(), "")]


def _steps(name: str, parameters: list[str], groups: list[str]) -> list[Step]:
    if name in ("require", "invalidate", VERIFY):
        _check_parameters(name, parameters, _ANALYSES)
        return [Step(VERIFY, [])] if name == VERIFY else []
    if name not in MODULE_PASSES and name not in FUNCTION_PASSES:
        raise Error(f"unknown pass '{name}'; {nearest(name, [*MODULE_PASSES, *FUNCTION_PASSES, VERIFY])}")
    if name in MODULE_PASSES and "function" in groups:
        raise Error(f"'{name}' works on the whole module; take it out of function(...)")
    _check_parameters(name, parameters, PASS_PARAMETERS.get(name, []))
    return [Step(name, parameters)]


def _check_parameters(name: str, parameters: list[str], known: list[str]) -> None:
    for parameter in parameters:
        if parameter not in known:
            hint = nearest(parameter, known) if known else "it takes none"
            raise Error(f"unknown parameter '{parameter}' of '{name}'; {hint}")
