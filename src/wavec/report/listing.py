"""A kernel's facts, with the code and the sizes that only the page shows, and the means to follow its advice."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wavec.report.facts import Kernel
from wavec.report.occupancy import Footprint
from wavec.report.places import Places


class Line(NamedTuple):
    """Of assembly. `kind` is empty for a label."""

    text: str
    kind: str = ""
    ir_line: int = 0
    pressure: int = 0


@dataclass(frozen=True)
class Explained:
    kernel: Kernel
    footprint: Footprint
    lines: Callable[[], Iterable[Line]]
    places: Places | None = None
    followers: list[Callable[[], str]] = field(default_factory=list)  # the IR after each line of advice
