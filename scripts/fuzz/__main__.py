"""Compares wavec's code for random kernels with the interpreter: PYTHONPATH=scripts python -m fuzz --help"""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from fuzz.reducer import reduce
from fuzz.trials import AGREES, FAULTS, UNDEFINED, WRONG, Trial, Verdict


def _report(name: str, trial: Trial, verdict: Verdict) -> None:
    control = f" [llc {trial.control()}]" if verdict.kind in (WRONG, FAULTS) else ""
    setting = trial.setting
    print(
        f"{name} {setting.target}-w{setting.wave} -O{setting.opt_level} {verdict.kind}{control}: {verdict.detail}",
        flush=True,
    )


def _failures(counts: Counter[str]) -> int:
    return counts.total() - counts[AGREES] - counts[UNDEFINED]


def _run(options: argparse.Namespace) -> int:
    counts: Counter[str] = Counter()
    for seed in range(options.first, options.first + options.count):
        trial = Trial.from_seed(seed)
        verdict = trial.judge()
        counts[verdict.kind] += 1
        if verdict.kind not in (AGREES, UNDEFINED):
            options.output.mkdir(parents=True, exist_ok=True)
            trial.save(options.output / f"{seed}.ll")
            _report(str(seed), trial, verdict)
        if time.process_time() > options.seconds or _failures(counts) >= options.failures:
            break
    print(
        f"{counts.total()} kernels from seed {options.first}: "
        + ", ".join(f"{n} {kind}" for kind, n in counts.most_common())
    )
    return int(_failures(counts) > 0)


def _replay(options: argparse.Namespace) -> int:
    failures = 0
    for path in options.files:
        trial = Trial.load(path)
        if options.command == "reduce" and trial.judge().kind not in (AGREES, UNDEFINED):
            trial, path = reduce(trial, options.seconds), path.with_suffix(".min.ll")
            trial.save(path)
        verdict = trial.judge()
        failures += verdict.kind != AGREES
        _report(str(path), trial, verdict)
    return int(failures > 0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="try the kernels of a range of seeds, and save those that fail")
    run.add_argument("first", type=int, help="the first seed")
    run.add_argument("count", type=int, help="how many seeds")
    run.add_argument("--output", type=Path, default=Path("build/fuzz"), help="where to save (default: %(default)s)")
    run.add_argument("--seconds", type=float, default=float("inf"), help="stop after this much processor time")
    run.add_argument("--failures", type=int, default=20, help="stop after so many (default: %(default)s)")
    commands.add_parser("replay", help="try saved kernels again").add_argument("files", nargs="+", type=Path)
    shrink = commands.add_parser("reduce", help="shrink saved kernels, from FILE.ll to FILE.min.ll")
    shrink.add_argument("files", nargs="+", type=Path)
    shrink.add_argument("--seconds", type=float, default=60, help="processor time for each (default: %(default)s)")
    options = parser.parse_args()
    return _run(options) if options.command == "run" else _replay(options)


sys.exit(main())
