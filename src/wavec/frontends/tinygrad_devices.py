"""The device WAVEC, which runs on the emulator, and wavec's place in tinygrad's AMD device."""

from __future__ import annotations

import struct
import sys
import time
from typing import Any

import numpy as np
from tinygrad.device import Allocator, Compiled, Program
from tinygrad.helpers import DEV

from wavec.emu.launch import Extent, emulate
from wavec.frontends.tinygrad_renderer import WavecRenderer
from wavec.target.processors import find_target

DEFAULT_TARGET = "gfx1100"


class HostAllocator(Allocator):
    def _alloc(self, size: int, options: Any) -> memoryview:
        return memoryview(bytearray(size))

    def _offset(self, buffer: memoryview, size: int, offset: int) -> memoryview:
        return buffer[offset : offset + size]

    def _as_buffer(self, buffer: memoryview) -> memoryview:
        return buffer

    def _copyin(self, destination: memoryview, source: memoryview) -> None:
        destination[:] = source.cast("B")

    _copyout = _copyin


class EmulatedProgram(Program):
    def __init__(self, device: WavecDevice, elf: Any) -> None:
        self.elf = elf

    def __call__(
        self,
        *buffers: memoryview,
        global_size: Extent = 1,
        local_size: Extent = 1,
        vals: tuple[int, ...] = (),
        wait: bool = False,
        timeout: int | None = None,
    ) -> float:
        """Returns the seconds that the emulation took."""
        types = [dtype for _, _, dtype, _ in self.elf.signature[len(buffers) :]]
        args: list[object] = [np.frombuffer(buffer, np.uint8) for buffer in buffers]
        args += [struct.pack(f"<{dtype.fmt}", value) for dtype, value in zip(types, vals)]
        start = time.perf_counter()
        # tinygrad's loops have bounds, so a long one is no sign of a fault.
        emulate(self.elf.lib, self.elf.name, global_size, local_size, args, max_steps=sys.maxsize)
        return time.perf_counter() - start


class WavecDevice(Compiled):
    """DEV=WAVEC::gfx942 chooses the processor."""

    def __init__(self, name: str) -> None:
        super().__init__(name, HostAllocator(self), [WavecRenderer], EmulatedProgram, arch=DEFAULT_TARGET)


def install(emulate: str | None = None) -> None:
    """Makes wavec the first choice of tinygrad's AMD device, and adds the device WAVEC, which needs no GPU.

    `emulate` names a processor, and makes WAVEC with that processor the default device.
    """
    if emulate is not None:
        DEV.value = f"WAVEC::{find_target(emulate).name}"
    sys.modules["tinygrad.runtime.ops_wavec"] = sys.modules[__name__]  # where tinygrad looks for a device's class
    if sys.platform != "win32":  # there tinygrad has no AMD device
        from tinygrad.runtime.ops_amd import AMDDevice

        # A property of the class also reaches the devices that are already open.
        AMDDevice.renderers = property(
            lambda device: [WavecRenderer, *vars(device)["renderers"]],
            lambda device, renderers: vars(device).update(renderers=renderers),
        )
