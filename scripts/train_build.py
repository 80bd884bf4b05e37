"""The work whose profile guides the C compiler. setup.py runs it on the build that has counters."""

from __future__ import annotations

from pathlib import Path

from fuzz.kernels import Module

import wavec

SEEDS = 400
EXAMPLES = Path(__file__).parent.parent / "examples"
TARGETS = ["gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


def main() -> None:
    for seed in range(SEEDS):
        kernel = Module(seed)
        setting = kernel.setting
        try:
            code = wavec.compile(kernel.text, setting.target, wave=setting.wave)
        except wavec.Error:  # a random register budget may be too small
            continue
        if seed % 8 == 0:
            assert code.asm
    for path in sorted(EXAMPLES.glob("*.ll")):
        for target in TARGETS:
            wavec.compile(path.read_bytes(), target)


if __name__ == "__main__":
    main()
