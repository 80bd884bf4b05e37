"""Measures `wavec check` on mutants of sound assembly, each with one wait or NOP removed or weakened by one.

    wavec compile -S k.ll --target gfx942 -o k.s && python scripts/check_mutants.py k.s

A mutant is caught if it has more findings than the original. A compiler also waits where nothing needs it, so a
mutant that survives may be sound.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import wavec

SITE = re.compile(r"\s*(s_wait|s_nop|v_nop)")


@dataclass(frozen=True)
class Mutant:
    line: int  # from 0
    text: str  # "" if the instruction is removed
    kind: str


def weakened(text: str) -> Iterator[str]:
    word, *rest = text.split()
    if word == "s_nop":
        yield from [f"s_nop {int(rest[0], 0) - 1}"] * (int(rest[0], 0) > 0)
    elif "depctr_" in text:
        yield from [text.replace(field, "") for field in rest] * (len(rest) > 1)
    elif word == "s_waitcnt":
        for count in re.finditer(r"(?<=\()\d+", text):
            yield f"{text[: count.start()]}{int(count[0]) + 1}{text[count.end() :]}"
    elif word.startswith("s_wait") and rest:
        for step in (1, 256) if word.endswith("cnt_dscnt") else (1,):
            yield " ".join([word, *rest[:-1], str(int(rest[-1], 0) + step)])


def mutants(lines: list[str]) -> Iterator[Mutant]:
    for number, line in enumerate(lines):
        if SITE.match(line):
            text = line.partition(";")[0].strip()
            kind = "NOP" if "_nop" in text else "ALU wait" if "depctr_" in text else "memory wait"
            yield from (Mutant(number, changed, kind) for changed in ["", *weakened(text)])


def trials(assembly: str, rng: random.Random, count: int, fences: bool = True) -> Iterator[tuple[Mutant, bool]]:
    """Up to `count` mutants, each with whether it is caught."""
    lines = assembly.partition(".amdgpu_metadata")[0].split("\n")
    original = len(wavec.check("\n".join(lines), fences=fences))
    possible = list(mutants(lines))
    for mutant in rng.sample(possible, min(count, len(possible))):
        changed = "\n".join([*lines[: mutant.line], mutant.text, *lines[mutant.line + 1 :]])
        yield mutant, len(wavec.check(changed, fences=fences)) > original


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="assembly with kernel descriptors")
    parser.add_argument("--count", type=int, default=4, help="mutants of each file (default: 4)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-fences", action="store_true", help="check with the default rules only")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    tried, caught = Counter[str](), Counter[str]()
    for path in options.files:
        for mutant, found in trials(path.read_text(), rng, options.count, not options.no_fences):
            tried.update([mutant.kind, "all"])
            caught.update([mutant.kind, "all"] * found)
            if not found:
                print(f"{path}:{mutant.line + 1}: survives as `{mutant.text}`", flush=True)
    for kind in sorted(tried):
        print(f"{kind}: {caught[kind]} of {tried[kind]} caught, {caught[kind] / tried[kind]:.1%}")


if __name__ == "__main__":
    main()
