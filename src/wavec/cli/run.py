"""`wavec run`: emulates a kernel on arguments from the command line."""

from __future__ import annotations

import argparse
import io
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from wavec.cli.command import report
from wavec.cli.files import make_directory, write_atomically
from wavec.cli.kernel_arguments import parse_arguments
from wavec.cli.launches import add_launch_arguments, choose_kernel, code_object, default_block
from wavec.emu import scheduler
from wavec.emu.arguments import label, parameters
from wavec.emu.arrays import Array
from wavec.emu.launch import emulate

QUIET_SECONDS = 1.0  # before the progress bar appears


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a code object, or LLVM IR to compile first")
    add_launch_arguments(parser)
    parser.add_argument("--races", action="store_true", help="report LDS races between waves")
    parser.add_argument("--save", metavar="DIR", help="write the buffers there after the run, as arg0.npy and so on")


def run(options: argparse.Namespace) -> int:
    hsaco = code_object(options.file, options.target)
    kernel = choose_kernel(hsaco, options.kernel)
    wanted, args = parameters(kernel), parse_arguments(kernel, options.arguments)
    buffers = {index: (value, value.tobytes()) for index, value in enumerate(args) if isinstance(value, np.ndarray)}
    if options.save:
        make_directory(options.save)
    block = options.block or default_block(kernel)
    with _progress_bar() as progress:
        result = emulate(
            hsaco, kernel.name, options.grid, block, args, options.lds, options.max_steps, progress, options.races
        )
    print(f"{kernel.name} on emulated {kernel.target.name}: {result.instructions:,} wave-instructions")
    for index, (array, before) in buffers.items():
        shape = "x".join(map(str, array.shape))
        outcome = "unchanged" if array.tobytes() == before else _summary(array)
        print(f"{label(index, wanted[index])}, {shape} {array.dtype}: {outcome}")
        if options.save:
            _save(os.path.join(options.save, f"arg{index}.npy"), array)
    if options.save:
        print(f"saved the buffers in {options.save}")
    for race in result.races:
        report(f"wavec: error: {race}")
    return int(bool(result.races))


@contextmanager
def _progress_bar() -> Iterator[scheduler.Progress]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, shown_from = bar.add_task("work-groups"), time.monotonic() + QUIET_SECONDS

    def update(finished: int, total: int) -> None:
        bar.update(task, completed=finished, total=total)
        if time.monotonic() >= shown_from:
            bar.start()

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


def _summary(array: Array) -> str:
    flat = array.reshape(-1)
    shown = [*flat[:6], "...", *flat[-2:]] if flat.size > 8 else list(flat)
    text = f"[{' '.join(map(str, shown))}]"
    if flat.dtype.kind in "iuf" and flat.size > 8:
        with np.errstate(all="ignore"):
            text += f", min {flat.min()!s}, max {flat.max()!s}, mean {flat.mean(dtype=np.float64):.6g}"
    return text


def _save(path: str, array: Array) -> None:
    data = io.BytesIO()
    np.save(data, array)
    write_atomically(path, data.getvalue())
