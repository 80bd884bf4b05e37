"""Turns indirect calls whose targets are all known into direct ones."""

from __future__ import annotations

from wavec.analysis.callgraph import listed_callees
from wavec.ir import ops
from wavec.ir.builder import clone_instruction, int_constant, is_zero
from wavec.ir.types import I1, PTR, VOID
from wavec.ir.values import Block, Function, Instruction, MetadataNode, MetadataValue, Module, Value, resolve
from wavec.passes.attributor.conventions import is_entry
from wavec.passes.attributor.findings import Findings
from wavec.passes.attributor.origins import Origins
from wavec.passes.editing import remove_unused
from wavec.passes.expansion import Expansion
from wavec.passes.options import PassOptions


def find_targets(call: Instruction, origins: Origins, world: list[Function] | None) -> list[Function] | None:
    """All that a call can reach. `world` holds the address-taken functions, if there is no other code."""
    allowed = listed_callees(call)
    if allowed is None:
        allowed = world
    constants = origins.constants(call.operands[-1])
    targets = allowed
    if constants is not None and all(isinstance(value, Function) or is_zero(value) for value in constants):
        targets = [value for value in constants if isinstance(value, Function) and (not allowed or value in allowed)]
    return None if targets is None else [target for target in targets if _is_callable(target, call)]


def _is_callable(target: Function, call: Instruction) -> bool:
    """False where the call would be undefined behaviour."""
    for missing in target.arguments[len(call.operands) - 1 :]:
        if "noundef" in missing.attributes.keywords:
            return False
    return not is_entry(target)


class Specializer(Expansion):
    """Rewrites the calls of one function that `targets` lists."""

    def __init__(
        self,
        function: Function,
        module: Module,
        targets: dict[Instruction, list[Function]],
        options: PassOptions,
        findings: Findings,
    ) -> None:
        super().__init__(function, module)
        self.targets = targets
        self.threshold = options.specialization_threshold
        self.findings = findings
        self.pointers: list[Value] = []  # of the calls that were changed

    def rewrite(self) -> bool:
        self.run()
        remove_unused(self.function, self.pointers)
        return bool(self.pointers)

    def expand(self, instruction: Instruction) -> bool:
        targets = self.targets.get(instruction)
        if not targets:
            return False
        names = ", ".join([f"@{target.name}" for target in targets])
        if len(targets) > 1 and (len(targets) > self.threshold or instruction.flags & ops.MUSTTAIL):
            if listed_callees(instruction) != targets:
                _list_callees(instruction, targets)
                self.pointers.append(instruction.operands[-1])
                self.findings.remark(self.function, f"inferred that this call reaches only {names}", instruction)
            return False
        self.findings.remark(self.function, f"rewrote this indirect call as direct calls of {names}", instruction)
        self.pointers.append(instruction.operands[-1])
        if len(targets) == 1:
            instruction.replacement = self._direct(instruction, targets[0])
            instruction.replacement.name = instruction.name
        else:
            self._dispatch(instruction, targets)
        return True

    def _direct(self, call: Instruction, target: Function) -> Instruction:
        made = clone_instruction(call)
        made.name = ""
        made.operands[-1] = target
        made.metadata = [(kind, node) for kind, node in call.metadata if kind not in ("callees", "prof")]
        self.instructions.append(made)
        return made

    def _dispatch(self, call: Instruction, targets: list[Function]) -> None:
        pointer = resolve(call.operands[-1])
        if pointer.type is not PTR:
            pointer = self.cast(ops.ADDRSPACECAST, pointer, PTR)
        end = Block()
        results: list[Value] = []
        sources: list[Block] = []
        for target in targets:
            matches: Value = int_constant(I1, 1) if target is targets[-1] else self.icmp(ops.EQ, pointer, target)
            hit = Block()
            miss = Block()
            self.cond_br(matches, hit, miss)
            self.enter(hit)
            results.append(self._direct(call, target))
            sources.append(hit)
            self.br(end)
            self.enter(miss)
        self.emit(ops.UNREACHABLE, VOID, [])
        self.enter(end)
        if call.type is not VOID:
            call.replacement = self.phi(call.type, results, sources)
            call.replacement.name = f"{call.name}.phi"


def _list_callees(call: Instruction, targets: list[Function]) -> None:
    node = MetadataNode()
    node.operands = [MetadataValue(target) for target in targets]
    call.metadata = [*[(kind, other) for kind, other in call.metadata if kind != "callees"], ("callees", node)]
