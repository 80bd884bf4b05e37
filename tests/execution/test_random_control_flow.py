"""Seeded random programs against their reference. WAVEC_SEEDS=100:900 runs other seeds."""

import itertools
import os

import numpy as np
import pytest
from harness import MACHINES, THREADS, run
from random_programs import Program

SEEDS = range(*map(int, os.environ.get("WAVEC_SEEDS", "0:6").split(":")))
VARIANTS = {
    "plain": {},
    "calls": {"calls": True, "size": 6},
    "unoptimised": {"in_memory": True, "size": 6},
    "arrays": {"arrays": True, "size": 6},
    "few-registers": {"width": 28, "size": 6, "attributes": '"amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32"'},
    "calls-few-registers": {"calls": True, "width": 30, "size": 6, "attributes": '"amdgpu-num-vgpr"="48"'},
}
RARE_SHAPES = [
    ("unoptimised", 42),  # a uniform value leaves a divergent loop on an outer back edge
    ("unoptimised", 83),  # an inner loop exits straight to the outer header
    ("calls-few-registers", 15),  # a callee's address is reloaded for two calls in a row
    ("calls-few-registers", 68),  # exits from two depths of a nest meet
]


@pytest.mark.parametrize(("variant", "seed"), [*itertools.product(VARIANTS, SEEDS), *RARE_SHAPES])
def test_random_program(variant, seed):
    program = Program(seed, **VARIANTS[variant])
    arguments = program.arguments(THREADS)
    # Without optimisation, small branches stay branches.
    run(program.ir, MACHINES[seed % len(MACHINES)], arguments, opt_level=0 if seed % 4 == 3 else 3)
    np.testing.assert_array_equal(arguments[1], program.expected(THREADS))
