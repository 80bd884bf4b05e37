"""A report as one HTML page that needs nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wavec.report import sections
from wavec.report.listing import Explained
from wavec.report.loops import SPILL, WAIT
from wavec.report.occupancy import steps
from wavec.report.places import printable
from wavec.report.sources import Sources, lines_of
from wavec.target.budget import hardware

_LONGEST_LINE = 400


def render_page(filename: str, ir: bytes, explained: Sequence[Explained], sources: Sources) -> str:
    places = explained[0].places
    source_rows, source_row_of = _source_pane(places.source_lines() if places else {}, sources)
    data = {
        "ir": [_clip(line) for line in lines_of(ir)] if places else [],
        "source": source_rows,
        "sourceRowOf": source_row_of,
        "kernels": [_kernel_data(each) for each in explained],
    }
    environment = Environment(loader=PackageLoader("wavec.report"), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html").render(
        filename=printable(filename),
        kernels=[each.kernel for each in explained],
        sections=sections,
        sources=sources,
        data=data,
    )


def _clip(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " ..."


def _source_pane(lines: dict[int, tuple[str, int]], sources: Sources) -> tuple[list[tuple[int, str]], dict[int, int]]:
    """All files one after another, each under a row with its name; and for each IR line, its row."""
    named: dict[str, set[int]] = {}
    for file, line in lines.values():
        named.setdefault(file, set()).add(line)
    rows: list[tuple[int, str]] = []
    row_of: dict[tuple[str, int], int] = {}
    for file, used in named.items():
        text = dict(enumerate(sources.lines(file), 1))
        rows.append((0, file if text else f"{file} was not found; name it with --source"))
        for line in sorted(used | text.keys()):
            row_of[file, line] = len(rows)
            rows.append((line, _clip(text.get(line, ""))))
    return rows, {ir_line: row_of[place] for ir_line, place in lines.items()}


def _kernel_data(explained: Explained) -> dict[str, Any]:
    kernel, footprint = explained.kernel, explained.footprint
    sizes = hardware(footprint.target)
    texts, kinds, ir_lines, pressures = zip(*explained.lines())
    return {
        "asm": texts,
        "marks": [kind if kind in (SPILL, WAIT) else "" if kind else "label" for kind in kinds],
        "irLines": ir_lines,
        "pressures": pressures,
        "budget": kernel.budget and kernel.budget.vgprs,
        "mostWaves": kernel.most_waves,
        "vgprs": {"used": kernel.usage.vgprs, "steps": steps(footprint.waves_for_vgprs, sizes.vgprs)},
        "lds": {"used": footprint.lds, "steps": steps(footprint.waves_for_lds, sizes.lds)},
    }
