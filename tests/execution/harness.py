"""Compiles IR through the public interface and runs it on the emulator."""

import numpy as np
import pytest

import wavec

MACHINES = [("gfx942", 64), ("gfx1100", 32), ("gfx1100", 64)]
on_each_machine = pytest.mark.parametrize("machine", MACHINES, ids=lambda machine: f"{machine[0]}-w{machine[1]}")

THREADS = 96  # more than one wave, and not a whole number of wave64s


def build(ir, machine, **options):
    """The code object of a module; the compiler checks itself after each pass."""
    target, wave = machine
    return wavec.compile(ir, target=target, wave=wave, verify=True, **options).hsaco


def run(ir, machine, args, threads=THREADS, **options):
    """Runs one work-group of the kernel @k. Arrays are changed in place."""
    return wavec.emulate(build(ir, machine, **options), "k", grid=(1, 1, 1), block=(threads, 1, 1), args=args)


def kernel(parameters, body, rest=""):
    """A module whose kernel @k has the thread's number in %tid."""
    return f"""
define amdgpu_kernel void @k({parameters}) {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
{body}
  ret void
}}
{rest}
"""


def per_thread(body, result, operands, rest=""):
    """A kernel that loads %a, %b ... of the types `operands` for each thread, runs `body`, and stores %r.

    Its arguments are the buffer of results, then one buffer for each operand.
    """
    names = "abcdef"[: len(operands)]
    loads = "".join(
        f"  %{name}.at = getelementptr {type}, ptr addrspace(1) %{name}.all, i32 %tid\n"
        f"  %{name} = load {type}, ptr addrspace(1) %{name}.at\n"
        for name, type in zip(names, operands)
    )
    store = f"""
  %r.at = getelementptr {result}, ptr addrspace(1) %r.all, i32 %tid
  store {result} %r, ptr addrspace(1) %r.at"""
    return kernel(", ".join(f"ptr addrspace(1) %{name}.all" for name in "r" + names), loads + body + store, rest)


def random_words(seed, shape=THREADS, dtype=np.uint32):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
