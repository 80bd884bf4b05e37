"""The work whose profile guides the C compiler. setup.py runs it on the build that has counters.

What never runs here is compiled for size, so it also prints assembly and IR. collect_training.py makes the samples.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from fuzz.kernels import Module

import wavec
from wavec.ir.printer import print_module
from wavec.ir.reader import read_module
from wavec.passes.attributor.run import run_attributor
from wavec.passes.options import PassOptions
from wavec.target.processors import find_target

RANDOM_KERNELS = 120  # for what the samples lack
BYTES_PER_SAMPLE = 30_000  # a small one is repeated, since small kernels count as much as large ones
RELATIVES = {"gfx942": ["gfx942", "gfx950", "gfx90a", "gfx803"], "gfx1100": ["gfx1100", "gfx1201", "gfx1030", "gfx942"]}


def train_on(ir: bytes, made_for: str) -> None:
    for target in RELATIVES[made_for]:
        with suppress(wavec.Error):  # the IR may need what this processor lacks
            for _ in range(1 + min(5, BYTES_PER_SAMPLE // len(ir))):
                wavec.compile(ir, target)
    assert wavec.compile(ir, made_for).asm
    module = read_module(ir)
    run_attributor(module, PassOptions(find_target(made_for, None, "")))
    print_module(module)


def main() -> None:
    for seed in range(RANDOM_KERNELS):
        kernel = Module(seed)
        with suppress(wavec.Error):  # a random register budget may be too small
            wavec.compile(kernel.text, kernel.setting.target, wave=kernel.setting.wave)
    with ZipFile(Path(__file__).with_name("training.zip")) as samples:
        for name in samples.namelist():
            train_on(samples.read(name), name.partition("/")[0])


if __name__ == "__main__":
    main()
