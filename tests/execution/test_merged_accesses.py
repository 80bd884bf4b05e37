"""Crowded loads and stores of a few bytes, which merging moves up and down past one another."""

import random

import numpy as np
import pytest

import wavec

BYTES, ACCESSES, LANES = 24, 12, 4
TARGETS = ["gfx700", "gfx803", "gfx942", "gfx1100"]


def check(seed):
    rng = random.Random(seed)
    memory = np.random.default_rng(seed).integers(0, 256, (LANES, 32), np.uint8)
    expected, loaded = memory.copy(), np.zeros((LANES, ACCESSES), np.uint64)
    sizes, bases = rng.choice([[4], [4], [2], [1, 2], [4, 8], [1, 2, 4, 8]]), rng.choice(["a", "a", "ab"])
    body = tail = ""
    for k in range(ACCESSES):
        size = rng.choice(sizes)
        at, type = rng.randrange(0, min(BYTES, 4 * max(sizes)), size), f"i{8 * size}"
        body += f"%p{k} = getelementptr inbounds i8, ptr addrspace(1) %{rng.choice(bases)}, i32 {at}\n"
        place, cell = f"ptr addrspace(1) %p{k}, align {(at | 16) & -(at | 16)}", expected[:, at : at + size]
        if rng.random() < 0.5:
            value = rng.getrandbits(8 * size)
            body += f"store {type} {value}, {place}\n"
            cell.view(f"u{size}")[:] = value
        else:
            body += f"%v{k} = load {type}, {place}\n"
            tail += f"%to{k} = getelementptr [{ACCESSES} x i64], ptr addrspace(1) %out, i32 %tid, i32 {k}\n"
            tail += f"store volatile {type} %v{k}, ptr addrspace(1) %to{k}\n"
            loaded[:, k] = cell.view(f"u{size}")[:, 0]
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %one, ptr addrspace(1) %same, ptr addrspace(1) %out) {{
%tid = call i32 @llvm.amdgcn.workitem.id.x()
%a = getelementptr [32 x i8], ptr addrspace(1) %one, i32 %tid
%b = getelementptr [32 x i8], ptr addrspace(1) %same, i32 %tid
{body}{tail}ret void
}}"""
    out = np.zeros_like(loaded)
    wavec.emulate(wavec.compile(ir, rng.choice(TARGETS)).hsaco, "k", block=LANES, args=[memory, memory, out])
    assert (out == loaded).all() and (memory == expected).all(), ir


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_each_load_sees_the_last_store_before_it(first):
    for seed in range(first, first + 100):
        check(seed)
