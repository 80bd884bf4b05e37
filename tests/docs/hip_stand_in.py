"""The HIP calls that the manual uses, served by the emulator."""

import ctypes

import numpy as np

import wavec
from wavec.emu.arguments import parameters
from wavec.objfile.loader import load_code_object


def succeeds(method):
    def call(*arguments):
        method(*arguments)
        return 0

    return call


class Hip:
    def __init__(self):
        self.buffers = {}

    @succeeds
    def hipMalloc(self, pointer, size):
        buffer = np.zeros(size.value, np.uint8)
        self.buffers[buffer.ctypes.data] = buffer
        pointer._obj.value = buffer.ctypes.data

    @succeeds
    def hipMemcpyHtoD(self, destination, source, size):
        ctypes.memmove(self.buffers[destination.value].ctypes.data, source, size.value)

    @succeeds
    def hipMemcpyDtoH(self, destination, source, size):
        ctypes.memmove(destination, self.buffers[source.value].ctypes.data, size.value)

    @succeeds
    def hipModuleLoadData(self, module, image):
        self.image = image

    @succeeds
    def hipModuleGetFunction(self, function, module, name):
        self.kernel = load_code_object(self.image).kernel(name.decode())

    @succeeds
    def hipModuleLaunchKernel(self, function, gx, gy, gz, bx, by, bz, lds, stream, addresses, extra):
        args = []
        for address, parameter in zip(addresses, parameters(self.kernel), strict=True):
            value = ctypes.string_at(address, parameter[".size"])
            is_buffer = parameter[".value_kind"] == "global_buffer"
            args.append(self.buffers[int.from_bytes(value, "little")] if is_buffer else value)
        wavec.emulate(self.image, self.kernel.name, (gx, gy, gz), (bx, by, bz), args, lds)

    @succeeds
    def hipDeviceSynchronize(self):
        """Launches have ended when they return."""
