"""Judges a range of seeds in worker processes, so that a crash or a hang is a verdict like any other."""

from __future__ import annotations

import gc
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path

REFUSED, CRASHES, HANGS = "refused", "crashes", "hangs"
_BATCH = 50  # verdicts in one message
_FORK = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ""
    origin: str = ""  # tells one failure from another


Judge = Callable[[int], Verdict]


def crash(error: Exception) -> Verdict:
    place = traceback.extract_tb(error.__traceback__)[-1]
    origin = f"{place.name}, {Path(place.filename).name}:{place.lineno}"
    return Verdict(CRASHES, f"{error!r:.400} in {origin}", origin)


class _Worker:
    def __init__(self, judge: Judge, seeds: Sequence[int], seconds: float) -> None:
        self.seeds, self.reported = seeds, 0
        self.current = _FORK.RawValue("q", seeds[0])
        self.pipe, sender = _FORK.Pipe(duplex=False)
        self.process = _FORK.Process(target=self._work, args=(judge, seconds, sender), daemon=True)
        self.process.start()
        sender.close()

    def _work(self, judge: Judge, seconds: float, sender: Connection) -> None:
        self.pipe.close()  # so that it ends when its parent has gone
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()
        gc.disable()  # left to itself, the collector takes a third of the time
        for number, start in enumerate(range(0, len(self.seeds), _BATCH), 1):
            verdicts = []
            for seed in self.seeds[start : start + _BATCH]:
                self.current.value = seed
                # The signal is left to end the process, since compiled loops never run a handler.
                signal.setitimer(signal.ITIMER_PROF, seconds)
                try:
                    verdicts.append((seed, judge(seed)))
                except Exception as error:
                    verdicts.append((seed, crash(error)))
                signal.setitimer(signal.ITIMER_PROF, 0)
                gc.collect(0)
            sender.send(verdicts)
            if number % 40 == 0:
                gc.collect()

    def cause_of_death(self, seconds: float) -> Verdict:
        if self.process.exitcode == -signal.SIGPROF:
            return Verdict(HANGS, f"no result after {seconds} s of processor time")
        return Verdict(CRASHES, f"the process ended with status {self.process.exitcode}")


def judge_all(judge: Judge, seeds: Sequence[int], jobs: int, seconds: float) -> Iterator[tuple[int, Verdict]]:
    """Each seed once, nearly in order. Each may take so many seconds of processor time."""
    workers = [_Worker(judge, seeds[job::jobs], seconds) for job in range(min(jobs, len(seeds)))]
    try:
        while workers:
            ready = wait([worker.pipe for worker in workers])
            for worker in [worker for worker in workers if worker.pipe in ready]:
                try:
                    verdicts = worker.pipe.recv()
                except EOFError:
                    workers.remove(worker)
                    worker.process.join()
                    if worker.reported < len(worker.seeds):
                        if left := [seed for seed in worker.seeds[worker.reported :] if seed != worker.current.value]:
                            workers.append(_Worker(judge, left, seconds))
                        yield worker.current.value, worker.cause_of_death(seconds)
                else:
                    worker.reported += len(verdicts)
                    yield from verdicts
    finally:
        for worker in workers:
            worker.process.kill()
