"""Reading and writing the files that commands name. "-" is standard input or output."""

from __future__ import annotations

import os
import stat
import sys

from wavec.errors import Error


def read_input(path: str) -> bytes:
    try:
        if path == "-":
            return sys.stdin.buffer.read()
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error


def input_name(path: str) -> str:
    """How messages name an input."""
    return "<stdin>" if path == "-" else path


def make_directory(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the directory {path}: {error.strerror}") from error


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    if path == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is None or stat.S_ISREG(mode):
            _replace(os.path.realpath(path), data, mode)
        else:  # a device or a pipe must stay what it is
            with open(path, "wb") as file:
                file.write(data)
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror}") from error


def _replace(path: str, data: bytes, mode: int | None) -> None:
    temporary = os.path.join(os.path.dirname(path), f".wavec-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
