"""The kernel descriptor: the 64 bytes from which the hardware starts a kernel's waves."""

from __future__ import annotations

from typing import Final

from wavec.target import budget
from wavec.target.machine import Target

DESCRIPTOR_SIZE: Final = 64
ENTRY_OFFSET_FIELD: Final = 16  # where `entry_offset` lies in it
FLUSH_DENORMALS: Final = 0
KEEP_DENORMALS: Final = 3

_EXCEPTIONS: Final = (
    "fp_ieee_invalid_op fp_denorm_src fp_ieee_div_zero fp_ieee_overflow fp_ieee_underflow fp_ieee_inexact int_div_zero"
)


class Descriptor:
    """The enabled user SGPRs are filled from s0 in the order of their fields here, and the system SGPRs follow."""

    def __init__(self) -> None:
        self.lds_size = 0  # group_segment_fixed_size
        self.scratch_size = 0  # private_segment_fixed_size: bytes per lane
        self.kernarg_size = 0
        self.entry_offset = 0  # from the descriptor to the first instruction

        self.vgprs = 1  # allocated, with the AGPRs where the file is unified; `unpack` gives whole blocks
        self.sgprs = 1  # allocated, with the special ones; from gfx10 on `unpack` gives all there are
        self.accum_offset = 4  # where AGPRs start in a unified file
        self.reserve_vcc = True  # these two only tell an assembler which special SGPRs `sgprs` includes
        self.reserve_flat_scratch = False

        self.private_segment_buffer = False  # 4 SGPRs
        self.dispatch_ptr = False  # 2 each
        self.queue_ptr = False
        self.kernarg_ptr = False
        self.dispatch_id = False
        self.flat_scratch_init = False
        self.private_segment_size = False  # 1
        self.preload_length = 0  # dwords of the kernarg segment
        self.preload_offset = 0
        self.user_sgprs = 0

        self.workgroup_id_x = False
        self.workgroup_id_y = False
        self.workgroup_id_z = False
        self.workgroup_info = False
        self.private_segment = False  # without architected flat scratch, also an SGPR with the wave's offset
        self.workitem_dimensions = 1

        self.wave32 = False
        self.dynamic_stack = False
        self.round_mode_32 = 0
        self.round_mode_16_64 = 0
        self.denorm_mode_32 = KEEP_DENORMALS
        self.denorm_mode_16_64 = KEEP_DENORMALS
        self.dx10_clamp = True  # these two are fixed from gfx12 on
        self.ieee_mode = True
        self.fp16_overflow = False
        self.tg_split = False
        self.wgp_mode = False
        self.memory_ordered = True
        self.forward_progress = True
        self.prefetch_size = 0  # in 128-byte lines, from gfx11 on
        self.exceptions = 0  # a bit per kind

    def rsrc1(self, target: Target) -> int:
        word = budget.vgpr_blocks(target, self.vgprs) | budget.sgpr_blocks(target, self.sgprs) << 6
        word |= self.float_mode() << 12 | int(self.fp16_overflow) << 26
        if target.generation < 12:
            word |= int(self.dx10_clamp) << 21 | int(self.ieee_mode) << 23
        if target.generation >= 10:
            word |= int(self.wgp_mode) << 29 | int(self.memory_ordered) << 30 | int(self.forward_progress) << 31
        return word

    def float_mode(self) -> int:
        return self.round_mode_32 | self.round_mode_16_64 << 2 | self.denorm_mode_32 << 4 | self.denorm_mode_16_64 << 6

    def rsrc2(self) -> int:
        word = int(self.private_segment) | self.user_sgprs << 1 | int(self.workgroup_id_x) << 7
        word |= int(self.workgroup_id_y) << 8 | int(self.workgroup_id_z) << 9 | int(self.workgroup_info) << 10
        return word | (self.workitem_dimensions - 1) << 11 | self.exceptions << 24

    def rsrc3(self, target: Target) -> int:
        if target.has("gfx90a-insts"):
            return self.accum_offset // 4 - 1 | int(self.tg_split) << 16
        return self.prefetch_size << 4

    def pack(self, target: Target) -> bytes:
        enabled = int(self.private_segment_buffer) | int(self.dispatch_ptr) << 1 | int(self.queue_ptr) << 2
        enabled |= int(self.kernarg_ptr) << 3 | int(self.dispatch_id) << 4 | int(self.flat_scratch_init) << 5
        enabled |= int(self.private_segment_size) << 6 | int(self.wave32) << 10 | int(self.dynamic_stack) << 11
        enabled |= self.preload_length << 16 | self.preload_offset << 23
        words = [self.lds_size, self.scratch_size, self.kernarg_size, 0]
        words += [self.entry_offset & 0xFFFFFFFF, self.entry_offset >> 32 & 0xFFFFFFFF, 0, 0, 0, 0, 0]
        words += [self.rsrc3(target), self.rsrc1(target), self.rsrc2(), enabled, 0]
        return b"".join([word.to_bytes(4, "little") for word in words])

    @staticmethod
    def is_wave32(data: bytes) -> bool:
        """Needed before `unpack`, to settle the target."""
        return _bit(data[57], 2)

    @staticmethod
    def unpack(data: bytes, target: Target) -> Descriptor:
        words = [int.from_bytes(data[at : at + 4], "little") for at in range(0, DESCRIPTOR_SIZE, 4)]
        rsrc3, rsrc1, rsrc2, enabled = words[11:15]
        sizes = budget.hardware(target)
        made = Descriptor()
        made.lds_size, made.scratch_size, made.kernarg_size = words[:3]
        made.entry_offset = int.from_bytes(data[ENTRY_OFFSET_FIELD : ENTRY_OFFSET_FIELD + 8], "little", signed=True)
        made.vgprs = ((rsrc1 & 63) + 1) * sizes.vgpr_block
        made.sgprs = ((rsrc1 >> 6 & 15) + 1) * 8 if target.generation < 10 else sizes.sgprs + 2
        made.round_mode_32 = rsrc1 >> 12 & 3
        made.round_mode_16_64 = rsrc1 >> 14 & 3
        made.denorm_mode_32 = rsrc1 >> 16 & 3
        made.denorm_mode_16_64 = rsrc1 >> 18 & 3
        made.dx10_clamp = target.generation < 12 and _bit(rsrc1, 21)
        made.ieee_mode = target.generation >= 12 or _bit(rsrc1, 23)
        made.fp16_overflow = _bit(rsrc1, 26)
        made.wgp_mode = _bit(rsrc1, 29)
        made.memory_ordered = _bit(rsrc1, 30)
        made.forward_progress = _bit(rsrc1, 31)
        made.private_segment = _bit(rsrc2, 0)
        made.user_sgprs = rsrc2 >> 1 & 31
        made.workgroup_id_x = _bit(rsrc2, 7)
        made.workgroup_id_y = _bit(rsrc2, 8)
        made.workgroup_id_z = _bit(rsrc2, 9)
        made.workgroup_info = _bit(rsrc2, 10)
        made.workitem_dimensions = (rsrc2 >> 11 & 3) + 1
        made.exceptions = rsrc2 >> 24 & 127
        if sizes.unified:
            made.accum_offset = ((rsrc3 & 63) + 1) * 4
            made.tg_split = _bit(rsrc3, 16)
        else:
            made.prefetch_size = rsrc3 >> 4 & max_prefetch_size(target)
        made.private_segment_buffer = _bit(enabled, 0)
        made.dispatch_ptr = _bit(enabled, 1)
        made.queue_ptr = _bit(enabled, 2)
        made.kernarg_ptr = _bit(enabled, 3)
        made.dispatch_id = _bit(enabled, 4)
        made.flat_scratch_init = _bit(enabled, 5)
        made.private_segment_size = _bit(enabled, 6)
        made.wave32 = _bit(enabled, 10)
        made.dynamic_stack = _bit(enabled, 11)
        made.preload_length = enabled >> 16 & 127
        made.preload_offset = enabled >> 23
        made.reserve_flat_scratch = made.flat_scratch_init
        return made

    def directives(self, target: Target, code_object_version: int) -> list[str]:
        """The lines between `.amdhsa_kernel` and `.end_amdhsa_kernel` that assemble to this descriptor."""
        generation = target.generation
        architected = target.has("architected-flat-scratch")
        preload = target.has("kernarg-preload")
        unified = target.has("gfx90a-insts")
        # The assembler counts FLAT_SCRATCH unless told not to, and on gfx6 it cannot be told.
        special = budget.special_sgprs(target, self.reserve_vcc, self.reserve_flat_scratch or generation == 6)
        rows: list[tuple[bool, str, int]] = [
            (True, "group_segment_fixed_size", self.lds_size),
            (True, "private_segment_fixed_size", self.scratch_size),
            (True, "kernarg_size", self.kernarg_size),
            (True, "user_sgpr_count", self.user_sgprs),
            (not architected, "user_sgpr_private_segment_buffer", self.private_segment_buffer),
            (True, "user_sgpr_dispatch_ptr", self.dispatch_ptr),
            (True, "user_sgpr_queue_ptr", self.queue_ptr),
            (True, "user_sgpr_kernarg_segment_ptr", self.kernarg_ptr),
            (True, "user_sgpr_dispatch_id", self.dispatch_id),
            (not architected, "user_sgpr_flat_scratch_init", self.flat_scratch_init),
            (preload, "user_sgpr_kernarg_preload_length", self.preload_length),
            (preload, "user_sgpr_kernarg_preload_offset", self.preload_offset),
            (True, "user_sgpr_private_segment_size", self.private_segment_size),
            (generation >= 10, "wavefront_size32", self.wave32),
            (code_object_version >= 5, "uses_dynamic_stack", self.dynamic_stack),
            (architected, "enable_private_segment", self.private_segment),
            (not architected, "system_sgpr_private_segment_wavefront_offset", self.private_segment),
            (True, "system_sgpr_workgroup_id_x", self.workgroup_id_x),
            (True, "system_sgpr_workgroup_id_y", self.workgroup_id_y),
            (True, "system_sgpr_workgroup_id_z", self.workgroup_id_z),
            (True, "system_sgpr_workgroup_info", self.workgroup_info),
            (True, "system_vgpr_workitem_id", self.workitem_dimensions - 1),
            (True, "next_free_vgpr", self.vgprs),
            (True, "next_free_sgpr", max(0, min(self.sgprs - special, budget.hardware(target).sgprs))),
            (unified, "accum_offset", self.accum_offset),
            (True, "reserve_vcc", self.reserve_vcc),
            (generation >= 7 and not architected, "reserve_flat_scratch", self.reserve_flat_scratch),
            (target.has("xnack-support"), "reserve_xnack_mask", target.has("xnack")),
            (True, "float_round_mode_32", self.round_mode_32),
            (True, "float_round_mode_16_64", self.round_mode_16_64),
            (True, "float_denorm_mode_32", self.denorm_mode_32),
            (True, "float_denorm_mode_16_64", self.denorm_mode_16_64),
            (generation < 12, "dx10_clamp", self.dx10_clamp),
            (generation < 12, "ieee_mode", self.ieee_mode),
            (generation >= 9, "fp16_overflow", self.fp16_overflow),
            (unified, "tg_split", self.tg_split),
            (generation >= 10, "workgroup_processor_mode", self.wgp_mode),
            (generation >= 10, "memory_ordered", self.memory_ordered),
            (generation >= 10, "forward_progress", self.forward_progress),
            (generation >= 11, "inst_pref_size", self.prefetch_size),
        ]
        for bit, name in enumerate(_EXCEPTIONS.split()):
            rows.append((True, f"exception_{name}", self.exceptions >> bit & 1))
        return [f".amdhsa_{name} {value:d}" for present, name, value in rows if present]


def max_prefetch_size(target: Target) -> int:
    return 255 if target.generation >= 12 else 63 if target.generation == 11 else 0


def _bit(word: int, index: int) -> bool:
    return word >> index & 1 != 0
