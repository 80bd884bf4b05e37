"""`wavec.triton.explain`."""

import numpy as np
import pytest
from frontend_support import require

import wavec

triton = require("triton")
tl = require("triton.language")
front = require("wavec.triton")


@triton.jit
def column_sums(rows_ptr, out_ptr, count, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    total = tl.zeros([WIDTH], tl.float32)
    for row in range(count):
        total += tl.load(rows_ptr + row * WIDTH + columns)
    tl.store(out_ptr + columns, total)


@pytest.mark.filterwarnings("ignore:.*spills")
def test_more_warps_are_advised_and_do_what_was_promised():
    def launch(warps):
        rows, out = np.ones((2, 8192), np.float32), np.zeros(8192, np.float32)
        return front.emulate(column_sums, "gfx1100")[(1,)](rows, out, 2, WIDTH=8192, num_warps=warps)

    report = front.explain(launch(1))
    (kernel,) = report.kernels
    assert kernel.usage.spills and "total += tl.load(" in str(report)
    assert kernel.advice[0].change == "Launch with num_warps=2"
    (followed,) = wavec.explain(launch(2).kernel.asm["hsaco"]).kernels
    assert followed.usage.spills == kernel.advice[0].usage.spills < kernel.usage.spills
    assert followed.usage.vgprs == kernel.advice[0].usage.vgprs


def test_a_kernel_that_is_not_compiled_yet_is_refused():
    with pytest.raises(wavec.Error, match="pass what kernel"):
        front.explain(column_sums)
