"""A Triton kernel's machine code, checked on several targets with no GPU: pytest test_triton_softmax.py"""

import numpy as np
import pytest
import triton
import triton.language as tl

import wavec.triton


@triton.jit
def softmax(x_ptr, y_ptr, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * columns + column
    x = tl.load(x_ptr + offsets, mask=column < columns, other=-float("inf"))
    e = tl.exp(x - tl.max(x))
    tl.store(y_ptr + offsets, e / tl.sum(e), mask=column < columns)


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_softmax(target):
    x = np.random.default_rng(0).normal(size=(8, 300)).astype(np.float32)
    y = np.zeros_like(x)
    wavec.triton.emulate(softmax, target)[(8,)](x, y, 300, BLOCK=512)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
