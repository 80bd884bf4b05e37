"""Sets up a launch as the runtime does, and starts its waves from the kernel descriptor as the hardware does."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

import numpy as np

from wavec.emu.arguments import Kernarg
from wavec.emu.arrays import Array
from wavec.emu.faults import LaunchError
from wavec.emu.host_calls import HostCalls
from wavec.emu.memory import (
    IMAGE_START,
    LARGEST_STACK,
    PRIVATE_APERTURE,
    SCRATCH_ADDRESS,
    SHARED_APERTURE,
    GlobalMemory,
    LocalMemory,
    ScratchMemory,
    scratch_wave_offset,
)
from wavec.emu.program import Program
from wavec.emu.waves import DX10_CLAMP, FP16_OVERFLOW, IEEE, Waves, mask_of
from wavec.isa.instruction import EXEC, TTMP0
from wavec.target import budget

Triple = tuple[int, int, int]

PRELOAD_PROLOGUE = 256  # bytes that load the arguments for firmware that does not preload them
BATCH_LANES = 32768  # enough to hide the interpreter's cost, few enough for registers to stay in the cache
BATCH_BYTES = 256 << 20


def _dwords(address: int) -> list[int]:
    return [address & 0xFFFFFFFF, address >> 32]


def dimension_count(grid: Triple, block: Triple) -> int:
    return 3 if grid[2] * block[2] > 1 else 2 if grid[1] * block[1] > 1 else 1


def dispatch_packet(grid: Triple, block: Triple, scratch: int, lds: int, descriptor: int, arguments: int) -> Array:
    sizes = [count * size for count, size in zip(grid, block)]
    fields = 2, dimension_count(grid, block), *block, *sizes, scratch, lds, descriptor, arguments
    return np.frombuffer(struct.pack("<5H2x3I2I2Q16x", *fields), np.uint8)


class Dispatch:
    def __init__(self, program: Program, grid: Triple, block: Triple, args: Sequence[object], lds: int) -> None:
        self.program, self.grid, self.block = program, grid, block
        self.kernel = kernel = program.kernel
        self.descriptor = descriptor = kernel.descriptor
        self.target = kernel.target
        self._check_block()
        self.groups = math.prod(grid)
        self.group_waves = -(-math.prod(block) // self.target.wave)
        self.entry = program.base + kernel.entry + (PRELOAD_PROLOGUE if descriptor.preload_length else 0)
        self.dynamic_stack = descriptor.dynamic_stack or bool(kernel.metadata.get(".uses_dynamic_stack"))
        self.scratch_size = descriptor.scratch_size if descriptor.private_segment else 0
        if self.scratch_size * self.target.wave > 64 << 20:
            raise LaunchError(f"{kernel.name} needs {self.scratch_size} bytes of scratch a lane, more than any GPU has")

        self.memory = GlobalMemory()
        self.memory.add("the code object", np.frombuffer(program.code.relocated(program.base), np.uint8), IMAGE_START)
        kernarg = Kernarg(kernel, args, lds, self.memory)
        sizes = budget.hardware(self.target)
        if kernarg.lds_size > sizes.lds:
            raise LaunchError(
                f"the launch needs {kernarg.lds_size} bytes of LDS, and {self.target.name} has {sizes.lds}"
            )
        self.lds_size = kernarg.lds_size + -kernarg.lds_size % sizes.lds_granule
        self._user_sgprs = self._lay_out_inputs(kernarg)

    def _check_block(self) -> None:
        metadata, name = self.kernel.metadata, self.kernel.name
        limit, required = min(metadata[".max_flat_workgroup_size"], 1024), metadata.get(".reqd_workgroup_size")
        if math.prod(self.block) > limit:
            raise LaunchError(f"block {self.block} has more than the {limit} work-items that {name} was compiled for")
        if isinstance(required, list) and required != list(self.block):
            raise LaunchError(f"{name} was compiled for block {tuple(required)}, not {self.block}")
        if any(count * size >= 2**32 for count, size in zip(self.grid, self.block)):
            raise LaunchError(f"grid {self.grid} is too large: a dimension holds fewer than 2**32 work-items")

    def _lay_out_inputs(self, kernarg: Kernarg) -> list[int]:
        """Maps the queue, the kernarg segment and the dispatch packet. Returns the user SGPRs."""
        descriptor, memory = self.descriptor, self.memory
        apertures = struct.pack("<64xII184x", SHARED_APERTURE, PRIVATE_APERTURE)
        queue = memory.add("the queue", np.frombuffer(apertures, np.uint8))
        kernarg.fill_hidden(
            {
                **{f"block_count_{axis}": count for axis, count in zip("xyz", self.grid)},
                **{f"group_size_{axis}": size for axis, size in zip("xyz", self.block)},
                "grid_dims": dimension_count(self.grid, self.block),
                "dynamic_lds_size": kernarg.lds_size - descriptor.lds_size,
                "private_base": PRIVATE_APERTURE,
                "shared_base": SHARED_APERTURE,
                "queue_ptr": queue,
                "hostcall_buffer": self._start_host(kernarg),
            }
        )
        arguments = memory.add("the kernel's arguments", kernarg.data)
        segments = self.scratch_size, kernarg.lds_size, self.program.base + self.kernel.descriptor_address, arguments
        packet = dispatch_packet(self.grid, self.block, *segments)
        preloaded = kernarg.data.view(np.uint32)[descriptor.preload_offset :][: descriptor.preload_length]
        flat_scratch = [0, self.scratch_size] if self.target.generation < 9 else _dwords(SCRATCH_ADDRESS)
        inputs = [
            (descriptor.private_segment_buffer, self._scratch_resource()),
            (descriptor.dispatch_ptr, _dwords(memory.add("the dispatch packet", packet))),
            (descriptor.queue_ptr, _dwords(queue)),
            (descriptor.kernarg_ptr, _dwords(arguments)),
            (descriptor.dispatch_id, [0, 0]),
            (descriptor.flat_scratch_init, flat_scratch),
            (descriptor.private_segment_size, [self.scratch_size]),
            (True, preloaded.tolist()),
        ]
        return [value for enabled, values in inputs if enabled for value in values][: descriptor.user_sgprs]

    def _start_host(self, kernarg: Kernarg) -> int:
        if all(entry[".value_kind"] != "hidden_hostcall_buffer" for entry in kernarg.entries):
            return 0
        self.memory.host = host = HostCalls(self.memory, self.groups * self.group_waves)
        return host.address

    def _scratch_resource(self) -> list[int]:
        """Swizzled, adding the lane's number, with as many dwords side by side as a wave has lanes."""
        low, high = _dwords(SCRATCH_ADDRESS)
        return [low, high | 1 << 31, 0xFFFFFFFF, 1 << 23 | (3 if self.target.wave == 64 else 2) << 21 | 1 << 19]

    def batch_groups(self) -> int:
        """How many work-groups to step together."""
        lanes, counts = self.group_waves * self.target.wave, self.program.counts
        lane_bytes = 4 * (counts.vgprs + counts.agprs) + max(self.scratch_size, LARGEST_STACK * self.dynamic_stack)
        return max(1, min(BATCH_LANES // lanes, BATCH_BYTES // (lanes * lane_bytes + self.lds_size)))

    def group_id(self, group: Array) -> tuple[Array, ...]:
        return np.unravel_index(group, self.grid, order="F")

    def start(self, first_group: int, groups: int) -> Waves:
        descriptor, target, counts = self.descriptor, self.target, self.program.counts
        lanes = groups * self.group_waves * target.wave
        waves = Waves(
            groups,
            self.group_waves,
            target.wave,
            counts.vgprs + counts.agprs,
            self.memory,
            LocalMemory(groups, self.lds_size),
            ScratchMemory(lanes, self.scratch_size, self.dynamic_stack and descriptor.private_segment),
            self.program.idle,
        )
        waves.modes[:] = descriptor.float_mode() | FP16_OVERFLOW * descriptor.fp16_overflow
        if target.generation < 12:
            waves.modes |= IEEE * descriptor.ieee_mode | DX10_CLAMP * descriptor.dx10_clamp
        self._set_sgprs(waves, first_group)
        self._set_lanes(waves, groups)
        return waves

    def _set_sgprs(self, waves: Waves, first_group: int) -> None:
        descriptor, scalars, numbers = self.descriptor, waves.scalars[..., 0], np.arange(waves.count)
        scalars[: len(self._user_sgprs)] = np.array(self._user_sgprs, np.uint32)[:, None]
        group, place = np.divmod(numbers, self.group_waves)
        x, y, z = self.group_id(first_group + group)
        enabled = descriptor.workgroup_id_x, descriptor.workgroup_id_y, descriptor.workgroup_id_z
        if self.target.has("architected-sgprs"):
            scalars[TTMP0 + 7 : TTMP0 + 10] = y & 0xFFFF | z << 16, place << 25, x
            enabled = False, False, False
        has_wave_offset = descriptor.private_segment and not self.target.has("architected-flat-scratch")
        system = [
            *zip(enabled, (x, y, z)),
            (descriptor.workgroup_info, (place == 0) << 31 | place << 20 | self.group_waves),
            (has_wave_offset, scratch_wave_offset(numbers)),
        ]
        for row, value in enumerate((value for wanted, value in system if wanted), descriptor.user_sgprs):
            scalars[row] = value

    def _set_lanes(self, waves: Waves, groups: int) -> None:
        item = np.arange(self.group_waves * waves.lanes).reshape(self.group_waves, -1)
        width, height, _ = self.block
        ids = [item % width, item // width % height, item // (width * height)][: self.descriptor.workitem_dimensions]
        if self.target.has("packed-tid"):
            ids = [np.bitwise_or.reduce([value << 10 * axis for axis, value in enumerate(ids)])]
        exists = item < math.prod(self.block)
        for row, value in enumerate(ids):
            np.copyto(waves.vectors[row].reshape(groups, *item.shape), value, "unsafe", where=exists)
        waves.scalars[EXEC : EXEC + 2] = 0
        waves.scalars[EXEC : EXEC + waves.lanes // 32, :, 0] = np.tile(mask_of(exists).T, groups)
