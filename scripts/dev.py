"""Installs this checkout into .venv if it has changed, then runs the example, the tests or the benchmark there.

It needs only Python. WAVEC_VENV names another environment, and WAVEC_INTERPRETED=1 skips the C build.

examples:
  python3 scripts/dev.py example
  python3 scripts/dev.py test -k atomic
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("WAVEC_VENV", ROOT / ".venv")).resolve()
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
BUILD_FILES = ["pyproject.toml", "setup.py", "LICENSE", "README.md", "src/wavec/**/*"]
BUILD_FILES += [
    "scripts/train_build.py",
    "scripts/training.zip",
    "scripts/fuzz/*.py",
]  # for the guiding profile
SAXPY = "arange:f32:1024 ones:f32:1024 f32:2 1024"

# The extras that each job needs, and its command.
JOBS = {
    "example": ("", f"wavec run examples/saxpy.ll --target gfx942 --grid 4 {SAXPY}"),
    "test": ("[dev,tinygrad,triton]" if sys.platform == "linux" else "[dev,tinygrad]", "pytest -q -n auto"),
    "benchmark": ("[triton]", "python benchmarks/run.py"),
}


def run(*command: str | Path) -> None:
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    program = shutil.which(command[0], path=path) or command[0]
    if status := subprocess.run([program, *command[1:]], cwd=ROOT, env=os.environ | {"PATH": path}).returncode:
        sys.exit(status)


def pip(*arguments: str | Path) -> None:
    run("python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def source_files() -> list[Path]:
    found = (path for pattern in BUILD_FILES for path in ROOT.glob(pattern))
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


def installed_wheel() -> Path:
    """The wheel of the sources as they are now. It is built from a copy, so no earlier build can leak into it."""
    files = {path.relative_to(ROOT): path.read_bytes() for path in source_files()}
    settings = [os.environ.get(name) for name in ("WAVEC_INTERPRETED", "MYPYC_OPT_LEVEL")]
    code = [item for item in files.items() if item[0].name != "README.md"]
    kept = VENV / "wheels" / hashlib.sha256(repr((settings, code)).encode()).hexdigest()[:16]
    if not kept.exists():
        print("Building wavec. With a C compiler this takes a few minutes, once.", flush=True)
        shutil.rmtree(kept.parent, ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            wheels = Path(folder, "wheels")
            pip("wheel", "--no-deps", "--wheel-dir", wheels, folder)
            pip("install", "--no-deps", "--force-reinstall", *wheels.iterdir())
            shutil.move(wheels, kept)
    return next(kept.iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the job's command")
    options = parser.parse_args()
    extras, command = JOBS[options.job]
    if not shutil.which("pip", path=BIN):
        run(sys.executable, "-m", "venv", "--upgrade-deps", VENV)  # old pips write commands that start slowly
    pip("install", f"{installed_wheel()}{extras}")
    words = [*command.split(), *options.arguments]
    print(f"$ {shlex.join(words)}", flush=True)
    run(*words)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - nothing has checked the version yet
        sys.exit("error: wavec needs Python 3.11 or later")
    main()
