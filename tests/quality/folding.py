"""Compiles a few lines of IR for one element per thread, runs them, and counts the instructions chosen."""

import re
from collections import Counter

import numpy as np

import wavec

THREADS = 256
FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
TARGETS = ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


def run_kernel(target, parameters, body, args, attributes=""):
    """Runs one work-group, with the thread's number in %tid; gives the count of each opcode."""
    ir = f"""
define amdgpu_kernel void @k({parameters}) {attributes} {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
{body}
  ret void
}}"""
    code = wavec.compile(ir, target=target, verify=True)
    assert wavec.check(code.hsaco) == []
    wavec.emulate(code.hsaco, "k", grid=(1, 1, 1), block=(THREADS, 1, 1), args=args)
    return Counter(re.findall(r"(?m)^\t([a-z]\w+?)(?:_e32|_e64)?(?: |$)", code.asm))


def compute(target, type, body, *operands, attributes=""):
    """`body` makes %r from %a, %b and %c, all of one type. Gives every thread's %r, and the opcode counts."""
    names = "abc"[: len(operands)]
    lines = [f"%{name}.at = getelementptr {type}, ptr addrspace(1) %{name}.all, i32 %tid" for name in "r" + names]
    lines += [f"%{name} = load {type}, ptr addrspace(1) %{name}.at" for name in names]
    lines += [body, f"store {type} %r, ptr addrspace(1) %r.at"]
    result = np.zeros_like(operands[0])
    parameters = ", ".join(f"ptr addrspace(1) %{name}.all" for name in "r" + names)
    return result, run_kernel(target, parameters, "\n".join(lines), [result, *operands], attributes)


def count(opcodes, *stems):
    return sum(number for name, number in opcodes.items() if name.startswith(stems))


def words(seed, *shape):
    return np.random.default_rng(seed).integers(0, 1 << 32, (THREADS, *shape), np.uint32)


def reals(seed, *shape, dtype=np.float32, first=()):
    """Ordinary numbers, after the values `first`."""
    values = np.random.default_rng(seed).normal(0, 2, (THREADS, *shape)).astype(dtype)
    values.flat[: len(first)] = first
    return values


def assert_same_floats(actual, expected):
    """Bit for bit, but any NaN is as good as another."""
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual) | np.isnan(actual), np.signbit(expected) | np.isnan(expected))
