"""Runs a kernel of a module on the arguments that the emulator takes."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavec.analysis.hidden_arguments import stated_version
from wavec.emu.arguments import Parameter, buffer_bytes, encode_value, label
from wavec.emu.dispatch import Triple, dimension_count, dispatch_packet
from wavec.emu.faults import LaunchError
from wavec.interpreter import amdgcn, constants
from wavec.interpreter.control import Runner
from wavec.interpreter.lanes import ARBITRARY, Lanes, filled, from_bytes
from wavec.interpreter.memory import GAP, UNALLOCATED
from wavec.interpreter.schedule import Schedule
from wavec.interpreter.state import Launch, State
from wavec.ir import types
from wavec.ir.types import Type, align_up
from wavec.ir.values import Argument, Function, Module
from wavec.target.machine import Target

BATCH_LANES = 4096
FUNCTIONS_ADDRESS = 1 << 32
_HIDDEN_SIZE = 256


@dataclass(frozen=True)
class Outcome:
    """Memory after the run, and where in it each buffer lies, by the number of its argument."""

    launch: Launch
    buffers: dict[int, slice]


def passed_type(argument: Argument) -> Type:
    return argument.attributes.pointee or argument.type if "byref" in argument.attributes.keywords else argument.type


def parameter(argument: Argument) -> Parameter:
    """What a code object's metadata says about the argument."""
    type, kind = passed_type(argument), "by_value"
    if type.kind == types.POINTER:
        kind = "dynamic_shared_pointer" if type.addrspace == types.LDS_SPACE else "global_buffer"
    return {".value_kind": kind, ".size": type.size} | ({".name": argument.name} if argument.name else {})


def find_kernel(module: Module, name: str) -> Function:
    for function in module.functions:
        if function.name == name and function.is_kernel() and function.blocks:
            return function
    raise LaunchError(f"the IR has no kernel named {name}")


class _Setup:
    """Maps the arguments, the variables and what the runtime provides."""

    def __init__(self, module: Module, kernel: Function, launch: Launch, args: Sequence[object], lds: int) -> None:
        if len(args) != len(kernel.arguments):
            raise LaunchError(f"kernel {kernel.name} takes {len(kernel.arguments)} arguments, but got {len(args)}")
        self.launch, self.kernel = launch, kernel
        self.lds_doubt = np.zeros(0, np.uint8)
        self.buffers: dict[int, slice] = {}
        self.offsets: list[int] = []
        segment = b""
        for argument, value in zip(kernel.arguments, args):
            align = passed_type(argument).align
            if "byref" in argument.attributes.keywords:
                align = int(argument.attributes.keywords.get("align", align))
            self.offsets.append(align_up(len(segment), align))
            segment = segment.ljust(self.offsets[-1], b"\0") + self._encode(argument, value)
        self.segment = np.frombuffer(segment, np.uint8)
        self._map_runtime(module, segment, lds)
        self._map_symbols(module, lds)

    def _allocate_lds(self, size: int, align: int) -> int:
        start = align_up(self.lds_doubt.size, max(align, 16))
        parts = [
            self.lds_doubt,
            *map(np.full, (start - self.lds_doubt.size, size, GAP), (UNALLOCATED, ARBITRARY, UNALLOCATED)),
        ]
        self.lds_doubt = np.concatenate(parts).astype(np.uint8)
        return start

    def _encode(self, argument: Argument, value: object) -> bytes:
        def map_buffer(name: str, array: object) -> int:
            address = self.launch.memory.add(name, buffer_bytes(name, array))
            self.buffers[argument.index] = self.launch.memory.span(address)
            return address

        entry = parameter(argument)
        return encode_value(label(argument.index, entry), entry, value, map_buffer, self._allocate_lds)

    def _map_runtime(self, module: Module, segment: bytes, lds: int) -> None:
        launch = self.launch
        hidden = b""
        if stated_version(module, 5) >= 5:
            hidden = struct.pack(
                "<3I3H46xH54xI", *launch.grid, *launch.block, dimension_count(launch.grid, launch.block), lds
            )
        segment = segment.ljust(align_up(len(segment), 8), b"\0")
        arguments = launch.memory.add(
            "the kernel's arguments", np.frombuffer(segment + hidden.ljust(_HIDDEN_SIZE, b"\0"), np.uint8)
        )
        packet = launch.memory.add(
            "the dispatch packet", dispatch_packet(launch.grid, launch.block, 0, lds, 0, arguments)
        )
        launch.pointers = dict(zip(amdgcn.POINTERS, (packet, arguments + len(segment), arguments)))

    def _map_symbols(self, module: Module, lds: int) -> None:
        launch = self.launch
        dynamic = self._allocate_lds(lds, 1024)
        for index, function in enumerate(module.functions):
            launch.addresses[function] = FUNCTIONS_ADDRESS + 256 * index
        initialised = []
        for variable in module.variables:
            size = variable.value_type.size
            if variable.type.addrspace == types.LDS_SPACE:
                align = max(variable.align, variable.value_type.align)
                launch.addresses[variable] = self._allocate_lds(size, align) if size else dynamic
            elif variable.initializer is not None:
                launch.addresses[variable] = launch.memory.add(f"@{variable.name}", np.zeros(size, np.uint8))
                initialised.append((variable.initializer, launch.addresses[variable]))
        state = State(launch, 0, 1)
        for value, address in initialised:
            constants.initialise(state, value, launch.memory.span(address).start)

    def arguments(self, lanes: int) -> list[Lanes]:
        return [
            filled(argument.type, lanes, self.launch.pointers["kernarg.segment.ptr"] + offset)
            if "byref" in argument.attributes.keywords
            else from_bytes(
                Lanes(np.tile(self.segment[offset:][: argument.type.store_size], (lanes, 1))), argument.type
            )
            for argument, offset in zip(self.kernel.arguments, self.offsets)
        ]


def interpret(
    module: Module,
    name: str,
    target: Target,
    grid: Triple,
    block: Triple,
    args: Sequence[object],
    lds: int,
    max_steps: int,
) -> Outcome:
    """The arrays in `args` stay as they are."""
    kernel, launch = find_kernel(module, name), Launch(target, grid, block)
    schedules: dict[Function, Schedule] = {}
    batch, groups = max(BATCH_LANES // launch.group_lanes, 1), math.prod(grid)
    with np.errstate(all="ignore"):
        setup = _Setup(module, kernel, launch, args, lds)
        for first in range(0, groups, batch):
            count = min(batch, groups - first)
            state = State(launch, first, count)
            launch.memory.start_groups(count, launch.group_lanes, setup.lds_doubt)
            Runner(state, schedules, max_steps).run(kernel, setup.arguments(state.size))
    return Outcome(launch, setup.buffers)
