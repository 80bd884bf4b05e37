"""What is particular to each register file: its limits, and where its spills go."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.frame import Frame
from wavec.codegen.liveness import Pressures, compute_liveness, mark_call_crossings
from wavec.codegen.machine import MachineFunction
from wavec.codegen.regalloc.assign import assign
from wavec.codegen.regalloc.file import FOREVER, RESERVED, RegisterFile
from wavec.codegen.regalloc.spills import assign_slots, lower_scalar_spills, lower_vector_spills
from wavec.codegen.schedule import vgprs_in_step
from wavec.isa.instruction import AGPR0, VCC, VCC_HI, VGPR0

_WHOLE_WAVE_ROOM: Final = 32


def _assign(function: MachineFunction, file: RegisterFile, peaks: list[int]) -> int:
    """Returns the number of spill slots."""
    if function.has_calls:
        mark_call_crossings(function)
    if function.context.entry is None:  # each of these that is used must be saved
        for code in range(file.first, file.end):
            if is_callee_saved(code):
                file.promised[code] = FOREVER
    verifies = function.context.options.verify
    phis = {b: [phi for phi in b.phis if phi.reg.bank == file.bank] for b in function.blocks} if verifies else {}
    assign(file, peaks)
    slots = 0
    if function.spill_count and file.bank != m.WHOLE_WAVE:
        slots = assign_slots(function)
        function.spill_count = 0
    if slots:
        function.show("spill")  # the last moment at which spill code names its values
    if verifies:
        from wavec.codegen.regalloc.checker import check_assignment

        check_assignment(function, file.bank, phis)
    return slots


def assign_vgprs(function: MachineFunction, frame: Frame) -> None:
    held_back = frame.held_back
    file = RegisterFile(function, m.VGPR, VGPR0, VGPR0 + function.context.max_vgprs - held_back)
    peaks = [int(block.pressure) for block in function.blocks]
    file.soft_end = min(file.end, VGPR0 + vgprs_in_step(function, max(peaks) + held_back) - held_back)
    if function.has_calls or function.context.entry is None:
        file.soft_end = file.end
    file.is_tight = 8 * max(peaks) > 7 * (file.soft_end - VGPR0)
    slots = _assign(function, file, peaks)
    function.vgprs = file.top - VGPR0
    frame.used[VGPR0:] = file.used[VGPR0:]
    if slots:
        lower_vector_spills(function, frame, slots)


def assign_whole_wave(function: MachineFunction, frame: Frame) -> None:
    """Another branch's lanes may live in any ordinary VGPR, so these come after all of them."""
    if function.has_whole_wave:
        count = len(function.blocks)
        first = VGPR0 + function.vgprs
        # The file may reach past the last VGPR. An attempt that uses that part only measures what to hold back.
        file = RegisterFile(function, m.WHOLE_WAVE, first, max(AGPR0, first + _WHOLE_WAVE_ROOM))
        for code in range(file.first, AGPR0 if function.has_assembly else 0):
            if frame.used[code]:  # clobbered by name
                file.hold(RESERVED, code)
        _assign(function, file, [0] * len(function.blocks))
        frame.whole_wave_registers.extend([code for code in range(file.first, file.top) if file.used[code]])
        function.vgprs = file.top - VGPR0
        if len(function.blocks) != count:
            compute_liveness(function, m.WHOLE_WAVE)


def assign_sgprs(function: MachineFunction, frame: Frame) -> None:
    end = function.context.max_sgprs
    file = RegisterFile(function, m.SGPR, 0, end)
    reserved = frame.reserved_sgprs()
    for code in reserved:
        file.hold(RESERVED, code)
    # Pressure matters only in loops, and only where many values live through them.
    peaks = [0] * len(function.blocks)
    for block in function.blocks:
        if block.depth and 3 * (len(block.live_in) + len(block.phis)) > end:
            peaks[block.index] = Pressures(block, m.SGPR).peak + len(reserved)
    slots = _assign(function, file, peaks)
    function.sgprs = file.top
    function.uses_vcc = file.used[VCC] or file.used[VCC_HI]
    frame.used[:VCC] = file.used[:VCC]
    if slots:
        lower_scalar_spills(function, frame, slots)
