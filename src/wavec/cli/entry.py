"""Where the installed commands start. Each loads its code only once the process is ready for it."""

from __future__ import annotations

import gc
import sys
from importlib import import_module

from wavec.cli.command import is_compiled


def wavec() -> int:
    return _start("wavec.cli.main", sys.argv[1:2] == ["compile"])


def llc() -> int:
    return _start("wavec.cli.llc", True)


def opt() -> int:
    return _start("wavec.cli.opt", True)


def _start(module: str, only_compiles: bool) -> int:
    if only_compiles:
        gc.disable()
        _load_vectors_alone()
    return int(import_module(module).main())


def _load_vectors_alone() -> None:
    """Loads `librt.vecs` without `typing`, which would be a fifth of a process that compiles a small kernel.

    It imports `mypy_extensions`, and so `typing`, for the classes that interpreted code names in `vec[i64]`. In the
    compiled build only compiled code makes vectors, so in a process that is ours any classes will do.
    """
    if "mypy_extensions" in sys.modules or not is_compiled():
        return
    sys.modules["mypy_extensions"] = stand_in = type(sys)("mypy_extensions")
    vars(stand_in)["__getattr__"] = lambda name: type(name, (), {})
    try:
        import_module("librt.vecs")
    finally:
        del sys.modules["mypy_extensions"]
