"""Reads a module from LLVM's text format."""

from __future__ import annotations

from wavec.errors import SourceError
from wavec.ir import limits
from wavec.ir.parse_module import ModuleParser
from wavec.ir.upgrade import upgrade_module
from wavec.ir.values import Module


def read_module(source: bytes, filename: str = "<input>") -> Module:
    """The module in LLVM 22's terms, its functions numbered. Run the verifier before relying on its types."""
    try:
        limits.check_limit(len(source), limits.MAX_FILE_BYTES, "the file's size in bytes", -1)
        module = ModuleParser(source).parse()
        upgrade_module(module)
    except SourceError as error:
        raise error.locate(source, filename) from None
    return module
