"""Checks a launch's arguments against the kernel's metadata, and lays them out in the kernarg segment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wavec.emu.arrays import Array, junk
from wavec.emu.faults import LaunchError
from wavec.emu.memory import GlobalMemory
from wavec.objfile.loader import Kernel

Parameter = dict[str, Any]


def parameters(kernel: Kernel) -> list[Parameter]:
    """The metadata of the arguments that the caller gives."""
    return [entry for entry in kernel.metadata.get(".args", []) if not entry[".value_kind"].startswith("hidden_")]


def label(index: int, parameter: Parameter) -> str:
    return f"argument {index} ({parameter['.name']})" if ".name" in parameter else f"argument {index}"


def check_count(kernel: Kernel, given: int) -> None:
    wanted = parameters(kernel)
    if given != len(wanted):
        kinds = ["buffer" if p[".value_kind"] == "global_buffer" else f"{p['.size']}-byte value" for p in wanted]
        listed = ", ".join(f"{p['.name']}: {kind}" if ".name" in p else kind for p, kind in zip(wanted, kinds))
        raise LaunchError(f"kernel {kernel.name} takes {len(wanted)} arguments ({listed}), but got {given}")


class Kernarg:
    """The kernarg segment of one launch."""

    def __init__(self, kernel: Kernel, args: Sequence[object], dynamic_lds: int, memory: GlobalMemory) -> None:
        check_count(kernel, len(args))
        self.entries: list[Parameter] = kernel.metadata.get(".args", [])
        descriptor, size = kernel.descriptor, kernel.metadata[".kernarg_segment_size"]
        if not 0 <= size < 1 << 24 or not all(
            0 <= e[".offset"] <= e[".offset"] + e[".size"] <= size for e in self.entries
        ):
            raise LaunchError(f"the arguments of {kernel.name} do not fit its kernarg segment; compile it again")
        # Compilers count on the runtime's padding when they merge the loads of arguments.
        padded = max(size // 4 + 16, descriptor.preload_offset + descriptor.preload_length)
        self.data = junk(padded).view(np.uint8)
        self.lds_size = descriptor.lds_size + dynamic_lds
        self._memory = memory
        for index, (parameter, value) in enumerate(zip(parameters(kernel), args)):
            name = label(index, parameter)
            self._put(parameter, encode_value(name, parameter, value, self._map_buffer, self._allocate_lds))

    def fill_hidden(self, values: dict[str, int]) -> None:
        """Those not in `values` are 0: no offset, no remainder, no heap."""
        for entry in self.entries:
            if entry[".value_kind"].startswith("hidden_"):
                value = values.get(entry[".value_kind"].removeprefix("hidden_"), 0)
                self._put(entry, _little_endian(value, entry[".size"]))

    def _put(self, entry: Parameter, data: bytes) -> None:
        self.data[entry[".offset"] : entry[".offset"] + len(data)] = np.frombuffer(data, np.uint8)

    def _map_buffer(self, name: str, value: object) -> int:
        return self._memory.add(name, buffer_bytes(name, value))

    def _allocate_lds(self, size: int, align: int) -> int:
        start = self.lds_size + -self.lds_size % align
        self.lds_size = start + size
        return start


def encode_value(
    name: str,
    parameter: Parameter,
    value: object,
    map_buffer: Callable[[str, object], int],
    allocate_lds: Callable[[int, int], int],
) -> bytes:
    """An argument's bytes. The two functions give the address of a buffer, and of LDS of some size and alignment."""
    kind, size = parameter[".value_kind"], int(parameter[".size"])
    if kind == "dynamic_shared_pointer":
        if not isinstance(value, int | np.integer) or value < 0:
            raise LaunchError(f"{name} points to LDS; pass the number of bytes that it needs")
        return _little_endian(allocate_lds(int(value), max(parameter.get(".pointee_align", 1), 1)), size)
    if kind == "global_buffer" and not isinstance(value, bytes | bytearray):
        return _little_endian(0 if value is None else map_buffer(name, value), size)
    if not isinstance(value, np.generic | bytes | bytearray):
        raise LaunchError(
            f"{name} is a {size}-byte value, but got {_describe(value)}; "
            "pass a NumPy scalar of the right type, such as np.int32(1) or np.float32(1), or bytes"
        )
    data = value.tobytes() if isinstance(value, np.generic) else bytes(value)
    if len(data) != size:
        raise LaunchError(f"{name} has {size} bytes, but got {_describe(value)}, which has {len(data)}")
    return data


def buffer_bytes(name: str, value: object) -> Array:
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise LaunchError(f"{name} is a pointer, but got {_describe(value)}; pass a NumPy array of numbers, or None")
    if not (value.flags.c_contiguous or value.flags.f_contiguous):
        raise LaunchError(f"{name} is not contiguous in memory; pass np.ascontiguousarray of it")
    return np.asarray(value).ravel("K").view(np.uint8)


def _little_endian(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    return "None" if value is None else f"a value of type {type(value).__name__}"
