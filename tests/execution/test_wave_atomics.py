"""Atomics that the optimizer combines must give what the lanes would give one after another."""

import numpy as np
import pytest
from harness import MACHINES, build, kernel, random_words

import wavec

OLD_MACHINES = [("gfx700", 64), ("gfx803", 64), ("gfx1030", 64), ("gfx1201", 32)]
CASES = [(machine, strategy) for machine in MACHINES for strategy in ("dpp", "iterative")]
CASES += [(machine, "auto") for machine in [*MACHINES, *OLD_MACHINES]]
on_each_case = pytest.mark.parametrize(("machine", "strategy"), CASES, ids=lambda part: "".join(map(str, part)))

TYPES = {np.uint32: "i32", np.uint64: "i64", np.uint8: "i8", np.float32: "float", np.float64: "double"}
FLOAT_OPERATIONS = {"fadd": np.add, "fsub": np.subtract, "fmax": np.fmax, "fmin": np.fmin}


def signed(choose):
    return lambda a, b: choose(a.view(f"i{a.itemsize}"), b.view(f"i{b.itemsize}")).view(a.dtype)


INTEGER_OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "max": signed(np.maximum),
    "min": signed(np.minimum),
    "umax": np.maximum,
    "umin": np.minimum,
}


def atomics_kernel(operations, type):
    """Active lanes apply each operation to cells of its own: with their own value or one for all, used or not."""
    body = f"""
  %active.at = getelementptr i8, ptr addrspace(1) %actives, i32 %tid
  %active = load i8, ptr addrspace(1) %active.at
  %own.at = getelementptr {type}, ptr addrspace(1) %values, i32 %tid
  %own = load {type}, ptr addrspace(1) %own.at
  %takes_part = icmp ne i8 %active, 0
  br i1 %takes_part, label %update, label %end
update:"""
    forms = [(operation, value, used) for operation in operations for value in ("own", "shared") for used in (0, 1)]
    for cell, (operation, value, used) in enumerate(forms):
        body += f"""
  %cell{cell} = getelementptr {type}, ptr addrspace(1) %cells, i32 {cell}
  %old{cell} = atomicrmw {operation} ptr addrspace(1) %cell{cell}, {type} %{value} syncscope("agent") monotonic"""
        if used:
            body += f"""
  %out{cell} = getelementptr [64 x {type}], ptr addrspace(1) %olds, i32 {cell}, i32 %tid
  store {type} %old{cell}, ptr addrspace(1) %out{cell}"""
    pointers = ", ".join(f"ptr addrspace(1) %{name}" for name in ("cells", "olds", "values", "actives"))
    return kernel(f"{pointers}, {type} %shared", body + "\n  br label %end\nend:"), forms


def same(operation, a, b):
    """Any NaN is as good as another. The sign of zero counts, but fmin and fmax may choose either."""
    return a.tobytes() == b.tobytes() or (a != a and b != b) or (operation in ("fmin", "fmax") and a == b)


class Atomics:
    def __init__(self, operations, dtype, machine, strategy):
        ir, self.forms = atomics_kernel(operations, TYPES[dtype])
        self.code = build(ir, machine, atomic_strategy=strategy)
        self.operations = operations
        self.wave = machine[1]

    def check(self, start, values, shared, active):
        """Runs one wave, whose lanes must seem to take their turns in order."""
        cells = np.full(len(self.forms), start)
        olds = np.zeros((len(self.forms), 64), cells.dtype)
        args = [cells, olds, values, active.astype(np.uint8), shared]
        done = wavec.emulate(self.code, "k", grid=(1, 1, 1), block=(self.wave, 1, 1), args=args)
        for cell, (operation, value, used) in enumerate(self.forms):
            memory = start
            for lane in np.flatnonzero(active[: self.wave]):
                assert not used or same(operation, olds[cell, lane], memory), (operation, value, lane)
                with np.errstate(all="ignore"):
                    memory = self.operations[operation](memory, values[lane] if value == "own" else shared)
            assert same(operation, cells[cell], memory), (operation, value, used)
        return done


def masks(rng):
    lanes = np.arange(64)
    return [lanes >= 0, rng.random(64) < 0.4, lanes == 17, (lanes > 15) & (lanes != 31) & (lanes != 47) & (lanes < 63)]


@on_each_case
@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_integers_under_partial_exec(machine, strategy, dtype):
    atomics = Atomics(INTEGER_OPERATIONS, dtype, machine, strategy)
    for seed, active in enumerate(masks(np.random.default_rng(0))):
        start, shared = random_words(seed + 100, 2, dtype)
        done = atomics.check(start, random_words(seed, 64, dtype), shared, active)
        assert done.global_atomics == len(atomics.forms)


@on_each_case
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinities_nan_and_negative_zero(machine, strategy, dtype):
    atomics = Atomics(FLOAT_OPERATIONS, dtype, machine, strategy)
    rng = np.random.default_rng(1)
    everyone, some, _, gaps = masks(rng)
    whole = rng.integers(-50, 50, 64).astype(dtype)  # their sums are exact in any order
    zeros = np.where(np.arange(64) < 20, -0.0, 0.0).astype(dtype)
    special = whole.copy()
    special[[5, 19, 27]] = np.inf, -np.inf, np.nan
    atomics.check(dtype(3), whole, dtype(np.inf), some)
    atomics.check(dtype(1), special, dtype(np.nan), everyone)
    atomics.check(dtype(np.nan), special, dtype(-2), gaps)
    atomics.check(dtype(-0.0), zeros, dtype(-0.0), everyone)
    atomics.check(dtype(-0.0), -zeros, dtype(0.0), gaps)


@pytest.mark.parametrize("machine", MACHINES[:2])
def test_bytes_are_combined_where_the_value_is_uniform(machine):
    atomics = Atomics(INTEGER_OPERATIONS, np.uint8, machine, "auto")
    atomics.check(np.uint8(200), np.zeros(64, np.uint8), np.uint8(77), masks(np.random.default_rng(2))[1])


@on_each_case
def test_a_buffer_counter_gives_each_thread_its_own_range(machine, strategy):
    body = """
  %rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %top, i16 0, i64 4, i32 FORMAT)
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %tid, ptr addrspace(8) %rsrc, i32 0, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(1) %starts, i32 %tid
  store i32 %old, ptr addrspace(1) %at""".replace("FORMAT", str(0x31027000 if len(machine[0]) > 6 else 0x27000))
    code = build(kernel("ptr addrspace(1) %top, ptr addrspace(1) %starts", body), machine, atomic_strategy=strategy)
    top, starts = np.zeros(1, np.uint32), np.zeros(96, np.uint32)
    done = wavec.emulate(code, "k", grid=(1, 1, 1), block=(96, 1, 1), args=[top, starts])
    taken = np.concatenate([np.arange(start, start + size) for size, start in enumerate(starts)])
    assert sorted(taken) == list(range(top[0])) == list(range(96 * 95 // 2))
    assert done.global_atomics == -(-96 // machine[1])
