"""Gives damaged copies of the project's own samples to the readers, which must give a result or a `wavec.Error`."""

from __future__ import annotations

import random
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path

import numpy as np

import wavec
from fuzz.campaign import REFUSED, Verdict, crash
from fuzz.kernels import MACHINES, Module
from fuzz.mutations import Texts, mutate_bytes
from wavec.cli.disasm import disassemble
from wavec.compiler import Source
from wavec.emu.arguments import parameters
from wavec.errors import InternalError
from wavec.ir.printer import print_module
from wavec.objfile.loader import load_code_object

ACCEPTED = "accepted"
# Of each 20 seeds. The shares follow the speed of the readers.
FORMS = [*["ll"] * 10, *["bc"] * 6, *["s"] * 3, "hsaco"]
_ROOT = Path(__file__).parents[2]
_FILES = ["examples/*.ll", "tests/**/*.ll", "tests/ir/breadth.sample"]
_LARGEST_KERNEL = 3500  # bytes of a generated sample
_LARGEST_LISTING = 70  # lines of code
Machine = tuple[str, int]


@dataclass(frozen=True)
class Sample:
    data: bytes
    machine: Machine


def _compile(data: bytes, machine: Machine, rng: random.Random) -> None:
    target, wave = rng.choice([machine, machine, rng.choice(MACHINES)])
    code = wavec.compile(data, target, wave=wave, opt_level=rng.choice([3, 3, 0]), verify=rng.random() < 0.03)
    if rng.random() < 0.1:
        _ = code.asm


def _reprint(data: bytes, machine: Machine, rng: random.Random) -> None:
    with Source(data, "") as source:
        printed = print_module(source.read())
    try:
        Source(printed.encode(errors="surrogateescape"), "").read()
    except wavec.Error as error:
        raise InternalError(f"the module was printed as text that cannot be read: {error}") from error


def _check(data: bytes, machine: Machine, rng: random.Random) -> None:
    target, wave = rng.choice([machine, (None, None)])
    for finding in wavec.check(data, target, wave=wave, fences=True, undefined=True):
        str(finding)


def _disassemble(data: bytes, machine: Machine, rng: random.Random) -> None:
    code = load_code_object(data)
    disassemble(code, code.functions(), with_descriptors=True)


def _emulate(data: bytes, machine: Machine, rng: random.Random) -> None:
    for kernel in [*load_code_object(data).kernels.values()][:1]:
        args = [
            np.zeros(1 << 18, np.uint8) if entry[".value_kind"] == "global_buffer" else bytes(entry[".size"] % 4096)
            for entry in parameters(kernel)
        ]
        wavec.emulate(data, kernel.name, 1, rng.choice([1, 65]), args, max_steps=200, races=True)


_USES: dict[str, list[Callable[[bytes, Machine, random.Random], None]]] = {
    "ll": [_compile, _compile, _compile, _reprint],
    "bc": [_compile, _compile, _compile, _reprint],
    "s": [_check],
    "hsaco": [_check, _disassemble, _emulate],
}


class Samples:
    """A property for each form, named as its files end. Bitcode needs `llvm-as-22`."""

    @cached_property
    def ll(self) -> list[Sample]:
        paths = sorted(path for pattern in _FILES for path in _ROOT.glob(pattern))
        texts = [re.sub(rb"(?m)^\s*;.*\n", b"", path.read_bytes()) for path in paths]
        made = [module for module in map(Module, range(600)) if len(module.text) <= _LARGEST_KERNEL]
        return [
            *map(Sample, texts, cycle(MACHINES)),
            *(Sample(module.text.encode(), (module.setting.target, module.setting.wave)) for module in made),
        ]

    @cached_property
    def bc(self) -> list[Sample]:
        done = [subprocess.run(["llvm-as-22"], input=s.data, capture_output=True, check=False) for s in self.ll]
        return [Sample(run.stdout, sample.machine) for run, sample in zip(done, self.ll) if not run.returncode]

    @cached_property
    def _compiled(self) -> list[tuple[wavec.Code, Machine]]:
        codes = []
        for sample in self.ll:
            with suppress(wavec.Error):  # some tests of passes are not whole programs
                codes.append((wavec.compile(sample.data, sample.machine[0], wave=sample.machine[1]), sample.machine))
        return [(code, at) for code, at in codes if len(re.findall(r"(?m)^\t[a-z]", code.asm)) <= _LARGEST_LISTING]

    @cached_property
    def s(self) -> list[Sample]:
        """Most are without their metadata, since YAML is slow to read, and half of those are bare instructions."""
        whole = [Sample(code.asm.encode(), machine) for code, machine in self._compiled]
        plain = [Sample(sample.data.partition(b"\t.amdgpu_metadata")[0], sample.machine) for sample in whole]
        bare = [Sample(re.sub(rb"(?m)^\t+\..*\n", b"", sample.data), sample.machine) for sample in plain]
        return [*whole[::4], *plain, *(sample for sample in bare if sample.data.strip())]

    @cached_property
    def hsaco(self) -> list[Sample]:
        return [Sample(code.hsaco, machine) for code, machine in self._compiled]


class Mutants:
    """The damaged input of each seed."""

    def __init__(self, samples: Samples, forms: list[str]) -> None:
        self.forms = forms
        self.samples: dict[str, list[Sample]] = {form: getattr(samples, form) for form in forms}
        self.texts = {form: Texts(s.data for s in self.samples[form]) for form in {"ll", "s"}.intersection(forms)}

    def form(self, seed: int) -> str:
        return self.forms[seed % len(self.forms)]

    def make(self, seed: int) -> tuple[Sample, random.Random]:
        form, rng = self.form(seed), random.Random(seed)
        sample = rng.choice(self.samples[form])
        mutate = self.texts[form].mutate if form in self.texts else mutate_bytes
        return Sample(mutate(rng, sample.data), sample.machine), rng

    def judge(self, seed: int) -> Verdict:
        mutant, rng = self.make(seed)
        try:
            rng.choice(_USES[self.form(seed)])(mutant.data, mutant.machine, rng)
        except wavec.Error as error:
            return Verdict(REFUSED, str(error))
        except Exception as error:
            return crash(error)
        return Verdict(ACCEPTED)
