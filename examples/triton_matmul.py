"""An f16 matrix product in Triton, timed on the emulator: python triton_matmul.py [TARGET [SIZE]]"""

import sys
import time

import numpy as np
import triton
import triton.language as tl

import wavec.triton


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, size, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, DEPTH):
        k = start + tl.arange(0, DEPTH)
        a = tl.load(a_ptr + rows * size + k[None, :])
        b = tl.load(b_ptr + k[:, None] * size + columns)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * size + columns, total)


def main(target="gfx942", size=1024):
    size = int(size)
    if size % 128:
        sys.exit("the size must be a multiple of 128")
    a, b = np.random.default_rng(0).normal(size=(2, size, size)).astype(np.float16)
    c = np.zeros_like(a)
    start = time.process_time()
    run = wavec.triton.emulate(matmul, target)[size // 128, size // 128](a, b, c, size, TILE=128, DEPTH=32)
    seconds = time.process_time() - start

    np.testing.assert_allclose(c, a.astype(np.float32) @ b.astype(np.float32), rtol=1e-3, atol=1e-3)
    print(f"matmul on {target} matches NumPy: {run.instructions} wave-instructions, {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
