"""Floating-point operations: exact where IEEE 754 says so, else within OpenCL's bounds."""

import random
from dataclasses import replace

import float_operations as floats
import integer_operations as integers
from operations import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    FORMATS,
    HALF,
    MACHINES,
    Int,
    Kernel,
    check,
    constant,
    machine_name,
    on,
    spread,
)

FLUSHING = '"denormal-fp-math"="preserve-sign,preserve-sign"'


@spread(FORMATS, ["vvv", "sss", "vcc", "vvv", "cvs"], 3)
def test_exact_operations(subject, mode, machine):
    check(floats.exact_operations(subject), mode, machine)


@on(MACHINES[:8])
def test_division_and_square_root_of_each_generation(machine):
    check(
        [operation for type in FORMATS for operation in floats.arithmetic(type)],
        "vvv",
        machine,
        seed=machine_name(machine),
    )


@spread(FORMATS, ["v", "s", "v", "c"], 2)
def test_integer_conversions(subject, mode, machine):
    widths = (1, 8, 24, 32, 33, 64, 128)
    check([each for width in widths for each in floats.integer_conversions(subject, Int(width))], mode, machine)


@spread([HALF, BFLOAT, FLOAT], ["vv", "ss", "vc"])
def test_approximations(subject, mode, machine):
    check(floats.approximations(subject), mode, machine)


@spread(FORMATS, ["vvv", "svs"])
def test_with_denormals_flushed(subject, mode, machine):
    operations = floats.arithmetic(subject) + floats.format_conversions(subject) + floats.roundings(subject)
    operations += floats.approximations(subject) if subject is not DOUBLE else []
    check(map(floats.avoiding_denormals, operations), mode, machine, FLUSHING)


@on(MACHINES[:2])
def test_bfloat_fma_is_rounded_once(machine):
    kernel = Kernel("v")
    fma = next(operation for operation in floats.arithmetic(BFLOAT) if "fma" in operation.text)
    for a, b in ((0xC958, 0xC5B0), (0x3FC0, 0x3F81), (0x3FC0, 0x3F83)):  # their products are ties
        operands = [(constant(BFLOAT, each), [each] * kernel.count) for each in (a, b)] + [
            kernel.operand(BFLOAT, "v", 0)
        ]
        kernel.expect(BFLOAT, kernel.compute(fma, operands), operands)
    kernel.check(machine)


@spread([HALF, FLOAT], ["vvv"])
def test_constrained_operations(subject, mode, machine):
    modes = 'metadata !"round.dynamic", metadata !"fpexcept.strict"'
    add, _, _, divide, remainder, fma, _ = floats.arithmetic(subject)
    calls = [
        (add, f"fadd($A %a, $B %b, {modes})"),
        (divide, f"fdiv($A %a, $B %b, {modes})"),
        (remainder, f"frem($A %a, $B %b, {modes})"),
        (fma, f"fma($A %a, $B %b, $C %c, {modes})"),
        (floats.roundings(subject)[0], 'trunc($A %a, metadata !"fpexcept.strict")'),
        (floats.comparisons(subject)[0], 'fcmps($A %a, $B %b, metadata !"oeq", metadata !"fpexcept.strict")'),
        (floats.format_conversions(subject)[-1], 'fpext($A %a, metadata !"fpexcept.strict")'),
        (floats.integer_conversions(subject, Int(64))[0], f"uitofp($A %a, {modes})"),
    ]
    operations = [replace(plain, text=f"%r = call $R @llvm.experimental.constrained.{call}") for plain, call in calls]
    check(operations, mode, machine, "strictfp")


def random_expressions(seed, mode, size=50):
    """Chains of operations on scalars or vectors, whose signs, halves and conversions selection folds away."""
    rng = random.Random(seed)
    kernel = Kernel(mode, seed, 16)
    count = rng.choice([1, 1, 2, 3, 4])
    values = {}

    def pick(type):
        if type not in values:
            values[type] = [kernel.operand(type, kind, place) for place, kind in enumerate(mode)]
        if rng.random() < 0.2:
            return kernel.operand(type, "c", 0)
        return values[type][-1 - min(int(rng.expovariate(0.5)), len(values[type]) - 1)]

    for _ in range(size):
        type = rng.choice([HALF, HALF, HALF, FLOAT, FLOAT, FLOAT, DOUBLE, BFLOAT])
        add, sub, mul, _, _, fma, _ = floats.arithmetic(type)
        groups = [
            [add, sub, mul, fma],
            floats.sign_operations(type),
            floats.format_conversions(type),
            floats.extremes(type),
        ]
        groups += [floats.comparisons(type)[:14], floats.integer_conversions(type, Int(rng.choice([8, 16, 32])))]
        operation = rng.choice(rng.choices([*groups, integers.operators(Int(16))[:6]], [8, 6, 4, 2, 1, 2, 2])[0])
        element = operation.result
        operation = operation.over(count) if count > 1 else operation
        operands = [pick(each) for each in operation.operands]
        name, samples = kernel.compute(operation, operands)
        if rng.random() < 0.4:
            kernel.expect(operation.result, (name, samples), operands)
        pick(operation.result)
        known = [_known_bits(element, sample if count > 1 else [sample]) for sample in samples]
        if known.count(None) < kernel.count // 2:
            values[operation.result].append((name, known))
    return kernel


def _known_bits(element, lanes):
    """None if any lane is undefined or a NaN, whose sign is not fixed."""
    if (
        lanes is None
        or None in lanes
        or (element in FORMATS and any(each & element.sign - 1 > element.infinity for each in lanes))
    ):
        return None
    return sum(int(each) % (1 << element.bits) << element.bits * lane for lane, each in enumerate(lanes))


@spread(range(5), ["vvv", "vsv"])
def test_random_expressions(subject, mode, machine):
    random_expressions(f"{subject}{mode}", mode).check(machine)
