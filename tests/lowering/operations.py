"""Operations with reference results, and kernels that run many of them on operands of each kind.

A value is the integer that its bits spell. Each operand and result has a slot of SLOT bytes in a buffer.
"""

import itertools
import math
import random
import re
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pytest

import wavec

SLOT = 64
MAIN_MACHINES = [("gfx942", 64), ("gfx1100", 32), ("gfx1100", 64)]
OTHER_MACHINES = [
    ("gfx600", 64),
    ("gfx803", 64),
    ("gfx1201", 32),
    ("gfx900", 64),
    ("gfx700", 64),
    ("gfx1030", 32),
    ("gfx90a", 64),
    ("gfx1010", 64),
    ("gfx950", 64),
]
MACHINES = MAIN_MACHINES + OTHER_MACHINES


def machine_name(machine):
    return f"{machine[0]}-w{machine[1]}"


def on(machines):
    return pytest.mark.parametrize("machine", machines, ids=machine_name)


def spread(subjects, modes, each=None):
    """Each subject in `each` of the modes, or all, on machines taken in turn. Every other one is a main machine.

    A mode has a letter for each operand: v differs between lanes, s is the same in all, c is a constant.
    """
    turns = itertools.cycle(modes)
    main, other = itertools.cycle(MAIN_MACHINES), itertools.cycle(OTHER_MACHINES)
    rows = [
        (subject, next(turns), next(other if (row + column) % 2 else main))
        for row, subject in enumerate(subjects)
        for column in range(each or len(modes))
    ]
    ids = [f"{subject}-{mode}-{machine_name(machine)}" for subject, mode, machine in rows]
    return pytest.mark.parametrize(("subject", "mode", "machine"), rows, ids=ids)


def run(ir, machine, args, grid=1, block=96, **options):
    """Runs the kernel @k. Arrays are changed in place."""
    code = wavec.compile(ir, target=machine[0], wave=machine[1], verify=True, **options)
    wavec.emulate(code.hsaco, "k", grid=(grid, 1, 1), block=(block, 1, 1), args=args)
    return code


