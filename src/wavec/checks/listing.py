"""Finds the functions in assembly text, as compilers write it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from wavec.checks.program import Function
from wavec.checks.resources import USER_SGPRS
from wavec.checks.steps import Facts, Step
from wavec.errors import Error, SourceError
from wavec.isa import syntax
from wavec.isa.assembler import MAX_LINE, parse_instruction
from wavec.isa.instruction import BRANCH
from wavec.isa.table import instruction_set
from wavec.objfile.descriptor import Descriptor
from wavec.target import budget
from wavec.target.machine import Target
from wavec.target.processors import find_target

_NAME = r'"(?:[^"\\\n]|\\.)*"|[\w.$]+'
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|(?s:/\*.*?(?:\*/|\Z))|(?:;|//).*|(?m:^[ \t]*#.*)')
_LABEL = re.compile(rf"\s*({_NAME}):")
_BRANCH = re.compile(rf'(s_(?:c?branch|call|subvector)\w*\s+(?:[^,"]*,\s*)?)(\d+[bf]|(?![-\d])(?:{_NAME}))')
_SYMBOLIC = re.compile(rf'(\w+\s[^"@(]*,\s*)(?:\((\.L[\w.$]+)-\.L.*|({_NAME})@.*)')
_NEEDS_ASSEMBLER = (".macro", ".rept", ".irp", ".irpc", ".include", ".incbin")
_DATA = (".byte", ".short", ".long", ".int", ".quad")

# The directives that the rules look at, with their fields of the descriptor and their defaults.
_FIELDS = {
    "group_segment_fixed_size": ("lds_size", 0),
    "private_segment_fixed_size": ("scratch_size", 0),
    "kernarg_size": ("kernarg_size", 0),
    "next_free_vgpr": ("vgprs", None),
    "next_free_sgpr": ("sgprs", None),
    "accum_offset": ("accum_offset", None),
    "user_sgpr_count": ("user_sgprs", None),
    "user_sgpr_kernarg_preload_length": ("preload_length", 0),
    "user_sgpr_kernarg_segment_ptr": ("kernarg_ptr", 0),
    "uses_dynamic_stack": ("dynamic_stack", 0),
    "reserve_vcc": ("reserve_vcc", 1),
    "reserve_flat_scratch": ("reserve_flat_scratch", 1),
    "enable_private_segment": ("private_segment", 0),
    "system_sgpr_workgroup_id_x": ("workgroup_id_x", 1),
    **{f"system_sgpr_workgroup_{name}": (f"workgroup_{name}", 0) for name in ("id_y", "id_z", "info")},
    **{f"user_sgpr_{name}": (name, 0) for name in USER_SGPRS.keys() - {"kernarg_ptr", "preload_length"}},
}


@dataclass
class _Body:
    name: str
    lines: list[tuple[int, str]] = field(default_factory=list)  # instructions and data, with their line numbers
    labels: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # places in `lines`


def read_listing(text: str, target: str | None, wave: int | None) -> list[Function]:
    """Errors have their position in the UTF-8 bytes of `text`."""
    listing = _Listing(text)
    try:
        return listing.functions(target, wave)
    except Error as error:
        if not listing.line:
            raise
        before = "".join(line + "\n" for line in text.split("\n")[: listing.line - 1])
        raise SourceError(str(error), len(before.encode())) from None


class _Listing:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.line = 0  # the one being read, for errors
        self.target_id = ""
        self.bodies = [_Body("<text>")]
        self.declared: set[str] = set()  # the labels that start functions
        self.directives: dict[str, dict[str, str]] = {}  # by kernel
        self.metadata: dict[str, dict[str, Any]] = {}  # by descriptor symbol
        self.known: dict[tuple[Target, str], Facts] = {}

    def functions(self, target: str | None, wave: int | None) -> list[Function]:
        self._take_metadata()
        statements = self._statements()
        self._read_declarations(statements)
        self._read_bodies(statements)
        self.line = 0
        if not (name := target or self.target_id):
            raise Error("the text has no .amdgcn_target directive; name the processor, as in --target gfx942")
        if wave is None and find_target(name).generation >= 10:
            stated = {directives.get("wavefront_size32") for directives in self.directives.values()}
            wave = 64 if "0" in stated and "1" not in stated else None
        functions = [self._function(body, name, wave) for body in self.bodies if body.lines]
        self.line = 0
        if not functions and not self.target_id:
            raise Error("there are no instructions to check; give a code object or assembly text")
        return functions

    def _take_metadata(self) -> None:
        start = None
        for number, line in enumerate(self.lines):
            if line.strip() == ".amdgpu_metadata":
                start = number
            elif line.strip() == ".end_amdgpu_metadata" and start is not None:
                self.line = start + 1
                self._read_metadata("\n".join(self.lines[start + 1 : number]))
                self.lines[start : number + 1] = [""] * (number + 1 - start)
                start = None

    def _read_metadata(self, text: str) -> None:
        try:
            for entry in yaml.load(text, _MetadataLoader)["amdhsa.kernels"]:
                self.metadata[entry[".symbol"]] = entry
        except (yaml.YAMLError, RecursionError, LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise Error("the metadata is not YAML with a list amdhsa.kernels, each with a .symbol") from None

    def _statements(self) -> list[tuple[int, str]]:
        text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), "\n".join(self.lines))
        return [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]

    def _read_declarations(self, statements: list[tuple[int, str]]) -> None:
        directives: dict[str, str] = {}
        for self.line, statement in statements:
            word, rest = (*statement.split(None, 1), "")[:2]
            if word == ".amdgcn_target":
                self.target_id = "gfx" + rest.strip('"').partition("-gfx")[2]
            elif word == ".type" and rest.endswith("@function"):
                self.declared.add(rest.rpartition(",")[0].strip())
            elif word == ".amdhsa_kernel":
                self.declared.add(rest)
                directives = self.directives[rest] = {}
            elif word.startswith(".amdhsa_"):
                directives[word.removeprefix(".amdhsa_")] = rest
            elif word in _NEEDS_ASSEMBLER or word.startswith(".if"):
                raise Error(f"{word} is not supported; assemble and link the file, and check the code object")

    def _read_bodies(self, statements: list[tuple[int, str]]) -> None:
        in_text = True
        for self.line, statement in statements:
            at = 0
            while label := _LABEL.match(statement, at):
                at = label.end()
                if label[1] in self.declared:
                    self.bodies.append(_Body(label[1]))
                self.bodies[-1].labels[label[1]].append(len(self.bodies[-1].lines))
            statement = statement[at:].strip()
            word, rest = (*statement.split(None, 1), "", "")[:2]
            if word in (".text", ".data", ".rodata", ".bss", ".section"):
                in_text = (rest if word == ".section" else word).lstrip('"').startswith(".text")
            elif in_text and word and (word[0] != "." or word in _DATA):
                self.bodies[-1].lines.append((self.line, statement))

    def _function(self, body: _Body, target_id: str, wave: int | None) -> Function:
        directives = self.directives.get(body.name)
        wave = {"0": 64, "1": 32}.get((directives or {}).get("wavefront_size32", ""), wave)
        self.line = 0
        target = find_target(target_id, wave)
        parsed = [self._step(target, *line) for line in body.lines]
        steps = [step for step, _ in parsed if step]
        # Without a descriptor, only its way of ending tells a kernel from a function.
        is_kernel = directives is not None or not any(step.facts.name == "s_setpc_b64" for step in steps)
        function = Function(body.name.strip('"'), target, is_kernel)
        if directives is not None:
            _describe(function, directives)
            function.metadata = self.metadata.get(f"{function.name}.kd")
        data = self._link(body, parsed)
        function.settle(steps, [parsed[0][0]] if parsed[0][0] else [])
        for step in set(function.steps) & data:
            function.report("unchecked-code", "data follows in the code", "check the code object instead", None, step)
        return function

    def _step(self, target: Target, line: int, text: str) -> tuple[Step | None, str]:
        """With the symbol that the instruction names, if any. Data has no step."""
        self.line, symbol = line, ""
        if text[0] == ".":
            return None, ""
        if len(text) > 16 * MAX_LINE:
            raise Error(f"the line is longer than {16 * MAX_LINE} characters")
        if found := _BRANCH.fullmatch(text):
            text, symbol = f"{found[1]}0", found[2]
        elif ("@" in text or ".L" in text) and (found := _SYMBOLIC.fullmatch(text)):
            text, symbol = f"{found[1]}lit(0)", found[2] or found[3]
        if (target, text) not in self.known:
            isa = instruction_set(target)
            self.known[target, text] = Facts(isa, parse_instruction(isa, text))
        return Step(self.known[target, text], line=line), symbol

    def _link(self, body: _Body, parsed: list[tuple[Step | None, str]]) -> set[Step]:
        """Gives the steps that lead into data."""
        into_data = set()
        pointers: dict[int, str] = {}  # by first SGPR, the labels of long branches
        for at, (step, symbol) in enumerate(parsed):
            if step is None:
                continue
            self.line = step.line or 0
            facts = step.facts
            places = [at + 1] * step.falls_through()
            if facts.is_branch:
                places.append(_label_place(body, symbol, at))
            elif facts.name == "s_setpc_b64" and facts.inst.src0 in pointers:
                places.append(_label_place(body, pointers.pop(facts.inst.src0), at))
            elif symbol.startswith(".L") and symbol in body.labels and not facts.inst.op.flags & BRANCH:
                pointers[facts.inst.dst & ~1] = symbol
            else:
                step.symbol = symbol.strip('"')
            for successor in [parsed[place][0] for place in places if place < len(parsed)]:
                if successor:
                    step.lead_to(successor)
                else:
                    into_data.add(step)
        return into_data


class _MetadataLoader(yaml.SafeLoader):
    """Knows the tag with which LLVM marks strings."""


_MetadataLoader.add_constructor("!str", lambda loader, node: str(node.value))


def _label_place(body: _Body, label: str, at: int) -> int:
    """`1b` and `1f` are the nearest `1:` before and after."""
    if not label:
        raise Error("a branch must name a label; write one in the place of the number")
    if label[0].isdigit():
        numbered = body.labels[label[:-1]]
        split = bisect_right(numbered, at)
        places = numbered[split : split + 1] if label[-1] == "f" else numbered[max(split - 1, 0) : split]
    else:
        places = body.labels[label]
    if len(places) != 1:
        raise Error(f"the label {label} must be defined once in this function")
    return places[0]


def _describe(function: Function, directives: dict[str, str]) -> None:
    """Gives the function the descriptor that an assembler would. A value that needs symbols stays unknown."""
    target, descriptor = function.target, Descriptor()
    function.descriptor = descriptor
    directives = {
        "enable_private_segment": directives.get("system_sgpr_private_segment_wavefront_offset", "0")
    } | directives
    for directive, (name, default) in _FIELDS.items():
        function.unknown_fields.add(name)
        with suppress(Error):
            value = syntax.integer(directives.get(directive, str(default))[:MAX_LINE], 0)
            setattr(descriptor, name, bool(value) if isinstance(getattr(descriptor, name), bool) else value)
            function.unknown_fields.remove(name)
    descriptor.wave32 = target.wave == 32
    descriptor.workitem_dimensions = {"0": 1, "1": 2}.get(directives.get("system_vgpr_workitem_id", "0"), 3)
    if function.unknown_fields & {"reserve_vcc", "reserve_flat_scratch"}:
        function.unknown_fields.add("sgprs")
    sgprs = descriptor.sgprs + budget.special_sgprs(target, descriptor.reserve_vcc, descriptor.reserve_flat_scratch)
    descriptor.sgprs = (budget.sgpr_blocks(target, sgprs) + 1) * 8
    descriptor.vgprs = (budget.vgpr_blocks(target, descriptor.vgprs) + 1) * budget.hardware(target).vgpr_block
