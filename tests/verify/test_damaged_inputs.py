"""A slice of the mutation fuzzer, and its ways of noticing a failure."""

import os
import signal
from collections import Counter

import pytest
from fuzz.campaign import CRASHES, HANGS, REFUSED, Verdict, judge_all
from fuzz.readers import ACCEPTED, Mutants, Samples

import wavec
from wavec.errors import InternalError

SAMPLES = Samples()


@pytest.mark.parametrize(("form", "count"), [("ll", 1000), ("bc", 300), ("s", 300), ("hsaco", 300)])
def test_damaged_input_gives_a_result_or_our_error(form, count, request):
    if form == "bc":
        request.getfixturevalue("llvm")
    verdicts = dict(judge_all(Mutants(SAMPLES, [form]).judge, range(count), 1, 30))
    assert {seed: found for seed, found in verdicts.items() if found.kind not in (ACCEPTED, REFUSED)} == {}
    kinds = Counter(verdict.kind for verdict in verdicts.values())
    assert kinds.total() == count and min(kinds[ACCEPTED], kinds[REFUSED]) > count / 20


def test_an_internal_error_is_a_failure(monkeypatch):
    def check(*args, **options):
        raise InternalError("planted")

    mutants = Mutants(SAMPLES, ["s"])
    monkeypatch.setattr(wavec, "check", check)
    verdict = mutants.judge(0)
    assert verdict.kind == CRASHES and "planted" in verdict.detail


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_seed_gets_one_verdict_though_workers_die(jobs):
    def judge(seed):
        while seed == 70:
            pass
        if seed in (5, 119):
            os.kill(os.getpid(), signal.SIGKILL)
        return Verdict(ACCEPTED, str(1 / (seed - 9)))

    found = sorted((seed, verdict.kind) for seed, verdict in judge_all(judge, range(120), jobs, 0.2))
    failures = {5: CRASHES, 9: CRASHES, 70: HANGS, 119: CRASHES}
    assert found == [(seed, failures.get(seed, ACCEPTED)) for seed in range(120)]
