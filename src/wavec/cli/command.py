"""What all commands do alike: how they report errors, and how they end."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module

import wavec
from wavec.errors import Error, SourceError

if wavec.TYPE_CHECKING:
    from collections.abc import Callable


def run_command(
    name: str, action: Callable[[list[str]], int | None], arguments: list[str] | None, collect: bool = True
) -> int:
    """The exit status of `action`. Without `arguments` it takes the process's own.

    A command that handles one module saves time with `collect=False`: a module's cycles all live to the end, and a
    process that is ours ends without freeing them.
    """
    pauses = not collect and gc.isenabled()
    if pauses:
        gc.disable()
    try:
        status = _status(name, action, sys.argv[1:] if arguments is None else arguments)
        if arguments is None and not collect:
            sys.stderr.flush()
            os._exit(status)
        return status
    finally:
        if arguments is None:
            gc.freeze()  # or the interpreter's last collection walks all that was built
        if pauses:
            gc.enable()


def _status(name: str, action: Callable[[list[str]], int | None], arguments: list[str]) -> int:
    try:
        try:
            return action(arguments) or 0
        finally:
            sys.stdout.flush()
    except Error as error:
        report(error_text(name, error))
        return 1
    except BrokenPipeError:  # the reader has left; spare it the failing flush at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130


def error_text(name: str, error: Error) -> str:
    return str(error) if isinstance(error, SourceError) else f"{name}: error: {error}"


def report(message: str) -> None:
    print(message, file=sys.stderr)


def is_compiled() -> bool:
    return not (import_module("wavec.codegen.context").__file__ or "").endswith(".py")


def version_text() -> str:
    if not is_compiled():
        return f"wavec {wavec.__version__}, interpreted (install it where there is a C compiler for full speed)"
    return f"wavec {wavec.__version__}, compiled with mypyc"


def detach_numbers(arguments: list[str], letters: str) -> list[str]:
    """Spell flags such as -O2 and -j4 as -O=2 and -j=4."""
    return [
        f"{word[:2]}={word[2:]}" if word[2:].isdigit() and word[0] == "-" and word[1] in letters else word
        for word in arguments
    ]
