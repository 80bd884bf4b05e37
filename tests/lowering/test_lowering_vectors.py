"""Vectors and aggregates: operations on each element, moves between elements, and reductions."""

import operator as python
import random
from functools import reduce

import float_operations as floats
import integer_operations as integers
from operations import BFLOAT, DOUBLE, FLOAT, HALF, I1, I32, Int, Operation, Vector, cast, check, intrinsic, spread

SMALL = [Vector(I1, 5), Vector(Int(8), 4), Vector(Int(8), 7), Vector(Int(16), 2), Vector(Int(16), 3), Vector(Int(5), 9)]
FLOATS = [Vector(HALF, 2), Vector(HALF, 3), Vector(BFLOAT, 2), Vector(FLOAT, 3)]


@spread([Vector(I1, 3), Vector(Int(8), 3), Vector(Int(16), 2), Vector(Int(16), 3)], ["vvv", "sss", "vcc"], 2)
def test_integer_elements(subject, mode, machine):
    element = subject.element
    operations = integers.operators(element) + integers.comparisons(element)[::3] + integers.range_intrinsics(element)
    operations += integers.bit_intrinsics(element)[::2] + integers.resizes(element, I32)
    check([operation.over(subject.count) for operation in operations], mode, machine)


@spread(FLOATS, ["vvv", "svs", "vcc"], 2)
def test_float_elements(subject, mode, machine):
    groups = (floats.arithmetic, floats.sign_operations, floats.extremes, floats.format_conversions)
    check([each.over(subject.count) for group in groups for each in group(subject.element)], mode, machine)


def moves(type):
    element, count = type.element, type.count
    rng = random.Random(str(type))

    def insert(vector, index, member):
        members = type.split(vector)
        members[index % count] = member
        return members

    def shuffle(length):
        mask = [rng.randrange(-1, 2 * count) for _ in range(length)]
        text = ", ".join(f"i32 {index if index >= 0 else 'poison'}" for index in mask)

        def reference(a, b):
            return [(type.split(a) + type.split(b))[index] if index >= 0 else None for index in mask]

        return Operation(
            f"%r = shufflevector $A %a, $B %b, <{length} x i32> <{text}>",
            Vector(element, length),
            (type, type),
            reference,
        )

    index = f"%i = urem i8 %b, {count}\n"
    nested = "{i1, [2 x $A], $B}"
    through_aggregate = f"""%x = insertvalue {nested} zeroinitializer, $A %a, 1, 1
%y = insertvalue {nested} %x, $B %b, 2
%z = select i1 %c, {nested} %y, {nested} zeroinitializer
%r = extractvalue {nested} %z, 1, 1"""
    return [
        Operation(
            index + "%r = extractelement $A %a, i8 %i", element, (type, Int(8)), lambda a, b: type.split(a)[b % count]
        ),
        Operation(index + "%r = insertelement $A %a, $C %c, i8 %i", type, (type, Int(8), element), insert),
        Operation("%r = select i1 %c, $A %a, $B %b", type, (type, type, I1), lambda a, b, c: type.split(a if c else b)),
        Operation(through_aggregate, type, (type, Int(33), I1), lambda a, b, c: type.split(a * c)),
        *map(shuffle, (2, 3, count, 6)),
        cast("bitcast", type, Int(type.bits), int),
        cast("bitcast", type, Vector(I1, type.bits), Vector(I1, type.bits).split) if type.bits < 48 else shuffle(1),
        intrinsic("vector.reverse", type, [type], lambda a: type.split(a)[::-1]),
        Operation(
            "%r = call $R @llvm.vector.extract($A %a, i64 1)", Vector(element, 1), (type,), lambda a: type.split(a)[1:2]
        ),
    ]


@spread(
    [*SMALL, Vector(HALF, 8), Vector(I32, 16), Vector(DOUBLE, 3), Vector(Int(33), 3)],
    ["vvv", "sss", "svs", "vsc", "vvv"],
    2,
)
def test_moves(subject, mode, machine):
    check(moves(subject), mode, machine)


@spread([*SMALL[::2], Vector(Int(64), 3)], ["v", "s"])
def test_integer_reductions(subject, mode, machine):
    element = subject.element
    steps = {"add": python.add, "mul": python.mul, "and": python.and_, "or": python.or_, "xor": python.xor}
    steps |= {"umin": min, "umax": max, "smin": lambda *both: min(both, key=element.signed)}

    def reduction(name):
        return intrinsic(f"vector.reduce.{name}", element, [subject], lambda a: reduce(steps[name], subject.split(a)))

    text = "%steps = call $R @llvm.stepvector()\n%r = xor $A %a, %steps"
    steps_added = Operation(
        text, subject, (subject,), lambda a: [each ^ lane for lane, each in enumerate(subject.split(a))]
    )
    check([*map(reduction, steps), *[steps_added] * (element.bits >= 8)], mode, machine)


@spread(FLOATS[1:], ["vv"])
def test_float_reductions_keep_their_order(subject, mode, machine):
    element = subject.element
    add, maximum = floats.arithmetic(element)[0].reference, floats.extremes(element)[3].reference
    operations = [
        intrinsic("vector.reduce.fadd", element, [element, subject], lambda a, b: reduce(add, subject.split(b), a)),
        intrinsic("vector.reduce.fmax", element, [subject], lambda a: reduce(maximum, subject.split(a))),
    ]
    check(operations, mode, machine)
