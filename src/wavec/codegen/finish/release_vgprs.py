"""From gfx11 on, a wave can give up its VGPRs while its last stores are still in flight."""

from __future__ import annotations

from typing import Final

from wavec.codegen.finish.roles import CALL, CONTROL, VMEM, make
from wavec.codegen.machine import MachineFunction
from wavec.target.budget import waves_for_vgprs

_DEALLOC_VGPRS: Final = 3


def release_vgprs(function: MachineFunction) -> None:
    """It pays only where VGPRs limit the occupancy, and is unsafe while a store to scratch may be in flight."""
    context = function.context
    if context.target.generation < 11 or context.options.opt_level == 0 or not function.roles & VMEM:
        return
    if function.frame_size or function.dynamic_stack or function.roles & CALL:
        return
    if waves_for_vgprs(context.target, function.vgprs) >= context.max_waves:
        return
    for block in function.blocks:
        insts = block.insts
        if insts and insts[-1].role & CONTROL and insts[-1].op.name == "s_endpgm":
            # The message must not follow a store directly.
            insts.insert(-1, make(context.isa, "s_nop"))
            insts.insert(-1, make(context.isa, "s_sendmsg", _DEALLOC_VGPRS))
