"""What `wavec compile` loads."""

import subprocess
import sys
from pathlib import Path

from wavec.cli.command import is_compiled

SAXPY = Path(__file__).parents[2] / "examples/saxpy.ll"


def test_compile_loads_only_what_it_needs(tmp_path):
    script = """
import os, sys
at_start = set(sys.modules)
os._exit = lambda status: print(*set(sys.modules) - at_start)
from wavec.cli.main import main
assert main() == 0
"""
    command = [sys.executable, "-c", script, "compile", SAXPY, "--target=gfx1100", "-o", tmp_path / "saxpy.hsaco"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    needless = {"argparse", "numpy", "rich", "wavec.emu", "wavec.ir.printer", "wavec.isa.assembler", "wavec.cli.run"}
    needless |= {"wavec.isa.text", "wavec.passes.optimise", "wavec.passes.atomics", "wavec.passes.attributor"}
    if is_compiled():
        needless |= {"mypy_extensions", "re", "typing"}
    assert "wavec.compiler" in loaded
    assert not loaded & needless
