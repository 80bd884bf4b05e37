"""Measures `wavec check` on mutants of sound assembly, each with one wait or NOP removed or weakened by one.

    wavec compile -S k.ll --target gfx942 -o k.s && python scripts/check_mutants.py k.s

A mutant is caught if it has more findings than the original. Every mutant counts, needed or not.
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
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


def link(assembly: str) -> bytes:
    """The code object that LLVM 22 makes of it."""
    target = re.findall(r'amdgcn_target ".*?-(gfx\w+)', assembly)[0]
    wave = ["-mattr=+wavefrontsize64"] * (".amdhsa_wavefront_size32 0" in assembly)
    with tempfile.TemporaryDirectory() as folder:
        unlinked, linked = Path(folder, "k.o"), Path(folder, "k.hsaco")
        assemble = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", *wave, "-filetype=obj"]
        subprocess.run([*assemble, "-o", unlinked], input=assembly.encode(), check=True)
        subprocess.run(["ld.lld-22", "-shared", unlinked, "-o", linked], check=True)
        return linked.read_bytes()


def trials(
    assembly: str, rng: random.Random, count: int, findings: Callable[[str], list[wavec.Finding]] = wavec.check
) -> Iterator[tuple[Mutant, bool]]:
    """Up to `count` mutants, each with whether it is caught."""
    lines = assembly.split("\n")
    original = len(findings(assembly))
    possible = list(mutants(lines))
    for mutant in rng.sample(possible, min(count, len(possible))):
        changed = "\n".join([*lines[: mutant.line], mutant.text, *lines[mutant.line + 1 :]])
        yield mutant, len(findings(changed)) > original


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="assembly with kernel descriptors")
    parser.add_argument("--count", type=int, default=4, help="mutants of each file (default: 4)")
    parser.add_argument("--pool", type=int, help="instead, draw so many from the mutants of all files together")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fences", action="store_true", help="check as with --fences")
    parser.add_argument("--link", action="store_true", help="check code objects, made by llvm-mc-22 and ld.lld-22")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    counts = dict.fromkeys(options.files, options.count)
    if options.pool:
        sizes = [sum(1 for _ in mutants(path.read_text().split("\n"))) for path in options.files]
        counts = Counter(rng.sample(options.files, min(options.pool, sum(sizes)), counts=sizes))

    def findings(assembly: str) -> list[wavec.Finding]:
        code = link(assembly) if options.link else assembly.partition(".amdgpu_metadata")[0]  # YAML is slow to read
        return wavec.check(code, fences=options.fences)

    tried, caught = Counter[str](), Counter[str]()
    for path, count in counts.items():
        for mutant, found in trials(path.read_text(), rng, count, findings):
            tried.update([mutant.kind, "all"])
            caught.update([mutant.kind, "all"] * found)
            if not found:
                print(f"{path}:{mutant.line + 1}: survives as `{mutant.text}`", flush=True)
    for kind in sorted(tried):
        print(f"{kind}: {caught[kind]} of {tried[kind]} caught, {caught[kind] / tried[kind]:.2%}")


if __name__ == "__main__":
    main()
