"""`wavec targets`: the supported processors."""

from __future__ import annotations

import argparse
import textwrap

from wavec.target.budget import hardware
from wavec.target.processors import ALIASES, MODES, PROCESSORS, find_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", help="a processor or target id, to list its features")


def run(options: argparse.Namespace) -> int:
    target = find_target(options.target) if options.target else None
    rows = [["processor", "wave", "VGPRs", "LDS KiB", "waves/SIMD", "settings", "also named"]]
    rows += [_row(name) for name in ([target.name] if target else PROCESSORS)]
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
    if target:
        print("\n" + textwrap.fill("features: " + " ".join(sorted(target.features)), 100, break_on_hyphens=False))
    return 0


def _row(name: str) -> list[str]:
    target = find_target(name)
    sizes = hardware(target)
    settings = [mode for mode in ("xnack", "sramecc", "cumode", "tgsplit") if target.has(MODES[mode])]
    aliases = [alias for alias, meaning in ALIASES.items() if meaning == name]
    numbers = [str(sizes.vgprs), str(sizes.lds >> 10), str(sizes.max_waves)]
    return [name, "32, 64" if target.generation >= 10 else "64", *numbers, ", ".join(settings), ", ".join(aliases)]
