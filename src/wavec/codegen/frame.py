"""A function's stack frame and spill lanes, and the code that sets them up and takes them down."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.convention import FIRST_SAVED_AGPR, FRAME_POINTER, STACK_POINTER, is_callee_saved
from wavec.codegen.graph.memory_paths import uses_scratch_instructions
from wavec.codegen.machine import Access, Inst, MachineFunction, Reg
from wavec.ir.types import align_up
from wavec.isa import instruction as i
from wavec.isa.instruction import EXEC, INLINE_ZERO, NONE, VGPR0
from wavec.isa.table import offset_range

# Never arguments and never preserved, so they are free when a function starts and ends.
_SAVED_EXEC: Final = 40
_SAVED_FRAME_POINTER: Final = 42
_FAR_OFFSET: Final = 43
_SCALAR_ADDRESS: Final = [0, 0, 1, 0]  # as `Inst.sizes`
_SCALAR_OFFSET: Final = [0, 0, 0, 1]
_MOST_FAR_BASES: Final = 12  # that a block keeps in SGPRs at once
_FLAT_SCRATCH_REGISTER: Final = 20 | 31 << 11  # hwreg(FLAT_SCR_LO); the high half is next


class Frame:
    def __init__(self, function: MachineFunction, held_back: int) -> None:
        self.function = function
        self.held_back = held_back  # VGPRs left for whole-wave values and spill lanes
        context = function.context
        self.target = context.target
        self.is_flat = uses_scratch_instructions(self.target)
        self.widest = 4 if self.is_flat else 1  # dwords in one access
        self.scale = 1 if self.is_flat else self.target.wave  # of the stack pointers
        self.moves_stack = function.has_calls or function.dynamic_stack
        self.base = NONE if context.entry is not None else FRAME_POINTER if self.moves_stack else STACK_POINTER
        self.lanes = 0
        self.lane_registers: list[int] = []
        self.whole_wave_registers: list[int] = []
        self.sgprs_assigned = False
        self._spill_access = Access(m.SCRATCH_MEMORY)
        self._far_bases: dict[int, list[Reg]] = {}  # by distance, the latest last
        self._far_block: list[Inst] = []  # the code that has them
        self.used = [False] * i.AGPR0  # by operand code: the registers that the allocator gave out

    def reserved_sgprs(self) -> list[int]:
        reserved = [] if self.is_flat else [0, 1, 2, 3]
        return reserved + [STACK_POINTER, FRAME_POINTER] if self.moves_stack or self.base != NONE else reserved

    def reserve(self, size: int) -> int:
        offset = align_up(self.function.frame_size, 4)
        if size:
            self.function.frame_size = offset + size
        return offset

    def reserve_lanes(self, count: int) -> int:
        """Lanes of VGPRs above all others, since their inactive lanes matter. Returns the first one's number."""
        function = self.function
        self.lanes += count
        while len(self.lane_registers) * self.target.wave < self.lanes:
            code = VGPR0 + function.vgprs
            function.vgprs += 1
            if (is_callee_saved(code) or not function.has_calls) and not (code < i.AGPR0 and self.used[code]):
                self.lane_registers.append(code)
                self.whole_wave_registers.append(code)
        return self.lanes - count

    def lane_access(self, stores: bool, code: int, lane: int) -> Inst:
        register = self.lane_registers[lane // self.target.wave]
        number = INLINE_ZERO + lane % self.target.wave
        if stores:
            return self.function.make("v_writelane_b32", register, code, number)
        return self.function.make("v_readlane_b32", code, register, number)

    def access(self, out: list[Inst], stores: bool, code: int, count: int, offset: int) -> None:
        function = self.function
        name = ("scratch_" if self.is_flat else "buffer_") + ("store_dword" if stores else "load_dword")
        inst = function.make(name + (f"x{count}" if count > 1 else ""), NONE if stores else code, NONE)
        inst.src1 = code if stores else NONE
        inst.access = self._spill_access
        base = self.base
        inst.offset = offset & offset_range(function.context.isa, inst.op.format)[1]
        if inst.offset != offset:
            base = self._far_base(out, inst, (offset - inst.offset) * self.scale)
        inst.src2, inst.src3 = (base, NONE) if self.is_flat else (0, base)
        out.append(inst)

    def _far_base(self, out: list[Inst], inst: Inst, distance: int) -> int:
        """The register that holds the base plus `distance`; NONE where `inst` gets a value for it instead."""
        if self.sgprs_assigned:
            out.append(self._add_to_base(distance))
            return _FAR_OFFSET
        if out is not self._far_block:
            self._far_block, self._far_bases = out, {}
        inst.sizes = _SCALAR_ADDRESS if self.is_flat else _SCALAR_OFFSET
        inst.uses = self._far_bases.pop(distance, m.NO_REGS) or self._new_base(out, distance)
        self._far_bases[distance] = inst.uses
        if len(self._far_bases) > _MOST_FAR_BASES:
            del self._far_bases[next(iter(self._far_bases))]
        return NONE

    def _add_to_base(self, distance: int) -> Inst:
        function = self.function
        if self.base == NONE:
            return function.with_constant(function.make("s_mov_b32", _FAR_OFFSET), 0, distance)
        return function.with_constant(function.make("s_add_i32", _FAR_OFFSET, self.base), 1, distance)

    def _new_base(self, out: list[Inst], distance: int) -> list[Reg]:
        """Spill code may stand between a compare and its reader, so it keeps SCC."""
        function = self.function
        make = self._add_to_base(distance)
        make.defs, make.sizes = [function.new_reg(m.SGPR)], []
        if self.base == NONE:
            make.defs[0].constant = m.literal(distance)
            out.append(make)
        else:
            keep = function.make("s_cselect_b32", NONE, INLINE_ZERO + 1, INLINE_ZERO)
            restore = function.make("s_cmp_lg_u32", NONE, NONE, INLINE_ZERO)
            keep.defs = restore.uses = [function.new_reg(m.SGPR)]
            keep.sizes, restore.sizes = [], [1]
            out.extend([keep, make, restore])
        return make.defs

    def finish(self) -> None:
        self.sgprs_assigned = True
        function = self.function
        prologue = self._start_kernel() if self.base == NONE else self._start_and_end_function()
        function.blocks[0].insts[:0] = prologue

    def _stack_size(self) -> int:
        if self.moves_stack:
            self.function.frame_size = align_up(self.function.frame_size, 16)
        return self.function.frame_size * self.scale

    def _start_kernel(self) -> list[Inst]:
        function = self.function
        entry = function.context.entry
        assert entry is not None
        make = function.make
        out: list[Inst] = []
        if not self.is_flat and (function.frame_size or self.moves_stack):
            wave_offset = entry.scratch_wave_offset
            if entry.flat_scratch_init >= 0:
                out = self._start_flat_scratch(entry.flat_scratch_init, wave_offset)
            out += [make("s_add_u32", 0, 0, wave_offset), make("s_addc_u32", 1, 1, INLINE_ZERO)]
            function.sgprs = max(function.sgprs, wave_offset + 1)
        if self.moves_stack:
            out.append(function.with_constant(make("s_mov_b32", STACK_POINTER), 0, self._stack_size()))
            function.sgprs = max(function.sgprs, STACK_POINTER + 1)
        return out

    def _start_flat_scratch(self, given: int, wave_offset: int) -> list[Inst]:
        make = self.function.make
        generation = self.target.generation
        if generation < 9:  # the size per lane, then the wave's offset in units of 256 bytes
            return [
                make("s_mov_b32", i.FLAT_SCRATCH, given + 1),
                make("s_add_i32", given, given, wave_offset),
                make("s_lshr_b32", i.FLAT_SCRATCH + 1, given, INLINE_ZERO + 8),
            ]
        low = i.FLAT_SCRATCH if generation == 9 else given
        out = [make("s_add_u32", low, given, wave_offset), make("s_addc_u32", low + 1, given + 1, INLINE_ZERO)]
        for half in range(0 if generation == 9 else 2):
            out.append(make("s_setreg_b32", NONE, given + half))
            out[-1].offset = _FLAT_SCRATCH_REGISTER + half
        return out

    def _start_and_end_function(self) -> list[Inst]:
        function = self.function
        make = function.make
        used = self.used
        scalars = [code for code in range(i.VCC) if used[code] and is_callee_saved(code)]
        budget = range(VGPR0, VGPR0 + function.context.max_vgprs)
        vectors = [code for code in budget if used[code] and is_callee_saved(code)]
        if self.moves_stack:
            scalars.append(_SAVED_FRAME_POINTER)
        first_lane = self.reserve_lanes(len(scalars))
        if vectors:  # inline assembly may clobber any
            function.vgprs = max(function.vgprs, vectors[-1] + 1 - VGPR0)
        if self.target.has("gfx90a-insts"):  # only inline assembly uses these in a function
            vectors += range(i.AGPR0 + FIRST_SAVED_AGPR, i.AGPR0 + function.agprs)
        whole = self.whole_wave_registers
        offset = self.reserve(4 * (len(whole) + len(vectors)))
        function.sgprs = max(function.sgprs, _FAR_OFFSET + 1 if whole or vectors else STACK_POINTER + 1)
        prologue: list[Inst] = []
        epilogue: list[Inst] = []
        if self.moves_stack:
            prologue = [
                make("s_mov_b32", _SAVED_FRAME_POINTER, FRAME_POINTER),
                make("s_mov_b32", self.base, STACK_POINTER),
            ]
        self._in_all_lanes(prologue, True, offset)
        for stores, out in ((True, prologue), (False, epilogue)):
            for index, code in enumerate(scalars):
                out.append(self.lane_access(stores, code, first_lane + index))
            self._save(out, stores, vectors, offset + 4 * len(whole))
        self._in_all_lanes(epilogue, False, offset)
        if self.moves_stack:
            prologue.append(
                function.with_constant(make("s_add_i32", STACK_POINTER, STACK_POINTER), 1, self._stack_size())
            )
            epilogue += [
                make("s_mov_b32", STACK_POINTER, self.base),
                make("s_mov_b32", self.base, _SAVED_FRAME_POINTER),
            ]
        for block in function.blocks:
            if block.insts and block.insts[-1].op.name == "s_setpc_b64":
                block.insts[-1:-1] = epilogue
        return prologue

    def _save(self, out: list[Inst], stores: bool, codes: list[int], offset: int) -> None:
        index = 0
        while index < len(codes):
            count = 1
            while (
                count < self.widest
                and codes[index] & 1 == 0
                and codes[index + count : index + count + 1] == [codes[index] + count]
            ):
                count += 1
            self.access(out, stores, codes[index], count, offset + 4 * index)
            index += count

    def _in_all_lanes(self, out: list[Inst], stores: bool, offset: int) -> None:
        if self.whole_wave_registers:
            function = self.function
            wave = self.target.wave
            out.append(function.with_constant(function.make(f"s_or_saveexec_b{wave}", _SAVED_EXEC), 0, -1))
            self._save(out, stores, self.whole_wave_registers, offset)
            out.append(function.make(f"s_mov_b{wave}", EXEC, _SAVED_EXEC))
