"""Seeded stress inputs of any size.

Every kernel takes (ptr addrspace(1) %in, ptr addrspace(1) %out). Work-item t
reads i32 words in[t + k] with 0 <= k < IN_WORDS and writes only out[t]. All
arithmetic is wrapping i32 without poison, so the result is exact and the same
for every correct compiler. Every loop ends after a few iterations.
"""

from __future__ import annotations

import random
from collections.abc import Callable

IN_WORDS = 1 << 16
OPS = ("add", "sub", "xor", "mul")


class Kernel:
    """Builds the text of one kernel."""

    def __init__(self, name: str, rng: random.Random) -> None:
        self.rng = rng
        self.count = 0
        self.block = "entry"
        self.lines = [
            f"define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 {{",
            "entry:",
        ]
        self.tid = self.value("call i32 @llvm.amdgcn.workitem.id.x()")
        self.base = self.value(f"getelementptr i32, ptr addrspace(1) %in, i32 {self.tid}")

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def emit(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def value(self, text: str) -> str:
        name = self.fresh("%v")
        self.emit(f"{name} = {text}")
        return name

    def label(self, name: str) -> None:
        self.block = name
        self.lines.append(f"{name}:")

    def load(self, word: int) -> str:
        ptr = self.value(f"getelementptr i32, ptr addrspace(1) {self.base}, i32 {word % IN_WORDS}")
        return self.value(f"load i32, ptr addrspace(1) {ptr}, align 4")

    def mix(self, a: str, b: str) -> str:
        """Combine two values; the shift stops products from collapsing to zero."""
        x = self.value(f"{self.rng.choice(OPS)} i32 {a}, {b}")
        y = self.value(f"lshr i32 {a}, {self.rng.randrange(1, 16)}")
        return self.value(f"add i32 {x}, {y}")

    def finish(self, result: str) -> str:
        ptr = self.value(f"getelementptr i32, ptr addrspace(1) %out, i32 {self.tid}")
        self.emit(f"store i32 {result}, ptr addrspace(1) {ptr}, align 4")
        self.emit("ret void")
        return "\n".join([*self.lines, "}", ""])


def straight(size: int, rng: random.Random, name: str = "kernel") -> str:
    """One block with SIZE loads and low register pressure."""
    k = Kernel(name, rng)
    acc = k.tid
    for i in range(size):
        acc = k.mix(acc, k.load(i * 5 + rng.randrange(5)))
    return k.finish(acc)


def branches(size: int, rng: random.Random) -> str:
    """SIZE divergent if/else diamonds, one after another."""
    k = Kernel("kernel", rng)
    acc = k.load(0)
    for i in range(size):
        then, other, join = k.fresh("then"), k.fresh("else"), k.fresh("join")
        bit = k.value(f"and i32 {acc}, {1 << rng.randrange(16)}")
        cond = k.value(f"icmp eq i32 {bit}, 0")
        k.emit(f"br i1 {cond}, label %{then}, label %{other}")
        k.label(then)
        a = k.mix(acc, k.load(i + 1))
        k.emit(f"br label %{join}")
        k.label(other)
        b = k.mix(acc, str(rng.randrange(3, 1 << 20)))
        k.emit(f"br label %{join}")
        k.label(join)
        acc = k.value(f"phi i32 [ {a}, %{then} ], [ {b}, %{other} ]")
    return k.finish(acc)


def loops(size: int, rng: random.Random) -> str:
    """A nest of SIZE divergent loops that share one small budget of iterations."""
    k = Kernel("kernel", rng)
    acc = k.load(0)
    fuel = k.value(f"and i32 {acc}, 15")
    nest: list[tuple[str, str, str, str]] = []
    for i in range(size):
        head, latch = k.fresh("head"), k.fresh("latch")
        next_acc, next_fuel = k.fresh("%acc"), k.fresh("%fuel")
        outer = k.block
        k.emit(f"br label %{head}")
        k.label(head)
        acc = k.value(f"phi i32 [ {acc}, %{outer} ], [ {next_acc}, %{latch} ]")
        fuel = k.value(f"phi i32 [ {fuel}, %{outer} ], [ {next_fuel}, %{latch} ]")
        acc = k.mix(acc, k.load(i + 1))
        nest.append((head, latch, next_acc, next_fuel))
    for head, latch, next_acc, next_fuel in reversed(nest):
        k.emit(f"br label %{latch}")
        k.label(latch)
        k.emit(f"{next_acc} = xor i32 {acc}, {rng.randrange(1, 1 << 20)}")
        bit = k.value(f"and i32 {next_acc}, 1")
        k.emit(f"{next_fuel} = sub i32 {fuel}, {bit}")
        left = k.value(f"mul i32 {next_fuel}, {bit}")
        again = k.value(f"icmp sgt i32 {left}, 0")
        done = k.fresh("done")
        k.emit(f"br i1 {again}, label %{head}, label %{done}")
        k.label(done)
        acc, fuel = next_acc, next_fuel
    return k.finish(acc)


def pressure(size: int, rng: random.Random) -> str:
    """SIZE values live round one loop; spills once they exceed the register file."""
    k = Kernel("kernel", rng)
    trips = k.value(f"and i32 {k.load(0)}, 3")
    first = [k.load(i + 1) for i in range(size)]
    k.emit("br label %loop")
    k.label("loop")
    n = k.value("phi i32 [ 0, %entry ], [ %n, %loop ]")
    live = [k.value(f"phi i32 [ {v}, %entry ], [ %next{i}, %loop ]") for i, v in enumerate(first)]
    for i, v in enumerate(live):
        x = k.value(f"mul i32 {v}, {rng.choice(live)}")
        k.emit(f"%next{i} = add i32 {x}, {rng.choice(live)}")
    k.emit(f"%n = add i32 {n}, 1")
    again = k.value(f"icmp ule i32 %n, {trips}")
    k.emit(f"br i1 {again}, label %loop, label %done")
    k.label("done")
    acc = k.tid
    for i in range(size):
        acc = k.value(f"{OPS[i % 3]} i32 {acc}, %next{i}")
    return k.finish(acc)


def functions(size: int, rng: random.Random) -> str:
    """SIZE tiny kernels: kernel, kernel1, kernel2 and so on."""
    return "\n".join(straight(2, rng, f"kernel{i or ''}") for i in range(size))


SHAPES: dict[str, Callable[[int, random.Random], str]] = {
    f.__name__: f for f in (straight, branches, loops, pressure, functions)
}


def generate(shape: str, size: int, seed: int = 0) -> str:
    """Return one whole module."""
    return (
        'target triple = "amdgcn-amd-amdhsa"\n\n'
        + SHAPES[shape](size, random.Random(seed))
        + "\ndeclare i32 @llvm.amdgcn.workitem.id.x()\n\n"
        + 'attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,256" }\n'
    )
