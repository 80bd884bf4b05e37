"""Reads a module from LLVM's text format or from bitcode."""

from __future__ import annotations

from wavec.errors import SourceError
from wavec.ir import limits
from wavec.ir.parse_module import ModuleParser
from wavec.ir.upgrade import upgrade_module
from wavec.ir.values import Module


def is_bitcode(source: bytes) -> bool:
    """Whether the source starts as bitcode does, bare or in its wrapper."""
    return source.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def _read_bitcode(source: bytes) -> Module:
    from wavec.ir.bitcode.module import read_bitcode  # most inputs are text, so this is loaded on demand

    return read_bitcode(source)


def read_module(source: bytes, filename: str = "<input>") -> Module:
    """The module in LLVM 22's terms, its functions numbered. Run the verifier before relying on its types."""
    try:
        limits.check_limit(len(source), limits.MAX_FILE_BYTES, "the file's size in bytes", -1)
        module = _read_bitcode(source) if is_bitcode(source) else ModuleParser(source).parse()
        upgrade_module(module)
    except SourceError as error:
        if filename.endswith((".hip", ".cl", ".cu", ".c", ".cpp")):
            advice = "wavec takes LLVM IR, so compile source code with `clang -S -emit-llvm` first"
            raise SourceError(f"{error.message}; {advice}", error.position).locate(source, filename) from None
        raise error.locate(source, filename) from None
    return module
