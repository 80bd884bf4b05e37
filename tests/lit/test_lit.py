"""Every .ll file under this directory is one test, run by lit."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.ll")), ids=lambda path: path.relative_to(ROOT).as_posix())
def test_run_lines(path, tmp_path):
    lit = [sys.executable, "-c", "from lit.main import main; main()", "-v", "-j1", f"-Doutput={tmp_path}", str(path)]
    done = subprocess.run(lit, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
