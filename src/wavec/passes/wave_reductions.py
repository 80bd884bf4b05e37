"""Expands the llvm.amdgcn.wave.reduce intrinsics, by the same scans that combine atomics."""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.builder import zero
from wavec.ir.values import Constant, Function, Instruction, Module, Value
from wavec.passes.atomics.scans import Scanner
from wavec.passes.expansion import operand
from wavec.passes.scan import WAVE_REDUCE
from wavec.target.machine import Target

_OPERATIONS: Final = {
    "add": ops.RMW_ADD,
    "sub": ops.RMW_ADD,
    "and": ops.RMW_AND,
    "or": ops.RMW_OR,
    "xor": ops.RMW_XOR,
    "min": ops.RMW_MIN,
    "max": ops.RMW_MAX,
    "umin": ops.RMW_UMIN,
    "umax": ops.RMW_UMAX,
    "fadd": ops.RMW_FADD,
    "fsub": ops.RMW_FADD,
    "fmin": ops.RMW_FMIN,
    "fmax": ops.RMW_FMAX,
}
_ITERATIVE: Final = 1  # as the strategy operand


def expand_wave_reductions(function: Function, module: Module, target: Target) -> None:
    _Reductions(function, module, target, True).run()


class _Reductions(Scanner):
    def expand(self, instruction: Instruction) -> bool:
        whole_name = instruction.intrinsic() if instruction.op == ops.CALL else ""
        name = whole_name[len(WAVE_REDUCE) :]
        if not whole_name.startswith(WAVE_REDUCE) or name not in _OPERATIONS:
            return False
        type = instruction.type
        is_float = name[0] == "f"
        if type.kind != (types.FLOAT if is_float else types.INTEGER) or (type.bits != 32 and type.bits != 64):
            kinds = "float or double" if is_float else "i32 or i64"
            raise SourceError(f"llvm.{whole_name} takes {kinds}", instruction.position)
        self.locate_at(instruction)
        total = self._total(_OPERATIONS[name], operand(instruction, 0), operand(instruction, 1))
        if name.endswith("sub"):
            total = self.binary(ops.FSUB if is_float else ops.SUB, zero(type), total)
        instruction.replacement = self.same_typed("amdgcn.readfirstlane", [total])
        return True

    def _total(self, operation: int, value: Value, strategy: Value) -> Value:
        if self.target.has("dpp") and not (isinstance(strategy, Constant) and strategy.bits == _ITERATIVE):
            return self.by_dpp(operation, value, False).total
        return self.by_loop(operation, value, False).total
