"""Integer operations at every kind of width, and random expressions, which exercise known bits and fused forms."""

import random

import integer_operations as integers
from operations import Int, Kernel, check, constant, spread

WIDTHS = [1, 3, 8, 16, 24, 32, 33, 64, 65, 128]


@spread(WIDTHS, ["vvv", "sss", "vcc", "vvv", "svs", "sss", "ccc"], 3)
def test_operations(subject, mode, machine):
    type = Int(subject)
    resizes = [operation for width in WIDTHS for operation in integers.resizes(type, Int(width))]
    check(integers.integer_operations(type) + resizes, mode, machine)


@spread([8, 16, 32, 64], ["vc", "sc"])
def test_division_by_constants(subject, mode, machine):
    type = Int(subject)
    kernel = Kernel(mode)
    top = 1 << subject
    for divisor in (1, 3, 7, 14, 64, 641, top // 2 - 1, top // 2, top - 7, top - 1):
        for operation in integers.divisions(type):
            operands = [
                kernel.operand(type, mode[0], 0),
                (constant(type, divisor % top), [divisor % top] * kernel.count),
            ]
            kernel.expect(type, kernel.compute(operation, operands), operands)
    kernel.check(machine)


@spread([8, 32, 64], ["vv", "sv", "ss"])
def test_addresses(subject, mode, machine):
    rng = random.Random(f"{subject}{mode}")
    check([integers.address(Int(subject), rng) for _ in range(25)], mode, machine)


def random_expressions(seed, mode, size=60):
    """Chains of operations, with masks, shifts and constants in the shapes that real code has."""
    rng = random.Random(seed)
    kernel = Kernel(mode, seed, 24)
    types = [Int(width) for width in (1, 32, *rng.sample([8, 16, 16, 24, 64, 64, 64, 5, 40], 2))]
    values = {type: [kernel.operand(type, kind, place) for place, kind in enumerate(mode)] for type in types}

    def pick(type, may_be_constant, is_amount):
        if is_amount and rng.random() < 0.9:
            number = rng.choice(
                [rng.randrange(type.bits), rng.randrange(0, type.bits, 8), type.bits - 1, type.bits // 2]
            )
        elif may_be_constant and rng.random() < 0.4:
            number = rng.choice([type.sample(rng), 0xFF, 0xFFFF, 0xFF00, 0xFFFF0000, rng.randrange(70)]) % (
                1 << type.bits
            )
        else:
            return values[type][-1 - min(int(rng.expovariate(0.5)), len(values[type]) - 1)]
        return constant(type, number), [number] * kernel.count

    for _ in range(size):
        type = rng.choice(types + types[1:] * 2)
        resizes = [operation for other in types for operation in integers.resizes(type, other)]
        groups = [integers.operators, integers.comparisons, integers.divisions, integers.bit_intrinsics]
        group = rng.choices([*groups, integers.range_intrinsics, lambda _, found=resizes: found], [12, 2, 1, 1, 3, 6])[
            0
        ]
        operation = rng.choice(group(type)) if rng.random() < 0.9 else integers.address(type, rng)
        if operation.operands[0] not in values:
            continue
        shifts = operation.text.startswith(("%r = shl", "%r = lshr", "%r = ashr"))
        operands = [pick(each, place > 0, shifts and place == 1) for place, each in enumerate(operation.operands)]
        name, samples = kernel.compute(operation, operands)
        result = name, [None if sample is None else int(sample) % (1 << operation.result.bits) for sample in samples]
        if result[1].count(None) < kernel.count // 2:
            values.setdefault(operation.result, []).append(result)
        if rng.random() < 0.4:
            kernel.expect(operation.result, result, operands)
    return kernel


@spread(range(5), ["vvv", "sss", "vsv"])
def test_random_expressions(subject, mode, machine):
    random_expressions(f"{subject}{mode}", mode).check(machine)
