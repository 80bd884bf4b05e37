"""Removes the code that is meant for other processors or settings.

AMD's device libraries branch on constant variables such as `__oclc_ISA_version`, and on the wave size. Unless an
optimiser has run, the other sides are still there, and may hold instructions that this target lacks.
"""

from __future__ import annotations

from typing import Final

from wavec.ir.builder import int_constant
from wavec.ir.values import Function
from wavec.passes.fold import fold_constants
from wavec.passes.normalise_cfg import normalise_cfg
from wavec.passes.scan import WAVE_SIZE

_MOST_ROUNDS: Final = 4  # a branch that goes can make a phi constant, and so another branch


def specialise(function: Function, wave: int) -> None:
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.intrinsic() == WAVE_SIZE:
                instruction.replacement = int_constant(instruction.type, wave)
    function.apply_replacements()
    normalise_cfg(function)
    for _ in range(_MOST_ROUNDS):
        before = len(function.blocks)
        fold_constants(function)
        normalise_cfg(function)
        if len(function.blocks) == before:
            break
