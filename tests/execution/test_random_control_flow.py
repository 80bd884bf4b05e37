"""Seeded random programs against their reference. WAVEC_SEEDS=100:900 runs other seeds."""

import os

import numpy as np
import pytest
from harness import MACHINES, THREADS, run
from random_programs import Program

SEEDS = range(*map(int, os.environ.get("WAVEC_SEEDS", "0:12").split(":")))
VARIANTS = {
    "plain": {},
    "calls": {"calls": True, "size": 6},
    "unoptimised": {"in_memory": True, "size": 6},
    "few-registers": {"width": 28, "size": 6, "attributes": '"amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32"'},
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_program(variant, seed):
    program = Program(seed, **VARIANTS[variant])
    arguments = program.arguments(THREADS)
    # Without optimisation, small branches stay branches.
    run(program.ir, MACHINES[seed % len(MACHINES)], arguments, opt_level=0 if seed % 4 == 3 else 3)
    np.testing.assert_array_equal(arguments[1], program.expected(THREADS))
