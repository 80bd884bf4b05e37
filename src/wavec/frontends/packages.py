"""What both front ends need to know about installed packages."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import wavec


@contextmanager
def needs(package: str, version: str) -> Iterator[None]:
    """Says what to install when an import from `package` fails."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        advice = f"wavec.{package} needs {package} {version} ({error.msg}); run: pip install 'wavec[{package}]'"
        raise type(error)(advice, name=error.name) from None


def build_id() -> str:
    """Names this compiler in the front ends' caches, so that another version or an edited one never meets old code."""
    return f"wavec-{wavec.__version__}-{_source_digest()}"


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(wavec.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".tsv", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
