"""A launch's arguments in the two forms that it needs: for Triton's JIT, and for the emulator."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from triton._utils import type_canonicalisation_dict
from triton.backends.driver import decompose_descriptor, expand_signature

from wavec.emu.arrays import Array
from wavec.emu.faults import LaunchError


@dataclass(frozen=True)
class ElementType:
    """What Triton reads of a tensor's `dtype`. It tells types apart by hash, and NumPy's 8-bit floats share one."""

    name: str
    itemsize: int

    @property
    def is_floating_point(self) -> bool:
        return "float" in self.name

    def __str__(self) -> str:
        return self.name


class ArrayTensor:
    """A NumPy array with the methods that Triton expects of a tensor."""

    def __init__(self, array: Array, name: str) -> None:
        if str(array.dtype) not in type_canonicalisation_dict:
            raise LaunchError(f"{name} is an array of {array.dtype}, which Triton has no type for; convert it")
        steps = [stride for stride, size in zip(array.strides, array.shape) if size > 1]
        if any(step < 0 or step % array.itemsize for step in steps):
            raise LaunchError(f"{name} has strides {array.strides}, which no tensor can have; pass a copy of it")
        self.array, self.shape = array, array.shape
        self.dtype = ElementType(str(array.dtype), array.itemsize)

    def data_ptr(self) -> int:
        return self.array.ctypes.data

    def element_size(self) -> int:
        return self.array.itemsize

    def stride(self) -> tuple[int, ...]:
        return tuple(stride // self.array.itemsize for stride in self.array.strides)

    def ptr_range(self) -> int:
        return _extent(self)


def as_tensor(array: Array) -> ArrayTensor:
    """Wraps a NumPy array for the parts of Triton that take only tensors, such as `TensorDescriptor`."""
    return ArrayTensor(array, "the argument of as_tensor")


def for_jit(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ArrayTensor(value, name)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        items = [for_jit(f"{name}[{index}]", item) for index, item in enumerate(value)]
        return getattr(value, "_make", tuple)(items)
    return value


def for_emulator(name: str, kind: Any, value: Any) -> Iterator[object]:
    """The kernel arguments that one value stands for. `kind` is its type in Triton's signature."""
    if isinstance(kind, tuple):
        for index, (item_kind, item) in enumerate(zip(kind, value)):
            yield from for_emulator(f"{name}[{index}]", item_kind, item)
    elif kind.startswith("tensordesc"):
        kinds = expand_signature([kind], None, "tensordesc")
        yield from for_emulator(name, tuple(kinds), decompose_descriptor(value))
    elif kind.startswith("*"):
        yield None if value is None else _memory(name, value)
    elif kind != "constexpr":
        yield _scalar(name, kind, value)


def _extent(tensor: Any) -> int:
    """The bytes from a tensor's first element to the end of its last."""
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return 0 if 0 in tensor.shape else int((last + 1) * tensor.element_size())


def _memory(name: str, tensor: Any) -> Array:
    """The tensor's own bytes, with the gaps that its strides leave."""
    is_array = isinstance(tensor, ArrayTensor)
    if not is_array and str(getattr(tensor, "device", "")).partition(":")[0] != "cpu":
        raise LaunchError(f"{name} is a pointer, but not to host memory; pass a NumPy array or a CPU tensor")
    memory: Array = np.ctypeslib.as_array((ctypes.c_uint8 * _extent(tensor)).from_address(tensor.data_ptr()))
    memory.flags.writeable = not is_array or tensor.array.flags.writeable
    return memory


def _scalar(name: str, kind: str, value: Any) -> bytes:
    is_integer = kind[0] in "iu"
    if not isinstance(value, int if is_integer else int | float):
        raise LaunchError(f"{name} has type {kind}, but got a value of type {type(value).__name__}")
    if is_integer:
        size = -(-int(kind[1:]) // 8)
        return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
    if kind == "bf16":  # Triton's launcher truncates
        return np.float32(value).tobytes()[2:]
    return np.array(value, kind.replace("fp", "float")).tobytes()
