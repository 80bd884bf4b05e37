"""A kernel's arguments and launch sizes, as the command line spells them."""

from __future__ import annotations

import argparse
import io
import math
import re
from typing import Any

import numpy as np

from wavec.cli.files import read_input
from wavec.emu.arguments import Parameter, check_count, label, parameters
from wavec.emu.arrays import Array
from wavec.emu.floats import number_type
from wavec.errors import Error
from wavec.objfile.loader import Kernel

LARGEST_NEW_BUFFER = 16 << 30
_TYPES = {
    **{f"{t}{n}": f"{name}{n}" for t, name in (("i", "int"), ("u", "uint")) for n in (8, 16, 32, 64)},
    **{f"f{n}": f"float{n}" for n in (16, 32, 64)},
    "bf16": "bfloat16",
}
_FILLS = ("zeros", "ones", "arange", "random")
ARGUMENT_HELP = (
    "one for each of the kernel's arguments. A buffer is FILE.npy, null, a list such as f32:1,2,3, or FILL:TYPE:SHAPE "
    f"such as zeros:f32:64x64 (FILL: {', '.join(_FILLS)}). A value is TYPE:NUMBER such as f32:2.5, or hex:BYTES. "
    "A bare 7 is an integer and 7.0 a float, of the size that the kernel takes. "
    f"TYPE: {', '.join(_TYPES)}"
)


def parse_arguments(kernel: Kernel, texts: list[str]) -> list[object]:
    check_count(kernel, len(texts))
    return [_argument(text, index, entry) for index, (text, entry) in enumerate(zip(texts, parameters(kernel)))]


def parse_extent(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,18}([,x][0-9]{1,18})*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size; write it like 256 or 16,16")
    return tuple(map(int, re.split("[,x]", text)))


def _argument(text: str, index: int, parameter: Parameter) -> object:
    try:
        with np.errstate(over="raise"):
            return _parse(text, parameter)
    except (ValueError, ArithmeticError, EOFError, MemoryError, argparse.ArgumentTypeError) as error:
        raise Error(f"{label(index, parameter)} cannot be '{text}': {error}") from error


def _parse(text: str, parameter: Parameter) -> object:
    kind, (prefix, _, rest) = parameter[".value_kind"], text.partition(":")
    if text == "null":
        return None
    if kind == "dynamic_shared_pointer":
        return int(text, 0)
    if text.lower().endswith(".npy"):
        array = np.lib.format.read_array(io.BytesIO(read_input(text)))
        array = array.astype(array.dtype.newbyteorder("<"), order="C")
    elif prefix in _FILLS:
        array = _filled(prefix, *rest.partition(":")[::2])
    elif prefix == "hex":
        array = np.frombuffer(bytearray.fromhex(rest), np.uint8)
    elif rest:
        array = _numbers(_type(prefix), rest.split(","))
    elif kind == "global_buffer":
        raise ValueError("it is a buffer; give FILE.npy, null, or a new one such as zeros:f32:1024")
    else:
        array = _numbers(_bare_type(text, parameter), [text])
    return array if kind == "global_buffer" else array.tobytes()


def _type(name: str) -> np.dtype[Any]:
    if name not in _TYPES:
        raise ValueError(f"'{name}' is not a type; use one of {', '.join(_TYPES)}")
    return number_type(_TYPES[name])


def _bare_type(text: str, parameter: Parameter) -> np.dtype[Any]:
    """Only OpenCL's metadata names the type; elsewhere the spelling must tell."""
    is_integer = re.fullmatch(r"[-+]?(0[xX][0-9a-fA-F]+|[0-9]+)", text)
    is_float = parameter[".type_name"] in ("half", "float", "double") if ".type_name" in parameter else not is_integer
    name = f"{'f' if is_float else 'i' if text.startswith('-') else 'u'}{8 * parameter['.size']}"
    if name not in _TYPES:
        raise ValueError(f"it has {parameter['.size']} bytes; give its type, as in f32:1,2,3,4, or use hex:BYTES")
    return _type(name)


def _numbers(dtype: np.dtype[Any], words: list[str]) -> Array:
    if dtype.kind in "iu":
        return np.array([int(word, 16 if "x" in word.lower() else 10) for word in words], dtype)
    return np.array([float(word) for word in words]).astype(dtype)


def _filled(fill: str, type_name: str, extent: str) -> Array:
    dtype, shape = _type(type_name), parse_extent(extent)
    if math.prod(shape) * dtype.itemsize > LARGEST_NEW_BUFFER:
        raise ValueError(f"a new buffer has at most {LARGEST_NEW_BUFFER >> 30} GiB")
    if fill == "arange":
        return np.arange(math.prod(shape)).astype(dtype).reshape(shape)
    if fill == "random":
        generator = np.random.default_rng(0)
        return (generator.integers(100, size=shape) if dtype.kind in "iu" else generator.random(shape)).astype(dtype)
    return np.full(shape, fill == "ones", dtype)
