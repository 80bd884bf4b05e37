"""Draws the tables and the chart in docs/ from results.json: python benchmarks/report.py"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks/results.json"
TABLES = ROOT / "docs/benchmark-results.md"
CHART = ROOT / "docs/benchmark-chart.svg"
Row = dict[str, Any]


def ratio(rows: Iterable[Row], fact: str) -> float:
    """wavec's figure over LLVM's: the geometric mean over the rows that have both."""
    return geometric_mean(row[fact]["wavec"] / row[fact]["llvm"] for row in rows if all(row[fact].values()))


def groups(results: Row) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in sorted(results["kernels"], key=lambda row: row["family"] == "atomics"):
        found.setdefault(f"{row['family']}, {row['target']}", []).append(row)
    return found


def conditions(machine: Row) -> str:
    return (
        f"{machine['wavec']}; LLVM {machine['llvm']}; Python {machine['python']}; "
        f"{machine['cpu']}, {machine['cores']} cores; {machine['date']}"
        + ("; BUSY MACHINE, TIMES UNRELIABLE" if machine["busy"] else "")
    )


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] + ["---:"] * (len(heads) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _pair(figures: Row, scale: int = 1, form: str = ",") -> str:
    return " / ".join("none" if figures[who] is None else f"{figures[who] * scale:{form}}" for who in ("wavec", "llvm"))


def _timing(row: Row, fact: str) -> list[str]:
    return [f"{row['kernel']}, {row['target']}", _pair(row[fact], 1000, ",.2f"), f"{1 / ratio([row], fact):.1f}x"]


def _summary(name: str, rows: list[Row]) -> list[str]:
    least = 1 / max(ratio([row], "seconds") for row in rows)
    quality = [f"{ratio(rows, fact):.2f}" for fact in ("executed", "cycles", "vgprs")]
    return [name, str(len(rows)), f"{1 / ratio(rows, 'seconds'):.1f}x", f"{least:.1f}x", *quality]


def _shape(row: Row, patience: int) -> list[str]:
    ours, theirs = row["seconds"]["wavec"], row["seconds"]["llvm"]
    times = [f"{row['seconds_at_a_tenth']:.2f}", f"{ours:.2f}", f"{theirs:.2f}" if theirs else f"stopped at {patience}"]
    return [row["shape"], f"{row['size']:,}", *times]


def tables(results: Row) -> str:
    kernels, emulator = results["kernels"], results["emulator"]
    facts = {"executed": "instructions executed", "cycles": "llvm-mca cycles", "vgprs": "VGPRs"}
    sections = [
        "# Benchmark results",
        "Written by `benchmarks/run.py` from `benchmarks/results.json`. [Benchmarks](benchmarks.md) gives the method.\n"
        "Instructions, cycles and registers are counts and estimates, not timings on a GPU.",
        f"{conditions(results['machine'])}.",
        "## Summary",
        "Geometric means. The last three columns are wavec's figure over LLVM's, so lower is better.",
        _table(
            ["family, target", "kernels", "compiles faster by", "least", *facts.values()],
            [_summary(name, rows) for name, rows in groups(results).items()],
        ),
        "## Each kernel",
        "Each pair is wavec / LLVM.",
        _table(
            ["kernel", "warm compile, ms", "faster by", *facts.values(), "scratch bytes"],
            [[*_timing(row, "seconds"), *(_pair(row[fact]) for fact in [*facts, "scratch"])] for row in kernels],
        ),
        "## Whole process",
        _table(
            ["kernel", "wavec / llc and ld.lld, ms", "faster by"],
            [_timing(row, "process_seconds") for row in kernels if "process_seconds" in row],
        ),
        "## Stress shapes",
        _table(
            ["shape", "size", "wavec at a tenth of the size, s", "wavec, s", "llc and ld.lld, s"],
            [_shape(row, results["patience"]) for row in results["shapes"]],
        ),
        "## Emulator",
        f"saxpy over {emulator['elements']:,} elements takes {emulator['seconds']:.2f} s: "
        f"{emulator['instructions'] / emulator['seconds'] / 1e6:.1f} million wave-instructions a second.",
    ]
    return "\n\n".join(sections) + "\n"


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _panel(left: int, title: str, note: str, values: list[float], form: str, colour: str) -> list[str]:
    """A bar for each value, and a line where LLVM stands."""
    unit = 230 / max(math.ceil(max(values) * 4) / 4, 1)
    parts = [_text(left, 26, title, 'font-weight="bold" font-size="14"'), _text(left, 43, note, 'fill="#57606a"')]
    for index, value in enumerate(values):
        top = 56 + 28 * index
        parts.append(f'<rect x="{left}" y="{top}" width="{value * unit:.1f}" height="20" rx="2" fill="{colour}"/>')
        parts.append(_text(left + max(value, 1) * unit + 6, top + 15, form.format(value), 'font-weight="bold"'))
    bottom = 56 + 28 * len(values)
    parts.append(f'<path d="M{left + unit:.1f} 51V{bottom}" stroke="#24292f" stroke-dasharray="3 2"/>')
    return [*parts, _text(left + unit, bottom + 13, "LLVM", 'text-anchor="middle"')]


def chart(results: Row) -> str:
    found = groups(results)
    height = 104 + 28 * len(found)
    speeds = [1 / ratio(rows, "seconds") for rows in found.values()]
    executed = [ratio(rows, "executed") for rows in found.values()]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" viewBox="0 0 760 {height}" '
        'font-family="sans-serif" font-size="12" fill="#24292f">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        *(_text(122, 71 + 28 * index, name, 'text-anchor="end"') for index, name in enumerate(found)),
        *_panel(130, "Compile speed over LLVM -O3", "warm, in process; higher is better", speeds, "{:.1f}x", "#d1462f"),
        *_panel(
            450, "Instructions executed, over LLVM's", "on the emulator; lower is better", executed, "{:.2f}", "#3b7dc4"
        ),
        _text(380, height - 10, conditions(results["machine"]), 'text-anchor="middle" font-size="10" fill="#57606a"'),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def main() -> None:
    results = json.loads(RESULTS.read_text())
    TABLES.write_text(tables(results))
    CHART.write_text(chart(results))
    print(TABLES.read_text())


if __name__ == "__main__":
    main()
