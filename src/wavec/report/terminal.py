"""A report in the terminal. Names and source lines go in as `Text`, so nothing in them is taken for markup."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wavec.report import sections
from wavec.report.facts import Kernel
from wavec.report.sections import Section
from wavec.report.sources import Sources

PLAIN_WIDTH = 120  # where there is no terminal to ask
_MOST_ROWS = 8


def print_report(console: Console, kernels: Sequence[Kernel], sources: Sources, everything: bool) -> None:
    for section in sections.comparisons(kernels):
        _print_section(console, section, everything)
    for kernel in kernels:
        figures = "  ".join(f"{name} {value}" for name, value in sections.figures(kernel.usage).items())
        console.print(Text(sections.title(kernel), "bold reverse"), Text(figures), "", sep="\n")
        for section in (
            *sections.limits(kernel),
            *sections.advice(kernel),
            *sections.details(kernel, sources, everything),
        ):
            _print_section(console, section, everything)


def _print_section(console: Console, section: Section, everything: bool) -> None:
    console.print(Text(section.title, "bold cyan"))
    for paragraph in section.paragraphs:
        console.print(Padding(Text(paragraph), (0, 0, 0, 2), expand=False))
    rows = section.rows if everything or not section.may_be_cut else section.rows[:_MOST_ROWS]
    if rows:
        table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
        for column, cell in zip(section.columns, rows[0].cells):
            table.add_column(Text(column), justify="right" if isinstance(cell, int) else "left", overflow="fold")
        for row in rows:
            table.add_row(*(Text(str(cell)) for cell in row.cells))
        console.print(table)
    if len(rows) < len(section.rows):
        console.print(Text(f"  and {len(section.rows) - len(rows)} more; --all lists them", "dim"))
    console.print()