@dataclass(frozen=True)
class Int:
    bits: int

    def __str__(self):
        return f"i{self.bits}"

    def signed(self, value):
        return value - (value >> self.bits - 1 << self.bits)

    def sample(self, rng):
        top = 1 << self.bits
        kind = rng.randrange(4)
        if kind == 0:
            return rng.choice([0, 1, 2, -1, -2, top // 2, top // 2 - 1, top // 2 + 1]) % top
        if kind == 1:
            return rng.choice([rng.randrange(self.bits), (1 << rng.randrange(self.bits)) - rng.randrange(2)])
        return rng.choice([1, -1]) * rng.getrandbits(rng.randint(1, self.bits) if kind == 2 else self.bits) % top

    def matches(self, found, wanted):
        return found == wanted % (1 << self.bits)


@dataclass(frozen=True)
class Near:
    """A result that may be wrong by so many units in the last place."""

    value: float
    ulps: float


@dataclass(frozen=True)
class Float:
    name: str
    bits: int
    fraction: int

    def __str__(self):
        return self.name

    @property
    def sign(self):
        return 1 << self.bits - 1

    @property
    def infinity(self):
        return self.sign - (1 << self.fraction)

    @property
    def least_exponent(self):
        """Of the last bit of a denormal."""
        return 2 - (1 << self.bits - self.fraction - 2) - self.fraction

    def value(self, bits):
        magnitude = bits & self.sign - 1
        exponent = max(0, (magnitude >> self.fraction) - 1)
        if magnitude >= self.infinity:
            number = math.inf if magnitude == self.infinity else math.nan
        else:
            number = math.ldexp(magnitude - (exponent << self.fraction), exponent + self.least_exponent)
        return math.copysign(number, -1 if bits & self.sign else 1)

    def nearest(self, number):
        """The bits of an int, float or Fraction, rounded to even."""
        if isinstance(number, float) and not (math.isfinite(number) and number):
            magnitude = self.infinity | 1 << self.fraction - 1 if math.isnan(number) else self.infinity if number else 0
            return magnitude | self.sign * (math.copysign(1, number) < 0)
        size = abs(Fraction(number))
        if size == 0:
            return 0
        log = size.numerator.bit_length() - size.denominator.bit_length()
        unit = max(self.least_exponent, log - (size < Fraction(2) ** log) - self.fraction)
        magnitude = (unit - self.least_exponent << self.fraction) + round(size / Fraction(2) ** unit)
        return min(magnitude, self.infinity) | self.sign * (number < 0)

    def is_denormal(self, bits):
        return 0 < bits & self.sign - 1 < 1 << self.fraction

    def sample(self, rng):
        unit, one = 1 << self.fraction, self.nearest(1)
        kind = rng.randrange(8)
        if kind < 2:
            edges = [0, 0, 1, unit - 1, unit, one, one - 1, one - unit, one - unit - 1, self.infinity - 1]
            magnitude = rng.choice([*edges, self.infinity, self.infinity, self.nearest(math.nan)])
        elif kind == 2:
            magnitude = self.nearest(Fraction(rng.getrandbits(rng.randint(1, 14)), 2))
        elif kind == 3:
            magnitude = rng.randrange(rng.choice([3 * unit, self.infinity]))
        elif kind == 4:  # few bits, so that ties occur when it is narrowed
            step = 1 << self.fraction - min(self.fraction, rng.choice([8, 11, 24]))
            magnitude = rng.randrange(one - 14 * unit, one + 14 * unit, step) + rng.choice([0, 0, 1, -1])
        else:
            magnitude = min(rng.randrange(one - 8 * unit, one + (70 if kind == 5 else 8) * unit), self.infinity - 1)
        return magnitude | self.sign * rng.randrange(2)

    def matches(self, found, wanted):
        if not isinstance(wanted, Near):
            return found == wanted or (math.isnan(self.value(found)) and math.isnan(self.value(wanted)))
        best = self.nearest(wanted.value)
        if not math.isfinite(wanted.value) or found ^ best >= self.sign or found & self.sign - 1 > self.infinity:
            return self.matches(found, best) or self.value(found) == wanted.value
        return abs(found - best) <= wanted.ulps


@dataclass(frozen=True)
class Vector:
    element: Int | Float
    count: int

    def __str__(self):
        return f"<{self.count} x {self.element}>"

    @property
    def bits(self):
        return self.element.bits * self.count

    def split(self, value):
        return [value >> self.element.bits * lane & (1 << self.element.bits) - 1 for lane in range(self.count)]

    def sample(self, rng):
        return sum(self.element.sample(rng) << self.element.bits * lane for lane in range(self.count))

    def matches(self, found, wanted):
        """`wanted` has a result for each element."""
        return all(each is None or self.element.matches(own, each) for own, each in zip(self.split(found), wanted))


I1, I32 = Int(1), Int(32)
HALF, BFLOAT = Float("half", 16, 10), Float("bfloat", 16, 7)
FLOAT, DOUBLE = Float("float", 32, 23), Float("double", 64, 52)
FORMATS = [HALF, BFLOAT, FLOAT, DOUBLE]


@dataclass(frozen=True)
class Operation:
    """`text` computes %r of type $R from %a, %b and %c of types $A, $B and $C. $Q is $R with i1 elements.

    `reference` gives None where the result is undefined.
    """

    text: str
    result: Int | Float | Vector
    operands: tuple
    reference: object

    def over(self, count):
        """The same on vectors."""
        types = tuple(Vector(type, count) for type in self.operands)

        def reference(*values):
            return [self.reference(*lane) for lane in zip(*map(Vector.split, types, values))]

        return replace(self, result=Vector(self.result, count), operands=types, reference=reference)

    def ir(self, result, operands):
        """With these names for its values."""
        is_vector = isinstance(self.operands[0], Vector)
        types = dict(
            zip("RABC", [self.result, *self.operands]), Q=Vector(I1, self.operands[0].count) if is_vector else I1
        )
        names = dict(zip("rabc", [result, *operands]))
        text = re.sub(r"%(\w+)", lambda name: names.get(name[1], f"{result}.{name[1]}"), self.text)
        return re.sub(r"\$([RABCQ])", lambda name: str(types[name[1]]), text)


def intrinsic(name, result, operands, reference, flags="", more=""):
    arguments = ", ".join(f"${letter.upper()} %{letter}" for letter in "abc"[: len(operands)])
    return Operation(f"%r = call {flags} $R @llvm.{name}({arguments}{more})", result, tuple(operands), reference)


def operator(name, type, reference):
    return Operation(f"%r = {name} $A %a, %b", I1 if "cmp" in name else type, (type, type), reference)


def cast(name, source, result, reference):
    return Operation(f"%r = {name} $A %a to $R", result, (source,), reference)


def constant(type, value):
    if isinstance(type, Vector):
        return "<" + ", ".join(f"{type.element} {constant(type.element, each)}" for each in type.split(value)) + ">"
    if isinstance(type, Int):
        return str(value)
    if type.bits == 16:
        return f"0x{'H' if type is HALF else 'R'}{value:04X}"
    return f"0x{DOUBLE.nearest(type.value(value)):016X}"


class Kernel:
    """Runs operations on `count` samples. Unless all operands differ between lanes, each sample has its own wave."""

    def __init__(self, mode, seed=0, count=70):
        self.mode = mode
        self.rng = random.Random(seed)
        self.count = 1 if mode == "ccc" else count
        self.lines = []
        self.inputs = []  # for each slot, its samples
        self.outputs = []  # text, type, operand samples, wanted results
        self.loaded = {}

    def operand(self, type, kind, key):
        """Its name and its samples. The bits above a loaded operand are random."""
        if kind == "c":
            value = type.sample(self.rng)
            return constant(type, value), [value] * self.count
        if (type, kind, key) not in self.loaded:
            slot = len(self.inputs)
            samples = [type.sample(self.rng) for _ in range(self.count)]
            width = (type.bits + 31) // 32 * 32
            narrow = "trunc" if width > type.bits else "bitcast"
            self.inputs.append([each | self.rng.getrandbits(width - type.bits) << type.bits for each in samples])
            self.lines += [
                f"%in{slot}.at = getelementptr i8, ptr addrspace(1) %{kind}.row, i32 {slot * self.count * SLOT}",
                f"%in{slot}.wide = load i{width}, ptr addrspace(1) %in{slot}.at, align 16",
                f"%in{slot}.bits = {narrow} i{width} %in{slot}.wide to i{type.bits}",
                f"%in{slot} = bitcast i{type.bits} %in{slot}.bits to {type}",
            ]
            self.loaded[type, kind, key] = f"%in{slot}", samples
        return self.loaded[type, kind, key]

    def compute(self, operation, operands):
        """Like `operand`, for a result. Its samples are None where it is undefined."""
        name = f"%value{len(self.lines)}"
        self.lines.append(operation.ir(name, [operand for operand, _ in operands]))
        rows = zip(*[samples for _, samples in operands])
        return name, [None if None in row else operation.reference(*row) for row in rows]

    def expect(self, type, result, operands=()):
        slot = len(self.outputs)
        self.outputs.append((self.lines[-1], type, [samples for _, samples in operands], result[1]))
        self.lines += [
            f"%out{slot} = getelementptr i8, ptr addrspace(1) %out.row, i32 {slot * self.count * SLOT}",
            f"store {type} {result[0]}, ptr addrspace(1) %out{slot}, align 16",
        ]

    def add(self, operation):
        kinds = enumerate(zip(operation.operands, self.mode))
        operands = [self.operand(type, kind, place) for place, (type, kind) in kinds]
        self.expect(operation.result, self.compute(operation, operands), operands)

    def ir(self, attributes):
        body = "\n".join(self.lines)
        return f"""
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in) {attributes} {{
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %sample = add i32 %group, %thread
  %s.row = getelementptr [{SLOT} x i8], ptr addrspace(1) %in, i32 %group
  %v.row = getelementptr [{SLOT} x i8], ptr addrspace(1) %in, i32 %sample
  %out.row = getelementptr [{SLOT} x i8], ptr addrspace(1) %out, i32 %sample
{body}
  ret void
}}"""

    def check(self, machine, attributes="", **options):
        given = b"".join(value.to_bytes(SLOT, "little") for samples in self.inputs for value in samples)
        out = np.zeros((len(self.outputs), self.count, SLOT), np.uint8)
        grid, block = (self.count, 1) if "s" in self.mode else (1, self.count)
        run(self.ir(attributes), machine, [out, np.frombuffer(given + b"\0", np.uint8).copy()], grid, block, **options)
        faults = []
        for (text, type, operands, results), rows in zip(self.outputs, out):
            for sample, wanted in enumerate(results):
                found = int.from_bytes(rows[sample].tobytes(), "little")
                if wanted is not None and (found >> type.bits or not type.matches(found, wanted)):
                    shown = ", ".join(hex(samples[sample]) for samples in operands)
                    faults.append(
                        f"{text} of {shown} is {found:#x}, not {hex(wanted) if isinstance(wanted, int) else wanted}"
                    )
                    break
        assert not faults, "\n".join(faults)


def check(operations, mode, machine, attributes="", seed=0, **options):
    kernel = Kernel(mode, seed)
    for operation in operations:
        kernel.add(operation)
    kernel.check(machine, attributes, **options)
