"""A slice of the differential fuzzer, and the kernels that it once found faults with."""

from pathlib import Path

import pytest
from fuzz.reducer import reduce
from fuzz.trials import AGREES, UNCHANGED, WRONG, Trial

import wavec


@pytest.mark.parametrize("seed", range(42))
def test_random_kernel(seed):
    verdict = Trial.from_seed(seed).judge()
    assert verdict.kind == AGREES, verdict.detail


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("found").glob("*.ll")), ids=lambda path: path.stem)
def test_former_fault(path):
    verdict = Trial.load(path).judge()
    assert verdict.kind == AGREES, verdict.detail


def test_a_planted_fault_is_found_and_reduced(monkeypatch):
    def miscompile(trial):
        return wavec.compile(trial.text.replace("= sub ", "= xor "), trial.setting.target, wave=trial.setting.wave)

    monkeypatch.setattr(Trial, "compile", miscompile)
    trials = sorted((t for t in map(Trial.from_seed, range(300)) if "= sub " in t.text), key=lambda t: len(t.text))
    trial = next(trial for trial in trials if trial.judge().kind == WRONG)
    small = reduce(trial, float("inf"))
    assert small.judge().kind == WRONG
    assert "= sub " in small.text and small.text.count(" = ") < trial.text.count(" = ") / 2


def test_llc_s_code_agrees_with_the_interpreter(llvm):
    results = [Trial.from_seed(seed).control() for seed in range(6)]
    assert set(results) - {"fails"} == {AGREES}  # llc cannot compile some of these kernels


def test_only_the_very_code_that_agreed_is_not_run_again(monkeypatch):
    agreed = {Trial.from_seed(0).judge().origin}
    assert Trial.from_seed(0).judge(agreed).kind == UNCHANGED
    assert Trial.from_seed(1).judge(agreed).kind == AGREES
    monkeypatch.setattr(Trial, "compile", lambda trial: wavec.compile(trial.text, trial.setting.target, opt_level=0))
    assert Trial.from_seed(0).judge(agreed).kind != UNCHANGED
