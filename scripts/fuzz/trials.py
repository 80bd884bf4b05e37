"""Compiles a kernel, and compares the code with the IR."""

from __future__ import annotations

import hashlib
import json
import random
import shutil
import subprocess
import tempfile
from collections.abc import Container
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path

import numpy as np

import wavec
from fuzz.campaign import REFUSED, Verdict, crash
from fuzz.kernels import OUTPUT_BYTES, Module, Setting
from fuzz.memory import INPUT_BYTES, SUM_BYTES, WINDOW
from fuzz.values import random_integer
from wavec.interpreter.compare import compare
from wavec.interpreter.lanes import Undefined
from wavec.interpreter.launch import Outcome, find_kernel, interpret
from wavec.ir.reader import read_module
from wavec.ir.verifier import verify_module
from wavec.target.processors import find_target

MAX_STEPS = 300_000
AGREES, UNCHANGED, UNDEFINED, WRONG, FAULTS = "agrees", "unchanged", "undefined", "wrong", "faults"


@cache
def _data() -> bytes:
    """Edge cases, ordinary floats and noise, side by side."""
    rng, data = random.Random(0), b""
    while len(data) < 4 * INPUT_BYTES:
        size = rng.choice([2, 4, 4, 8])
        for _ in range(8 // size):
            number = rng.choice([rng.gauss(0, 50), rng.randint(-9, 9) / 2])
            edge = (random_integer(rng, 8 * size) % 256**size).to_bytes(size, "little")
            data += rng.choice([np.array(number, f"f{size}").tobytes(), edge, rng.randbytes(size)])
    return data


class Trial:
    def __init__(self, text: str, setting: Setting, verify: bool = True) -> None:
        self.text, self.setting, self.verify = text, setting, verify
        self.module = read_module(text.encode())
        verify_module(self.module)

    @classmethod
    def from_seed(cls, seed: int, verify: bool = True, small: bool = False) -> Trial:
        made = Module(seed, small)
        return cls(made.text, made.setting, verify)

    @classmethod
    def load(cls, path: Path) -> Trial:
        first, _, text = path.read_text().partition("\n")
        return cls(text, Setting(**json.loads(first.removeprefix(";"))))

    def save(self, path: Path) -> None:
        path.write_text(f"; {json.dumps(asdict(self.setting))}\n{self.text}")

    @cached_property
    def args(self) -> list[object]:
        lanes, data = self.setting.groups * self.setting.threads, np.frombuffer(_data(), np.uint8)
        buffers = [
            np.zeros(lanes * OUTPUT_BYTES, np.uint8),
            data[-lanes * WINDOW :],
            data[:INPUT_BYTES],
            data[:SUM_BYTES],
        ]
        scalars = find_kernel(self.module, "k").arguments[len(buffers) :]
        return [*buffers, *(_data()[INPUT_BYTES + 64 * a.index :][: a.type.size] for a in scalars)]

    @cached_property
    def outcome(self) -> Outcome:
        setting = self.setting
        target = find_target(setting.target, setting.wave, "")
        return interpret(
            self.module, "k", target, (setting.groups, 1, 1), (setting.threads, 1, 1), self.args, 0, MAX_STEPS // 20
        )

    def compile(self) -> wavec.Code:
        s = self.setting
        return wavec.compile(
            self.text,
            s.target,
            wave=s.wave,
            opt_level=s.opt_level,
            atomic_strategy=s.atomic_strategy,
            verify=self.verify,
        )

    def judge(self, agreed: Container[str] = ()) -> Verdict:
        """A verdict of agreement has a digest of the IR and the code as its origin. Those in `agreed` are not run."""
        try:
            return self._judge(agreed)
        except Exception as error:
            return crash(error)

    def _judge(self, agreed: Container[str]) -> Verdict:
        try:
            hsaco = self.compile().hsaco
        except wavec.Error as error:
            return Verdict(REFUSED, str(error), str(error).partition("error: ")[2][:30])
        digest = hashlib.sha256(f"{self.setting}{self.text}".encode() + hsaco).hexdigest()[:32]
        if digest in agreed:
            return Verdict(UNCHANGED)
        verdict = self._judge_code(hsaco)
        return Verdict(AGREES, origin=digest) if verdict.kind == AGREES else verdict

    def _judge_code(self, hsaco: bytes) -> Verdict:
        try:
            outcome = self.outcome
        except Undefined as error:
            return Verdict(UNDEFINED, str(error.locate(self.text.encode(), "")))
        found = compare(outcome, hsaco, "k", self.args, 0, MAX_STEPS)
        if not found.difference:
            return Verdict(AGREES)
        line = self.text.encode()[max(found.position, 0) :].partition(b"\n")[0].decode()
        return Verdict(
            FAULTS if found.faulted else WRONG, found.difference + (f"; {line}" if found.position >= 0 else "")
        )

    def control(self) -> str:
        """How llc's code fares. If it is wrong in the same way, suspect the interpreter or the emulator."""
        if not shutil.which("llc-22"):
            return "is not installed"
        setting = self.setting
        flags = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={setting.target}", f"-mattr=+wavefrontsize{setting.wave}"]
        with tempfile.TemporaryDirectory() as directory:
            built, linked = Path(directory, "k.o"), Path(directory, "k.hsaco")
            try:
                for command in (
                    ["llc-22", *flags, "-filetype=obj", "-o", str(built)],
                    ["ld.lld-22", "-shared", str(built), "-o", str(linked)],
                ):
                    subprocess.run(command, input=self.text.encode(), capture_output=True, check=True, timeout=60)
            except subprocess.SubprocessError:
                return "fails"
            return self._judge_code(linked.read_bytes()).kind
