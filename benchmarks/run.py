"""Measures wavec beside LLVM 22, writes results.json, and redraws the tables and the chart in docs/.

example:
  python benchmarks/run.py
"""

from __future__ import annotations

import argparse
import contextlib
import datetime
import gc
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import peer
import report
import shapes
from cases import Case, all_cases

import wavec
from wavec.cli.command import version_text
from wavec.objfile.loader import load_code_object

WAVEC = Path(sys.executable).with_name("wavec")
WARM_ROUNDS = 5
PROCESS_ROUNDS = 10
PROCESS_KERNELS = ("saxpy_grid_stride", "flash_attention")
SHAPE_SIZES = {"straight": 10000, "branches": 2000, "loops": 400, "pressure": 6000, "functions": 1000}
SHAPE_TARGET = "gfx942"
PATIENCE = 8  # seconds, for llc on a stress shape
IDLE_SHARE = 0.8  # of the elapsed time, that a run spends on a processor if nothing else wants it
EMULATED_ELEMENTS = 1 << 22
Row = dict[str, Any]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(rounds: int, **actions: Callable[[], object]) -> dict[str, float]:
    """The shortest time of each. They take turns, so that both meet the same machine."""
    times = [{name: seconds(action) for name, action in actions.items()} for _ in range(rounds)]
    return {name: round(min(row[name] for row in times), 6) for name in actions}


class Commands:
    """Each compiler's commands for one IR file."""

    def __init__(self, ir: bytes, target: str, folder: Path) -> None:
        source = folder / "input.ll"
        source.write_bytes(ir)
        self.outputs = {name: folder / f"{name}.hsaco" for name in ("wavec", "llvm")}
        self.ours: peer.Command = [WAVEC, "compile", source, "--quiet", "--target", target, "-o", self.outputs["wavec"]]
        self.theirs = peer.build_commands(source, target, self.outputs["llvm"])

    def wavec(self) -> None:
        peer.run(*self.ours)

    def llvm(self, patience: float | None = None) -> None:
        for command in self.theirs:
            peer.run(*command, seconds=patience)


def measure_kernel(case: Case, folder: Path) -> Row:
    row: Row = {"family": case.family, "kernel": case.kernel, "target": case.target}
    commands = Commands(case.ir, case.target, folder)
    is_timed = case.kernel in PROCESS_KERNELS
    process = race(PROCESS_ROUNDS if is_timed else 1, wavec=commands.wavec, llvm=commands.llvm)
    if is_timed:
        row["process_seconds"] = process

    def compile_and_free() -> None:
        wavec.compile(case.ir, case.target)
        gc.collect()

    gc.collect()
    gc.freeze()  # so that the timed collection frees the compiler's objects, and walks no others
    row["seconds"] = race(
        WARM_ROUNDS, wavec=compile_and_free, llvm=lambda: peer.compile_in_process(case.ir, case.target)
    )
    gc.unfreeze()
    buffers = {}
    for name, path in commands.outputs.items():
        executed, buffers[name] = case.run(path.read_bytes())
        metadata = load_code_object(path.read_bytes()).kernel(case.kernel).metadata
        facts = {
            "executed": executed,
            "cycles": peer.static_cycles(path, case.target, case.kernel),
            "vgprs": metadata[".vgpr_count"],
            "scratch": metadata[".private_segment_fixed_size"],
        }
        for fact, value in facts.items():
            row.setdefault(fact, {})[name] = value
    for ours, theirs in zip(buffers["wavec"], buffers["llvm"], strict=True):
        check_agreement(ours, theirs, f"{case.kernel} on {case.target}")
    return row


def check_agreement(ours: Any, theirs: Any, what: str) -> None:
    """Floats may differ in their last bits, as the compilers fuse different multiplies."""
    if ours.dtype.kind in "iu":
        np.testing.assert_array_equal(ours, theirs, err_msg=what)
    else:
        tolerance = {2: 1e-2, 4: 1e-5, 8: 1e-12}[ours.itemsize]
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance, err_msg=what)


def measure_shape(shape: str, size: int, folder: Path) -> Row:
    small = Commands(shapes.generate(shape, size // 10).encode(), SHAPE_TARGET, folder)
    tenth = race(1, wavec=small.wavec)["wavec"]
    commands = Commands(shapes.generate(shape, size).encode(), SHAPE_TARGET, folder)
    times: dict[str, float | None] = {**race(1, wavec=commands.wavec), "llvm": None}
    with contextlib.suppress(subprocess.TimeoutExpired):
        times |= race(1, llvm=lambda: commands.llvm(PATIENCE))
    return {"shape": shape, "size": size, "seconds": times, "seconds_at_a_tenth": tenth}


def measure_emulator() -> Row:
    code = wavec.compile((report.ROOT / "examples/saxpy.ll").read_bytes(), SHAPE_TARGET)
    x, y = np.ones((2, EMULATED_ELEMENTS), np.float32)
    args = [x, y, np.float32(2), np.int32(EMULATED_ELEMENTS)]
    start = time.perf_counter()
    run = wavec.emulate(code.hsaco, "saxpy", EMULATED_ELEMENTS // 256, 256, args)
    elapsed = time.perf_counter() - start
    np.testing.assert_array_equal(y, 3)
    return {"elements": EMULATED_ELEMENTS, "instructions": run.instructions, "seconds": round(elapsed, 6)}


def describe_machine(start: float) -> Row:
    return {
        "date": datetime.date.today().isoformat(),
        "cpu": re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0] or platform.machine(),
        "cores": os.cpu_count(),
        "busy": sum(os.times()[:4]) < IDLE_SHARE * (time.perf_counter() - start),
        "python": platform.python_version(),
        "wavec": version_text(),
        "llvm": peer.version(),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    if missing := [tool for tool in peer.TOOLS if not shutil.which(tool)]:
        sys.exit(f"error: {', '.join(missing)} not found; install the packages llvm-22, lld-22 and clang-22")
    start = time.perf_counter()
    results: Row = {"kernels": [], "shapes": [], "patience": PATIENCE}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TRITON_CACHE_DIR=folder, TRITON_DEFAULT_FP_FUSION="1")
        for case in all_cases():
            print(case.family, case.kernel, case.target, flush=True)
            results["kernels"].append(measure_kernel(case, Path(folder)))
        for shape, size in SHAPE_SIZES.items():
            print(shape, size, flush=True)
            results["shapes"].append(measure_shape(shape, size, Path(folder)))
    results["emulator"] = measure_emulator()
    results["machine"] = describe_machine(start)
    report.RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    report.main()


if __name__ == "__main__":
    main()
