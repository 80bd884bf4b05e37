"""Writes training.zip: the IR that Triton, tinygrad and clang make of examples/, for train_build.py.

It needs Triton, tinygrad and LLVM 22. The benchmark's kernels are left out, so that the build is not fitted to them.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from wavec.compiler import Request

SCRIPTS = Path(__file__).parent
TARGETS = ["gfx942", "gfx1100"]
LOCAL_PATH = re.compile(rb'(?<=directory: ")[^"]*|/[^" ]*/examples/')


def run_examples(target: str) -> None:
    import clang_kernels
    import test_triton_softmax
    import tinygrad_convnet
    import triton_attention
    import triton_matmul

    import wavec.tinygrad

    clang_kernels.hip_histogram(target)
    clang_kernels.opencl_saxpy(target)
    test_triton_softmax.test_softmax(target)
    triton_attention.main(target)
    triton_matmul.main(target, 128)
    if target == TARGETS[-1]:  # its IR names no processor
        wavec.tinygrad.install(emulate=target)
        tinygrad_convnet.train(1)


def main() -> None:
    samples: dict[bytes, str] = {}
    build = Request.build

    def record(request: Request) -> object:
        samples[LOCAL_PATH.sub(b"", request.source.data)] = target
        return build(request)

    Request.build = record
    sys.path.append(str(SCRIPTS.parent / "examples"))
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(CLANG="clang-22", TRITON_CACHE_DIR=cache, CACHELEVEL="0", PARALLEL="0")
        for target in TARGETS:
            run_examples(target)
    with ZipFile(SCRIPTS / "training.zip", "w", ZIP_DEFLATED) as archive:
        for number, (ir, target) in enumerate(samples.items()):
            archive.writestr(f"{target}/{number}.ll", ir)
            if b"clang version" in ir:
                archive.writestr(f"{target}/{number}.bc", subprocess.check_output("llvm-as-22", input=ir))


if __name__ == "__main__":
    main()
