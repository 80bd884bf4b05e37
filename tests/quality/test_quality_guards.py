"""Masked loads and stores, which front ends write as a branch round each access."""

import numpy as np
import pytest
from folding import TARGETS, THREADS, count, run_kernel, words

PARAMETERS = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n"
TYPES = {"i8": np.uint8, "i16": np.uint16, "i32": np.uint32, "i64": np.uint64}


def masked(number, condition, arm, phi=""):
    """`phi` is the value of the way round the arm, with its type; the arm makes `%loaded{number}`."""
    type, _, other = phi.partition(" ")
    joined = f"%v{number} = phi {type} [ %loaded{number}, %arm{number} ], [ {other}, %before{number} ]"
    return f"""
  br label %before{number}
before{number}:
  br i1 {condition}, label %arm{number}, label %join{number}
arm{number}:
  {arm}
  br label %join{number}
join{number}:
  {joined if phi else ""}"""


def ragged_copy(type, other):
    """out[i] = in[i] + 1 for i < n, and `other` + 1 up to n + 5; four elements to a thread."""
    body = "  %first = shl i32 %tid, 2\n  %more = add i32 %n, 5"
    for k in range(4):
        body += f"""
  %i{k} = or disjoint i32 %first, {k}
  %inside{k} = icmp slt i32 %i{k}, %n
  %from{k} = getelementptr {type}, ptr addrspace(1) %in, i32 %i{k}"""
        body += masked(k, f"%inside{k}", f"%loaded{k} = load {type}, ptr addrspace(1) %from{k}", f"{type} {other}")
        body += f"\n  %sum{k} = add {type} %v{k}, 1"
    for k in range(4):
        body += f"""
  %near{k} = icmp slt i32 %i{k}, %more
  %to{k} = getelementptr {type}, ptr addrspace(1) %out, i32 %i{k}"""
        body += masked(4 + k, f"%near{k}", f"store {type} %sum{k}, ptr addrspace(1) %to{k}")
    return body


@pytest.mark.parametrize("target", ["gfx600", *TARGETS])
@pytest.mark.parametrize("type", TYPES)
def test_a_ragged_tile_needs_no_branch_and_reads_nothing_past_its_end(target, type):
    size = 4 * THREADS - 201
    data, out = words(1, 4).ravel()[:size].astype(TYPES[type]), np.zeros(4 * THREADS, TYPES[type])
    opcodes = run_kernel(target, PARAMETERS, ragged_copy(type, -3), [out, data, np.int32(size)])
    expected = np.zeros_like(out)
    expected[:size], expected[size : size + 5] = data + 1, np.iinfo(out.dtype).max - 1
    np.testing.assert_array_equal(out, expected)
    assert count(opcodes, "s_cbranch", "v_cndmask") == 0
    if target not in ("gfx600", "gfx803"):  # which compute each address between the accesses
        assert count(opcodes, "s_and_saveexec") < 8, "neighbours share a saved mask"


@pytest.mark.parametrize("target", TARGETS)
def test_a_guard_leaves_a_scalar_comparison_alone(target):
    body = "  %odd = trunc i32 %tid to i1\n  %from = getelementptr i32, ptr addrspace(1) %in, i32 %tid"
    body += "\n  %large = icmp sgt i32 %n, 9\n  %a = select i1 %large, i32 %n, i32 7"
    body += masked(0, "%odd", "%loaded0 = load i32, ptr addrspace(1) %from", "i32 %a")
    body += """
  %b = select i1 %large, i32 100, i32 %n
  %sum = add i32 %v0, %b
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %sum, ptr addrspace(1) %to"""
    out = np.zeros(THREADS, np.uint32)
    run_kernel(target, PARAMETERS, body, [out, words(2), np.int32(3)])
    np.testing.assert_array_equal(out, np.where(np.arange(THREADS) & 1, words(2), 7) + 3)


@pytest.mark.parametrize("target", TARGETS)
def test_a_uniform_address_is_not_read_when_no_lane_wants_it(target):
    body = "  %wanted = icmp slt i32 %tid, %n"
    body += masked(0, "%wanted", "%loaded0 = load i32, ptr addrspace(1) %in", "i32 5")
    body += "\n  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid\n  store i32 %v0, ptr addrspace(1) %to"
    out = np.zeros(THREADS, np.uint32)
    run_kernel(target, PARAMETERS, body, [out, None, np.int32(0)])
    assert (out == 5).all()
