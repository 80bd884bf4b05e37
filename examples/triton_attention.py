"""Causal flash attention in Triton, compiled by wavec and run on the emulator: python triton_attention.py [TARGET]"""

import sys

import numpy as np
import triton
import triton.language as tl

import wavec.triton


@triton.jit
def attention(q_ptr, k_ptr, v_ptr, out_ptr, length, scale, DIM: tl.constexpr, ROWS: tl.constexpr, KEYS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    head = tl.program_id(1) * length * DIM + tl.arange(0, DIM)[None, :]
    q = tl.load(q_ptr + head + rows[:, None] * DIM, mask=rows[:, None] < length, other=0.0)
    peak = tl.full([ROWS], -float("inf"), tl.float32)
    total = tl.zeros([ROWS], tl.float32)
    out = tl.zeros([ROWS, DIM], tl.float32)
    for start in range(0, tl.minimum(length, (tl.program_id(0) + 1) * ROWS), KEYS):
        keys = start + tl.arange(0, KEYS)
        k = tl.load(k_ptr + head + keys[:, None] * DIM, mask=keys[:, None] < length, other=0.0)
        v = tl.load(v_ptr + head + keys[:, None] * DIM, mask=keys[:, None] < length, other=0.0)
        scores = tl.where(keys[None, :] <= rows[:, None], tl.dot(q, tl.trans(k)) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, axis=1)
        out = tl.dot(weights.to(tl.float16), v, out * decay[:, None])
        peak = new_peak
    tl.store(out_ptr + head + rows[:, None] * DIM, out / total[:, None], mask=rows[:, None] < length)


def main(target="gfx942"):
    heads, length, dim = 2, 100, 32
    q, k, v = np.random.default_rng(0).normal(size=(3, heads, length, dim)).astype(np.float16)
    out = np.zeros_like(q)
    grid = triton.cdiv(length, 64), heads
    run = wavec.triton.emulate(attention, target)[grid](q, k, v, out, length, dim**-0.5, DIM=dim, ROWS=64, KEYS=32)

    weights = np.tril(np.exp(q.astype(float) @ k.astype(float).mT * dim**-0.5))
    np.testing.assert_allclose(out, weights @ v / weights.sum(-1, keepdims=True), atol=3e-3)
    print(f"attention on {target} matches NumPy after {run.instructions} wave-instructions")


if __name__ == "__main__":
    main(*sys.argv[1:])
