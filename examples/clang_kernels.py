"""HIP and OpenCL kernels: clang makes the IR, wavec compiles and runs it. python clang_kernels.py [TARGET]

ROCm is not needed. CLANG names the compiler, if it is not `clang`.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import wavec

HERE = Path(__file__).parent


def clang(source, *flags):
    command = [os.environ.get("CLANG", "clang"), "-O3", "-nogpulib", "-emit-llvm", "-S", "-o", "-", *flags, source]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def hip_histogram(target):
    ir = clang(HERE / "histogram.hip", f"--offload-arch={target}", "--offload-device-only", "-nogpuinc")
    code = wavec.compile(ir)
    data = np.random.default_rng(0).integers(0, 256, 5000, np.uint8)
    counts = np.zeros(256, np.uint32)
    wavec.emulate(code.hsaco, "histogram", grid=4, block=256, args=[data, counts, np.int32(data.size)])
    np.testing.assert_array_equal(counts, np.bincount(data, minlength=256))
    print(f"HIP histogram on {code.target} matches NumPy: {code.kernels['histogram']}")


def opencl_saxpy(target):
    code = wavec.compile(clang(HERE / "saxpy.cl", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}"))
    x, y = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
    wavec.emulate(code.hsaco, "saxpy", grid=4, block=256, args=[x, y, np.float32(2), np.int32(x.size)])
    np.testing.assert_array_equal(y, 2 * x + 1)
    print(f"OpenCL saxpy on {code.target} matches NumPy: {code.kernels['saxpy']}")


if __name__ == "__main__":
    for example in (hip_histogram, opencl_saxpy):
        example(sys.argv[1] if len(sys.argv) > 1 else "gfx942")
