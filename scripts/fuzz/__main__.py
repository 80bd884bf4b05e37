"""Tries wavec on random kernels and on damaged files: PYTHONPATH=scripts python -m fuzz --help"""

from __future__ import annotations

import argparse
import os
import resource
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

from fuzz.campaign import REFUSED, Judge, Verdict, judge_all
from fuzz.readers import ACCEPTED, FORMS, Mutants, Samples
from fuzz.reducer import reduce
from fuzz.trials import AGREES, FAULTS, UNCHANGED, UNDEFINED, WRONG, Trial

MEMORY_BYTES = 2 << 30  # for a process that reads damaged input


def _report(name: str, trial: Trial, verdict: Verdict) -> None:
    control = f" [llc {trial.control()}]" if verdict.kind in (WRONG, FAULTS) else ""
    setting = trial.setting
    print(
        f"{name} {setting.target}-w{setting.wave} -O{setting.opt_level} {verdict.kind}{control}: {verdict.detail}",
        flush=True,
    )


def _campaign(
    options: argparse.Namespace, judge: Judge, fine: Container[str], failed: Callable[[int, Verdict], None]
) -> Iterator[tuple[int, Verdict]]:
    """Stops at an interrupt or after too many failures, and says where to go on."""
    seeds = range(options.first, options.first + options.count)
    left, failures = set(seeds), 0
    with suppress(KeyboardInterrupt):
        for seed, verdict in judge_all(judge, seeds, options.jobs, options.seconds):
            left.remove(seed)
            yield seed, verdict
            if verdict.kind not in fine:
                options.output.mkdir(parents=True, exist_ok=True)
                failed(seed, verdict)
                if (failures := failures + 1) >= options.failures:
                    break
    if left:
        print(f"stopped; the seeds that are left are in: {min(left)} {seeds.stop - min(left)}")


def _summary(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())


def _run(options: argparse.Namespace) -> int:
    def judge(seed: int) -> Verdict:
        return Trial.from_seed(seed, seed % options.verify_every == 0, options.small).judge(agreed)

    def failed(seed: int, verdict: Verdict) -> None:
        trial = Trial.from_seed(seed, small=options.small)
        trial.save(options.output / f"{seed}.ll")
        _report(str(seed), trial, verdict)

    counts: Counter[str] = Counter()
    fine = {AGREES, UNCHANGED, UNDEFINED}
    with open(options.ledger, "a+", buffering=1) as ledger:
        ledger.seek(0)
        agreed = set(ledger.read().split())
        for _, verdict in _campaign(options, judge, fine, failed):
            counts[verdict.kind] += 1
            if verdict.kind == AGREES:
                print(verdict.origin, file=ledger)
    print(f"{counts.total():,} kernels from seed {options.first}: {_summary(counts)}")
    return int(not counts.keys() <= fine)


def _mutate(options: argparse.Namespace) -> int:
    def failed(seed: int, verdict: Verdict) -> None:
        if not (verdict.origin and verdict.origin in reported):
            reported.add(verdict.origin)
            path, (mutant, _) = options.output / f"mutant-{seed}.{mutants.form(seed)}", mutants.make(seed)
            path.write_bytes(mutant.data)
            print(f"{path} {verdict.kind}: {verdict.detail}", flush=True)

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    mutants = Mutants(Samples(), [options.form] if options.form else FORMS)
    counts: dict[str, Counter[str]] = {form: Counter() for form in mutants.forms}
    fine = {ACCEPTED, REFUSED}
    reported: set[str] = set()
    for seed, verdict in _campaign(options, mutants.judge, fine, failed):
        counts[mutants.form(seed)][verdict.kind] += 1
    for form, found in counts.items():
        print(f"{found.total():,} .{form} from {len(mutants.samples[form])} samples: {_summary(found)}")
    total = sum(counts.values(), Counter[str]())
    print(f"{total.total():,} inputs from seed {options.first}: {_summary(total)}")
    return int(not total.keys() <= fine)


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


def _add_range(parser: argparse.ArgumentParser, seconds: float) -> None:
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="how many processes (default: %(default)s)")
    parser.add_argument("--output", type=Path, default=Path("build/fuzz"), help="where to save (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=seconds, help="processor time for each (default: %(default)s)")
    parser.add_argument("--failures", type=int, default=20, help="stop after so many (default: %(default)s)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="try the kernels of a range of seeds, and save those that fail")
    _add_range(run, seconds=60)
    run.add_argument("--verify-every", type=int, default=1, metavar="N", help="use verify=True on every Nth seed only")
    run.add_argument("--small", action="store_true", help="make kernels of about half the size")
    run.add_argument("--ledger", default=os.devnull, help="a file of the code that has agreed, which is not run again")
    mutate = commands.add_parser("mutate", help="give damaged files to the readers, and save one of each failure")
    _add_range(mutate, seconds=5)
    mutate.add_argument("--form", choices=sorted(set(FORMS)), help="only IR text, bitcode, assembly or code objects")
    commands.add_parser("replay", help="try saved kernels again").add_argument("files", nargs="+", type=Path)
    shrink = commands.add_parser("reduce", help="shrink saved kernels, from FILE.ll to FILE.min.ll")
    shrink.add_argument("files", nargs="+", type=Path)
    shrink.add_argument("--seconds", type=float, default=60, help="processor time for each (default: %(default)s)")
    options = parser.parse_args()
    return {"run": _run, "mutate": _mutate}.get(options.command, _replay)(options)


sys.exit(main())
