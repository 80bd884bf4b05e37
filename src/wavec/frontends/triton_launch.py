"""Runs a Triton kernel on the emulator. Triton's own JIT specialises it, for a device that stands for the target."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, Heuristics, JITFunction, OutOfResources, driver

from wavec.emu import launch
from wavec.emu.faults import LaunchError
from wavec.frontends.triton_arguments import for_emulator, for_jit
from wavec.frontends.triton_stages import install, is_installed, uninstall
from wavec.target.budget import hardware
from wavec.target.machine import Target
from wavec.target.processors import find_target

MAX_THREADS = 1024
# Triton answers any other processor with a dump of its IR.
TRITON_TARGETS = re.compile(r"gfx(906|908|90a|942|950|1[12]\d\d)(:.*)?")


@dataclass(frozen=True, kw_only=True)
class Launch(launch.Run):
    """What a launch did. `kernel` is Triton's `CompiledKernel`, with `asm["amdgcn"]` and `asm["hsaco"]`."""

    kernel: Any


class _Driver:
    """As much of a Triton driver as compiling needs."""

    def __init__(self, target: Target) -> None:
        self.target = target

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.target.name, self.target.wave)

    def get_current_device(self) -> str:
        """The JIT keeps its kernels per device, so they never mix with those of another target or a real GPU."""
        return f"wavec:{self.target.name}"

    def get_current_stream(self, device: str) -> None:
        return None


@contextmanager
def compiling_for(target: Target) -> Iterator[None]:
    # Reading `driver.active` would look for a GPU.
    previous, was_installed = driver._active, is_installed()
    driver.set_active(_Driver(target))
    install()
    try:
        yield
    finally:
        driver.set_active(previous)
        if not was_installed:
            uninstall()


class EmulatedKernel:
    """Launched as a Triton kernel is: `kernel[grid](*args, **constants)`."""

    def __init__(self, kernel: Any, target: Target, settings: dict[str, Any]) -> None:
        if not isinstance(kernel, JITFunction | Autotuner | Heuristics):
            raise LaunchError(
                f"emulate takes a kernel, not a value of type {type(kernel).__name__}; "
                "decorate the function with @triton.jit, and leave TRITON_INTERPRET unset"
            )
        self.kernel, self.target, self.settings = kernel, target, settings
        if not isinstance(kernel, JITFunction):
            self.kernel = copy.copy(kernel)
            self.kernel.fn = EmulatedKernel(kernel.fn, target, settings)

    def __getitem__(self, grid: Any) -> Callable[..., Launch]:
        return partial(self.run, grid=grid)

    def __call__(self, *args: Any, **keywords: Any) -> Launch:
        raise LaunchError("a kernel needs a grid; write emulate(kernel)[grid](arguments)")

    def run(self, /, *args: Any, **keywords: Any) -> Launch:
        if isinstance(self.kernel, Autotuner):
            return self._run_first_fit(args, keywords)
        if isinstance(self.kernel, Heuristics):
            done: Launch = self.kernel.run(*args, **keywords)
            return done
        return self._run(keywords.pop("grid"), args, keywords)

    def _run_first_fit(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Launch:
        """The emulator keeps no time to tune by, so the first configuration that the target can hold is used."""
        tuner = self.kernel
        tuner.nargs = dict(zip(tuner.arg_names, args))
        for config in tuner.prune_configs(keywords):
            if config.pre_hook:
                config.pre_hook(tuner.nargs | keywords | config.all_kwargs())
            try:
                done: Launch = tuner.fn.run(*args, **keywords, **config.all_kwargs())
                return done
            except (OutOfResources, CompileTimeAssertionFailure) as error:
                refusal = error
        raise refusal

    def _run(self, grid: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Launch:
        function = self.kernel
        named = {name: value for name, value in keywords.items() if name in function.arg_names}
        options = {name: value for name, value in keywords.items() if name not in named}
        try:
            bound = function.signature.bind(*args, **named)
        except TypeError as error:
            raise LaunchError(f"{function.__name__}({', '.join(function.arg_names)}): {error}") from None
        bound.apply_defaults()
        given = dict(bound.arguments)
        bound.arguments.update({name: for_jit(name, value) for name, value in given.items()})
        with compiling_for(self.target):
            compiled = function.run(*bound.args, grid=None, warmup=True, **bound.kwargs, **options)
        metadata = compiled.metadata
        threads = metadata.num_warps * metadata.warp_size
        if metadata.shared > hardware(self.target).lds:
            raise OutOfResources(metadata.shared, hardware(self.target).lds, "shared memory")
        if threads > MAX_THREADS:
            raise OutOfResources(threads, MAX_THREADS, "threads")

        groups = launch.extent("grid", grid(given) if callable(grid) else grid, 0)
        kinds = compiled.src.signature
        values = [item for name, value in bound.arguments.items() for item in for_emulator(name, kinds[name], value)]
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            values.append(np.zeros(size * math.prod(groups), np.uint8) if size else None)
        run = launch.emulate(compiled.kernel, compiled.name, groups, threads, values, metadata.shared, **self.settings)
        return Launch(**vars(run), kernel=compiled)


def emulate(kernel: Any, target: str = "gfx942", **settings: Any) -> EmulatedKernel:
    """The kernel, compiled by wavec for `target` and run on the emulator: `emulate(kernel)[grid](*args, **constants)`.

    Pointers are NumPy arrays or CPU tensors, changed in place. `settings`, such as `max_steps` and `races`, are
    those of `wavec.emulate`.
    """
    if not isinstance(target, str) or not TRITON_TARGETS.fullmatch(target):
        raise LaunchError(
            f"Triton has no target {target!r}; choose gfx906, gfx908, gfx90a, gfx942, gfx950, "
            "or a gfx11 or gfx12 processor such as gfx1100 or gfx1201"
        )
    return EmulatedKernel(kernel, find_target(target), settings)
