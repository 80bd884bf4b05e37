"""Compiles many modules at once, on any executor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from wavec.compiler import Code, compile
from wavec.errors import Error


def compile_many(
    modules: Iterable[str | bytes | Mapping[str, Any]], executor: Executor | None = None, **keywords: Any
) -> list[Code | Error]:
    """Compile each module as `compile(module, **keywords)` does. One that fails has its error in its place.

    A module may also be a mapping of arguments for `compile`, such as `{"ir": text, "target": "gfx1100"}`; they
    override `keywords`. `executor` is any from `concurrent.futures`, Dask or the like; without one, this thread works.
    """
    if isinstance(modules, (str, bytes)):
        raise Error("compile_many takes a list of modules; use wavec.compile for one")
    jobs = [keywords | (dict(module) if isinstance(module, Mapping) else {"ir": module}) for module in modules]
    return list(executor.map(_attempt, jobs) if executor else map(_attempt, jobs))


def _attempt(arguments: dict[str, Any]) -> Code | Error:
    try:
        return compile(**arguments)
    except Error as error:
        return error
