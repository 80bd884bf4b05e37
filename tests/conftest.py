import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def llvm():
    """Runs an LLVM 22 tool and returns its output: llvm("llc", "-mcpu=gfx942", stdin=text)."""
    if not shutil.which("llc-22"):
        reason = "LLVM 22, the test oracle, is not installed"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)

    def run(tool, *args, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run([f"{tool}-22", *map(str, args)], input=data, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout

    return run
