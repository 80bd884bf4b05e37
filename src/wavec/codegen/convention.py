"""LLVM's calling convention for AMDGPU functions: where things are passed, and who saves what."""

from __future__ import annotations

from typing import Final

from wavec.isa.instruction import VGPR0

DISPATCH_PTR: Final = 4
QUEUE_PTR: Final = 6
IMPLICITARG_PTR: Final = 8
DISPATCH_ID: Final = 10
WORKGROUP_ID: Final = 12  # x, y, z
LDS_KERNEL_ID: Final = 15
FIRST_SCALAR_ARGUMENT: Final = 16
RETURN_ADDRESS: Final = 30
STACK_POINTER: Final = 32
FRAME_POINTER: Final = 33
WORKITEM_IDS: Final = VGPR0 + 31
ARGUMENT_VGPRS: Final = 31
RESULT_VGPRS: Final = 32
FIRST_SAVED_AGPR: Final = 32  # from gfx90a on; gfx908 saves none


def is_callee_saved(code: int) -> bool:
    if code >= VGPR0:
        return code - VGPR0 >= 40 and code & 8 != 0
    return 32 <= code < 106 and (code >= 96 or code & 8 == 0)
