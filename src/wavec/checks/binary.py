"""Finds the functions in machine code, by following its branches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from wavec.checks.findings import Finding, Place
from wavec.checks.program import Function
from wavec.checks.steps import Facts, Step
from wavec.errors import Error
from wavec.isa.decoder import decode
from wavec.isa.instruction import BRANCH, LITERAL
from wavec.isa.table import instruction_set
from wavec.objfile.descriptor import Descriptor
from wavec.objfile.loader import load_code_object
from wavec.objfile.objects import FUNCTION, ObjectFile
from wavec.target.machine import Target

PRELOAD_ENTRY = 256  # firmware that preloads arguments starts this far in

_Known = dict[Target, dict[bytes, Facts]]  # the instructions decoded so far


def read_code_object(data: bytes) -> list[Function]:
    code = load_code_object(data)
    functions = {symbol.address: Function(symbol.name, code.target, False) for symbol in code.functions()}
    sizes = {symbol.address: symbol.size for symbol in code.functions()}
    for kernel in code.kernels.values():
        function = functions[kernel.entry] = Function(kernel.name, kernel.target, True)
        function.descriptor, function.metadata = kernel.descriptor, kernel.metadata
    names = {address: function.name for address, function in functions.items()}
    names |= {slot.address: names[slot.value] for slot in code.relocations if slot.value in names}
    starts = sorted(functions)
    known: _Known = {}
    for start, following in zip(starts, [*starts[1:], len(code.image)]):
        end = start + sizes[start] if sizes.get(start) else following
        _Reader(functions[start], code.image, known, names, {}).read(start, end)
    return [functions[start] for start in starts]


def read_object_file(file: ObjectFile, descriptors: Mapping[str, Descriptor], metadata: Any) -> list[Function]:
    """The functions of an object that is not yet linked."""
    text, target = file.text.contents(), file.target
    entries = {entry[".symbol"]: entry for entry in metadata["amdhsa.kernels"]}
    relocated = {relocation.offset: relocation.symbol.name for relocation in file.text.relocations}
    functions = []
    known: _Known = {}
    for symbol in file.symbols.values():
        if symbol.kind == FUNCTION and symbol.section is file.text and symbol.size:
            function = Function(symbol.name, target, symbol.name in descriptors)
            if function.is_kernel:
                function.descriptor = Descriptor.unpack(descriptors[symbol.name].pack(target), target)
                function.metadata = entries.get(f"{symbol.name}.kd")
            _Reader(function, text, known, {}, relocated).read(symbol.offset, symbol.offset + symbol.size)
            functions.append(function)
    return functions


class _Reader:
    def __init__(
        self, function: Function, image: bytes, known: _Known, names: Mapping[int, str], relocated: Mapping[int, str]
    ) -> None:
        """`names` are of the addresses that stand for functions, and `relocated` of the literals still to be set."""
        self.function = function
        self.isa = instruction_set(function.target)
        self.image = image
        self.names = names
        self.relocated = relocated
        self.known = known.setdefault(function.target, {})
        self.steps: dict[int, Step] = {}
        self.edges: list[tuple[Step, int]] = []

    def read(self, start: int, end: int) -> None:
        descriptor = self.function.descriptor
        entries = [start, start + PRELOAD_ENTRY] if descriptor and descriptor.preload_length else [start]
        work = list(entries)
        while work:
            work += self._read_run(work.pop(), start, end)
        for step, address in self.edges:
            if address in self.steps:
                step.lead_to(self.steps[address])
        steps = [self.steps[address] for address in sorted(self.steps)]
        self.function.settle(steps, [self.steps[address] for address in entries if address in self.steps])

    def _read_run(self, address: int, start: int, end: int) -> list[int]:
        """Reads up to a step that does not fall through, and gives the targets of the branches on the way."""
        targets = []
        pointers: dict[int, int] = {}  # by first SGPR, the addresses made from s_getpc_b64
        while address < end and address not in self.steps and (found := self._decode(address)):
            facts, size = found
            step = self.steps[address] = Step(facts, address)
            inst = facts.inst
            address += size
            target = address + 4 * inst.offset if inst.op.flags & BRANCH else None
            if facts.name == "s_getpc_b64":
                pointers[inst.dst] = address
            elif facts.name == "s_add_u32" and inst.src0 in pointers and inst.src1 == LITERAL:
                pointer = pointers.pop(inst.src0) + (inst.literal ^ 1 << 31) - (1 << 31)
                if name := self.relocated.get(address - 4) or self.names.get(pointer):
                    step.symbol = name
                else:
                    pointers[inst.dst] = pointer
            elif facts.name == "s_setpc_b64" and start <= pointers.get(inst.src0, -1) <= end:
                target = pointers[inst.src0]
            if target is not None and facts.is_call:
                step.symbol = self.names.get(target, "")
            elif target is not None and start <= target <= end:
                targets.append(target)
                self.edges.append((step, target))
            elif target is not None:
                fix = "call other functions with s_swappc_b64, or correct the function's size"
                self.function.report("unchecked-code", "a branch leaves the function", fix, None, step)
            if not step.falls_through():
                break
            self.edges.append((step, address))
        return targets

    def _decode(self, address: int) -> tuple[Facts, int] | None:
        for size in (4, 8):
            if facts := self.known.get(self.image[address : address + size]):
                return facts, size
        try:
            inst, size = decode(self.isa, self.image, address)
        except Error as error:
            place = Place(f".long 0x{self.image[address : address + 4][::-1].hex()}", address)
            problem, fix = f"{error}; the path through it is not checked", "use compute instructions of this processor"
            self.function.findings.append(Finding("unchecked-code", self.function.name, problem, fix, None, place))
            return None
        facts = self.known[self.image[address : address + size]] = Facts(self.isa, inst)
        return facts, size
