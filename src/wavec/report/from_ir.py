"""Explains the kernels of a module by compiling it under observation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from wavec.codegen.emit import function_text, symbol_text
from wavec.codegen.machine import SGPR, VGPR, MachineFunction
from wavec.ir import ops
from wavec.ir.values import Function, Instruction
from wavec.isa import instruction as i
from wavec.report.facts import Atomic, Budget, Callee, Kernel, Loop, Peak, Place, Variable
from wavec.report.inputs import paid_inputs
from wavec.report.listing import Explained, Line
from wavec.report.loops import find_loops, kind_of
from wavec.report.occupancy import LDS
from wavec.report.places import printable, symbol
from wavec.report.subject import Build, Subject, spill_count
from wavec.report.trace import Trace
from wavec.target.budget import hardware

_UPDATES = i.LOADS | i.STORES


class Explainer:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.trace = Trace(subject.ir)
        self.build: Build = subject.compile(self.trace.attach)
        self.places = self.trace.places
        self.machines = {name: function.machine for name, function in self.build.functions.items()}
        self.reached = {kernel: self._reached(kernel) for kernel in self.build.footprints}
        self.remarks: dict[int, list[str]] = defaultdict(list)
        for position, message in dict.fromkeys(self.trace.remarks):
            self.remarks[position].append(message)

    @cached_property
    def original(self) -> dict[str, Function]:
        """The functions as they were read, since compiling uses them up."""
        return {function.name: function for function in self.subject.read().functions if function.blocks}

    def _reached(self, kernel: str) -> list[str]:
        """The kernel, then the defined functions that it may call."""
        chains = self.trace.needs.chains(self.machines[kernel].context.function)
        return [function.name for function in chains if function.name in self.machines]

    def explain(self, name: str) -> Explained:
        footprint = self.build.footprints[name]
        target = footprint.target
        functions = self.reached[name]
        kinds = [argument[".value_kind"] for argument in footprint.metadata.get(".args", [])]
        paid = paid_inputs(target, footprint.descriptor, kinds)
        kernel = Kernel(
            name,
            target.id,
            target.wave,
            self.build.usage(name, functions[1:]),
            hardware(target).max_waves,
            footprint.limits(),
            self.trace.needs.trace(self.machines[name].context.function, paid, self.places),
            [loop for function in functions for loop in self._loops(function)],
            self._budget(name, self._kernel_cause(name)),
            max(self.trace.functions[function].least_vgprs for function in functions),
            self._peaks(functions),
            [spill for function in functions for spill in self.trace.functions[function].spills(function)],
            self._variables(functions),
            [self._callee(function) for function in functions[1:]],
            [atomic for function in functions for atomic in self._atomics(function)],
            notes=list(self._notes(name)),
        )
        return Explained(kernel, footprint, partial(self._lines, functions), self.places)

    def _budget(self, function: str, cause: str) -> Budget:
        context = self.machines[function].context
        return Budget(context.max_vgprs, context.max_agprs, context.max_sgprs, cause)

    def _kernel_cause(self, kernel: str) -> str:
        budget = self.build.budgets[kernel]
        if budget.vector_registers == hardware(budget.target).vgprs:
            return f"the hardware: a wave on {budget.target.name} can address no more"
        is_stated = "amdgpu-flat-work-group-size" in budget.function.attributes.strings
        return budget.cause if is_stated or "amdgpu" in budget.cause else f"{budget.cause}, the default"

    def _callee(self, name: str) -> Callee:
        machine = self.machines[name]
        callers = [kernel for kernel, reached in self.reached.items() if name in reached]
        tightest = min(callers, key=lambda kernel: self.machines[kernel].context.max_vgprs)
        cause = f"its caller {symbol(tightest)}"
        if self.machines[tightest].context.max_vgprs > machine.context.max_vgprs:
            cause = "its own attributes, since other modules may call it"
        spills = spill_count(self.build.functions[name])
        return Callee(name, machine.vgprs, machine.sgprs, machine.frame_size, spills, self._budget(name, cause))

    def _peaks(self, functions: list[str]) -> list[Peak]:
        """The highest VGPR pressure, and every other that leads to spills."""
        peaks = [peak for f in functions for peak in self.trace.functions[f].pressures[VGPR].peaks]
        peaks.sort(key=lambda peak: -peak.registers)
        peaks[1:] = [peak for peak in peaks[1:] if self.machines[peak.function].vgpr_spills]
        spilling = [function for function in functions if self.machines[function].sgpr_spills]
        return peaks + [peak for f in spilling for peak in self.trace.functions[f].pressures[SGPR].peaks]

    def _variables(self, functions: list[str]) -> list[Variable]:
        shared = self.machines[functions[0]].context.lds_addresses
        lds = [Variable(LDS, variable.value_type.size, self.places.of_variable(variable)) for variable in shared]
        static = [variable for variable in lds if variable.size]
        return static + [variable for function in functions for variable in self.trace.functions[function].variables]

    def _loops(self, function: str) -> list[Loop]:
        machine = self.machines[function]
        succs = [[succ.index for succ in block.succs] for block in machine.blocks]
        blocks = [block.insts for block in machine.blocks]
        return find_loops(function, machine.context.isa, blocks, succs, partial(self._first_place, machine))

    def _first_place(self, machine: MachineFunction, header: int) -> Place:
        for index in range(header, len(machine.blocks)):
            if positions := [inst.position for inst in machine.blocks[index].insts if inst.position >= 0]:
                return self.places.at(min(positions))
        return Place()

    def _atomics(self, function: str) -> Iterator[Atomic]:
        mnemonics: dict[int, dict[str, None]] = defaultdict(dict)
        for block in self.machines[function].blocks:
            for inst in block.insts:
                if inst.op.flags & _UPDATES == _UPDATES and inst.position in self.places.instructions:
                    mnemonics[inst.position][inst.op.mnemonic] = None
        prefix = f"@{function}: "
        for position in sorted(mnemonics):
            source = self.places.instructions[position][0]
            if source.op in (ops.ATOMICRMW, ops.CMPXCHG) or ".atomic." in source.intrinsic():
                said = [remark.removeprefix(prefix) for remark in self.remarks[position] if remark.startswith(prefix)]
                is_loop = any("compare-and-swap loop" in remark for remark in said)
                if not any("combined" in remark for remark in said):
                    said.insert(0, f"not combined, since {self._why_passed_over(source)}")
                yield Atomic(function, self.places.at(position), said, list(mnemonics[position]), is_loop)

    def _why_passed_over(self, atomic: Instruction) -> str:
        if self.subject.opt_level == 0 or self.subject.atomic_strategy == "none":
            return "combining is switched off"
        if atomic.op == ops.CMPXCHG:
            return "each lane's outcome depends on the others'"
        return "only scalar add, sub, min, max, and, or and xor on global, buffer or LDS memory are"

    def _notes(self, kernel: str) -> Iterator[str]:
        yield from self.subject.notes
        yield from map(printable, self.build.budgets[kernel].warnings)
        variables = self.machines[kernel].context.lds_addresses
        if not self.subject.dynamic_lds and any(variable.value_type.size == 0 for variable in variables):
            yield "It uses dynamic LDS, whose size the IR does not state. Give it with --lds: it may lower occupancy."
        if self.machines[kernel].has_calls:
            yield "Calls raise its register counts: the calling convention keeps values across a call in v40 and above."
        if self.build.functions[kernel].totals.dynamic_stack:
            yield "Its stack has no known bound (recursion, an unknown callee or a dynamic alloca)."
        if self.build.functions[kernel].totals.calls_outside:
            yield "It calls a function that is only declared, so it is charged its whole register budget."

    def _lines(self, functions: list[str]) -> Iterator[Line]:
        for number, name in enumerate(functions):
            machine = self.machines[name]
            pressures = self.trace.functions[name].pressures[VGPR].at
            insts = [inst for block in machine.blocks for inst in block.insts]
            texts = function_text(machine, f".LBB{number}_")
            prologue = sum(text.startswith("\t") for text in texts) - len(insts)
            remaining = iter([None] * prologue + insts)
            pressure = 0
            yield Line(printable(symbol_text(name)) + ":")
            for text in texts:
                inst = next(remaining) if text.startswith("\t") else None
                if inst is None:
                    yield Line(text.replace("\t", "  "), pressure=pressure)
                else:
                    pressure = pressures.get(inst, pressure)
                    ir_line = self.places.ir_line(inst.position)
                    yield Line(printable(text.replace("\t", "  ")), kind_of(inst), ir_line, pressure)
