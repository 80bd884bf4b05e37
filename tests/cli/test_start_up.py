"""What the commands that compile load."""

import subprocess
import sys
from pathlib import Path

import pytest

from wavec.cli.command import is_compiled

SAXPY = Path(__file__).parents[2] / "examples/saxpy.ll"
LARGE_PASSES = {"wavec.passes.optimise", "wavec.passes.atomics", "wavec.passes.attributor", "wavec.ir.printer"}


@pytest.mark.parametrize(
    ("entry", "flags", "needless"),
    [
        ("wavec", ["compile", "-t", "gfx1100"], {"wavec.isa.text", *LARGE_PASSES}),
        ("llc", ["-mcpu=gfx1100"], LARGE_PASSES),
        ("opt", ["-mcpu=gfx1100", "-passes=amdgpu-attributor"], {"wavec.codegen.pipeline"}),
    ],
)
def test_a_command_loads_only_what_it_needs(entry, flags, needless, tmp_path):
    script = f"""
import os, sys
at_start = set(sys.modules)
os._exit = lambda status: print(*set(sys.modules) - at_start)
from wavec.cli.entry import {entry}
assert {entry}() == 0
"""
    command = [sys.executable, "-c", script, *flags, SAXPY, "-o", tmp_path / "out"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    needless = needless | {"argparse", "numpy", "rich", "wavec.emu", "wavec.isa.assembler", "wavec.cli.run"}
    if is_compiled():
        needless |= {"mypy_extensions", "re", "typing"}
    assert "wavec.ir.reader" in loaded
    assert not loaded & needless
