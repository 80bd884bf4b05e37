"""The benchmark's kernels: the IR that clang and Triton make of them, and a launch for each."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import peer
import triton_kernels

import wavec
import wavec.triton

HIP = Path(__file__).parent / "hip"
MOST_WAVES = {"gfx942": 8, "gfx1100": 16}  # on one SIMD, for each target that is measured
f16, f32, f64, i32, i64, u16, u32 = np.float16, np.float32, np.float64, np.int32, np.int64, np.uint16, np.uint32
NUMBERS = {int: i32, float: f32}  # what a kernel gets for a plain Python number


@dataclass
class Case:
    family: str
    kernel: str
    target: str
    ir: bytes
    grid: tuple[int, ...]
    block: tuple[int, ...]
    args: list[Any]
    lds: int = 0

    def run(self, hsaco: bytes) -> tuple[int, list[Any]]:
        """The wave-instructions executed, and the buffers afterwards."""
        args = [NUMBERS[type(value)](value) if type(value) in NUMBERS else value for value in _copies(self.args)]
        run = wavec.emulate(hsaco, self.kernel, self.grid, self.block, args, self.lds)
        return run.instructions, [value for value in args if isinstance(value, np.ndarray)]


class _Data:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def real(self, size: int, dtype: Any = f32) -> Any:
        return self.rng.uniform(-2, 2, size).astype(dtype)

    def ints(self, size: int, high: int, dtype: Any = i32) -> Any:
        return self.rng.integers(1, high, size, dtype)


def clang_cases(target: str) -> Iterator[Case]:
    d, zeros = _Data(), np.zeros
    row_starts = np.concatenate([[0], d.ints(256, 9).cumsum()]).astype(i32)
    sparse = [row_starts, d.ints(2048, 90), d.real(2048, f64), d.real(90, f64)]
    division = [d.real(256), d.real(256), zeros(768, f32), d.real(256, f64), d.real(256, f64), zeros(512, f64)]
    launches = {
        "saxpy_grid_stride": ((4,), (256,), [4000, 2.5, d.real(4000), d.real(4000), None]),
        "transpose_2d": ((4, 4), (16, 8), [d.ints(3000, 60000, u16), zeros(3000, u16), 60, 50]),
        "reduce_lds": ((4,), (128,), [d.real(1000), zeros(4, f32), zeros(4, f32), 1000]),
        "dgemm_tile": ((2, 2), (8, 8), [30, 30, 64, f64(0.7), d.real(1920, f64), d.real(1920, f64), zeros(900, f64)]),
        "spmv_csr": ((4,), (64,), [256, *sparse, zeros(256, f64)]),
        "bitonic_sort": ((2,), (128,), [d.real(500), zeros(512, u16), 500]),
        "collatz": ((4,), (64,), [d.ints(256, 1 << 40, i64), zeros(256, i32), zeros(256, i64), 256, 60]),
        "sha256": ((1,), (256,), [d.ints(72, 1 << 32, u32), d.ints(2048, 1 << 32, u32), zeros(2048, u32), 256]),
        "div_sqrt_exact": ((1,), (256,), [*division, 256]),
        "divrem_64": (
            (1,),
            (256,),
            [d.ints(256, 1 << 62, i64), d.ints(256, 1 << 40, i64), zeros(2304, i64), 256, i64(-987654)],
        ),
        "spill_vgpr": ((1,), (256,), [d.ints(376, 1 << 32, u32), zeros(1024, u32), 256, 2]),
        "atomic_stats": ((4,), (256,), [d.ints(1000, 2000) - 1000, zeros(3, i32), 1000]),
    }
    flags = ["-x", "hip", "--cuda-device-only", f"--offload-arch={target}", "-nogpuinc", "-nogpulib", "-std=c++20"]
    for kernel, (grid, block, args) in launches.items():
        source = HIP / f"{kernel}.hip"
        ir = peer.run("clang-22", *flags, f"-DMAX_WAVES={MOST_WAVES[target]}", "-O3", "-emit-llvm", "-S", "-o-", source)
        family = "atomics" if kernel == "atomic_stats" else "clang"  # its large gain would skew the others' mean
        yield Case(family, kernel, target, ir, grid, block, args, lds=512 if kernel == "reduce_lds" else 0)


def triton_cases(target: str) -> Iterator[Case]:
    d, zeros, bf16 = _Data(), np.zeros, ml_dtypes.bfloat16
    moments = [d.real(2048), d.real(2048, bf16), d.real(2048), abs(d.real(2048))]
    norm = [d.real(4096, f16), d.real(1024, f16), d.real(1024, f16), zeros(4096, f16), zeros(4, f32), zeros(4, f32)]
    matrices = [d.real(128 * 256, f16), d.real(128 * 256, f16), zeros(128 * 128, f16)]
    attention = [*(d.real(128 * 64, f16) for _ in "qkv"), zeros(128 * 64, f16), zeros(128, f32)]
    launches = {
        "axpy": ((4,), [d.real(4000), d.real(4000), zeros(4000, f32), 4000, 1.5, 1024]),
        "silu_mul": ((2, 2), [d.real(4800, bf16), zeros(2400, bf16), 1200, 1024]),
        "adamw": ((4,), [*moments, 2048, 0.01, 0.9, 0.99, 1e-6, 0.1, 0.33, 0.09, 512]),
        "softmax_rows": ((4,), [d.real(1600), zeros(1600, f32), 400, 391, 512]),
        "layernorm_fwd": ((4,), [*norm, 1024, 1000, 1e-5, 256]),
        "cumsum": ((2,), [d.real(2000), zeros(2000, f32), 1000, 512]),
        "dropout": ((4,), [d.real(2000), zeros(2000, f32), 2000, 0.25, 12345, 512]),
        "transpose": ((2, 2), [d.real(80 * 112, f16), zeros(80 * 112, f16), 80, 112, 64]),
        "matmul": ((1, 1), [*matrices, 128, 256, 128, 128, 64]),
        "flash_attention": ((2, 1), [*attention, 128, 0.125, False, 64, 64, 32]),
    }
    for name, (grid, args) in launches.items():
        built = wavec.triton.emulate(getattr(triton_kernels, name), target)[grid](*_copies(args)).kernel
        # Triton's LLVM is newer than 22. Both compilers get its IR as wavec-opt respells it, which LLVM 22 reads.
        ir = peer.run(Path(sys.executable).with_name("wavec-opt"), "-S", stdin=built.asm["llir"].encode())
        passed = [value for value, kind in zip(args, built.src.signature.values()) if kind != "constexpr"]
        block = (built.metadata.num_warps * built.metadata.warp_size,)
        yield Case("Triton", name, target, ir, grid, block, [*passed, None, None], built.metadata.shared)


def _copies(args: list[Any]) -> list[Any]:
    return [value.copy() if isinstance(value, np.ndarray) else value for value in args]


def all_cases() -> Iterator[Case]:
    for make in (clang_cases, triton_cases):
        for target in MOST_WAVES:
            yield from make(target)
