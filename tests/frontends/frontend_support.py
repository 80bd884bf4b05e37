import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def require(package):
    """Imports a front end. Where it is absent, the test or its module is skipped, or fails under CI."""
    if os.environ.get("CI"):
        return importlib.import_module(package)
    return pytest.importorskip(package, reason=f"{package} is not installed; run: pip install 'wavec[{package}]'")


def python(*args, **environment):
    """The output of a new interpreter."""
    command = [sys.executable, *map(str, args)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
