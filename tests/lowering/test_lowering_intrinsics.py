"""Single-instruction intrinsics by their results; and any intrinsic on any type either compiles or is refused."""

import math
import random
import re
from pathlib import Path

import float_operations as floats
import pytest
from operations import DOUBLE, FLOAT, HALF, I1, I32, MACHINES, Int, Near, Operation, check, intrinsic, on, spread

import wavec
from wavec.errors import InternalError
from wavec.ir import intrinsics

I24, I64 = Int(24), Int(64)


def _field(is_signed):
    def reference(a, offset, width):
        offset, width = offset & 31, width & 31
        if offset + width > 32 or width == 0:
            return None
        bits = a >> offset & (1 << width) - 1
        return Int(width).signed(bits) if is_signed else bits

    return reference


def _median(type):
    def reference(*operands):
        values = sorted(map(type.value, operands))
        return type.nearest(values[1]) if all(map(math.isfinite, values)) and values[1] else None

    return intrinsic("amdgcn.fmed3", type, [type] * 3, reference)


@spread(["gfx"], ["vvv", "sss", "svs", "vcc", "cvs", "vvv", "sss", "vsc"])
def test_target_intrinsics(subject, mode, machine):
    def signed(a):
        return I24.signed(a & 0xFFFFFF)

    def exponent(type):
        return lambda a: math.frexp(type.value(a))[1] if math.isfinite(type.value(a)) else None

    operations = [
        intrinsic("amdgcn.mul.u24", I64, [I32] * 2, lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF)),
        intrinsic("amdgcn.mul.i24", I32, [I32] * 2, lambda a, b: signed(a) * signed(b)),
        intrinsic("amdgcn.mulhi.i24", I32, [I32] * 2, lambda a, b: signed(a) * signed(b) >> 32),
        intrinsic("amdgcn.ubfe", I32, [I32] * 3, _field(False)),
        intrinsic("amdgcn.sbfe", I32, [I32] * 3, _field(True)),
        intrinsic(
            "amdgcn.sffbh",
            I32,
            [I32],
            lambda a: 32 - (a ^ -(a >> 31) % 2**32).bit_length() if 0 < a < 2**32 - 1 else -1,
        ),
        intrinsic("amdgcn.alignbyte", I32, [I32] * 3, lambda a, b, c: (a << 32 | b) >> 8 * (c & 3) if c < 4 else None),
        intrinsic(
            "amdgcn.sad.u8",
            I32,
            [I32] * 3,
            lambda a, b, c: c + sum(abs((a >> k & 255) - (b >> k & 255)) for k in range(0, 32, 8)),
        ),
        *map(_median, (HALF, FLOAT)),
        *[intrinsic("amdgcn.frexp.exp", I32, [type], exponent(type)) for type in (FLOAT, DOUBLE)],
        *[
            intrinsic("amdgcn.class", I1, [type, I32], lambda a, b, type=type: b >> floats.class_of(type, a) & 1)
            for type in (HALF, FLOAT, DOUBLE)
        ],
    ]
    check(operations, mode, machine)


@pytest.mark.parametrize("mode", ["vvv", "scv"])
def test_truth_tables(mode):
    select = intrinsic("amdgcn.bitop3", I32, [I32] * 3, lambda a, b, c: a & b | ~a & c, more=", i32 u0xCA")
    check([select], mode, ("gfx950", 64))


@spread([HALF, FLOAT], ["vv", "sc"])
def test_powers_and_sines(subject, mode, machine):
    def power(exponent):
        def reference(a):
            number = subject.value(a)
            return Near(number**exponent, 6) if 0.25 < abs(number) < 4 else None

        return intrinsic("powi", subject, [subject], reference, more=f", i32 {exponent}")

    def sine(name):
        def reference(a):
            number = subject.value(a)
            result = getattr(math, name)(number) if abs(number) < 2 else 0
            return Near(result, 8) if abs(result) > 0.5 else None

        return intrinsic(name, subject, [subject], reference)

    variable = "%small = urem i32 %b, 4\n%r = call $R @llvm.powi($A %a, i32 %small)"
    by_variable = Operation(variable, subject, (subject, I32), lambda a, b: power(b % 4).reference(a))
    check([*map(power, (0, 1, 5, -3)), sine("sin"), sine("cos"), by_variable], mode, machine)


_OVERLOADS = {
    "*i": ["i1", "i8", "i16", "i32", "i64", "i128", "<2 x i16>", "<3 x i32>"],
    "*f": ["half", "bfloat", "float", "double", "fp128", "<2 x half>", "<3 x float>"],
    "*p": ["ptr", *[f"ptr addrspace({space})" for space in (1, 3, 4, 5, 6, 7, 8)]],
    "*v": ["<4 x i1>", "<2 x half>", "<4 x i32>", "<8 x float>", "<3 x i8>", "<2 x ptr>"],
}
_OVERLOADS["*"] = [*[type for kind in _OVERLOADS.values() for type in kind], "{float, i32}", "[2 x i32]", "{}"]
_FLOAT_NAMES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "Metadata": "metadata"}


def _spelled(mangled):
    if vector := re.fullmatch(r"v(\d+)(.*)", mangled):
        return f"<{vector[1]} x {_spelled(vector[2])}>"
    return f"ptr addrspace({mangled[1:]})" if re.fullmatch(r"p\d+", mangled) else _FLOAT_NAMES.get(mangled, mangled)


def random_call(name, rng):
    """A function that calls the intrinsic, with any types that its signature allows."""
    known = intrinsics.find_intrinsic("llvm." + name)
    patterns = known.results + known.parameters
    overloads = [rng.choice(_OVERLOADS[pattern]) for pattern in patterns if pattern[0] == "*"]
    unused = iter(overloads)

    def type_of(pattern):
        if pattern[0] != "=":
            return next(unused) if pattern[0] == "*" else _spelled(pattern)
        model, relation = overloads[int(pattern[1])], pattern[2:]
        element = re.sub(r"<\d+ x (.*)>", r"\1", model)
        return model if not relation else element if relation == "e" else model.replace(element, _spelled(relation[1:]))

    types = list(map(type_of, patterns))
    results, parameters = types[: len(known.results)], types[len(known.results) :]
    result = "void" if not results else results[0] if len(results) == 1 else "{" + ", ".join(results) + "}"
    arguments, own = [], []
    for index, (type, attributes) in enumerate(zip(parameters, known.parameter_attributes)):
        if type == "metadata":
            arguments.append('metadata !"olt"')
        elif "immarg" in attributes.keywords:
            number = rng.choice([0, 1, 2, 4, 31, 300, -1]) if re.fullmatch(r"i\d\d+", type) else "zeroinitializer"
            arguments.append(f"{type} {number}")
        else:
            own.append(f"{type} {rng.choice(['', '', 'inreg'])} %a{index}")
            arguments.append(f"{type} {rng.choice([f'%a{index}'] * 4 + ['zeroinitializer', 'poison'])}")
    call = f"call {result} @llvm.{name}({', '.join(arguments)})"
    body = f"{call}\nret void" if result == "void" else f"%r = {call}\nret {result} %r"
    return f"define {result} @f({', '.join(own)}) {{\n{body}\n}}"


def intrinsic_names():
    names = [
        line.partition("\t")[0]
        for line in Path(intrinsics.__file__).with_name("intrinsics.tsv").read_text().splitlines()
    ]
    return [name for name in names if not name.startswith(("amdgcn.image", "vp.", "coro.", "objc.", "r600."))]


def compiles(ir, machine):
    try:
        wavec.compile(ir, target=machine[0], wave=machine[1], verify=True)
    except InternalError:
        raise
    except wavec.Error:
        return False
    return True


@on([MACHINES[0], ("gfx700", 64), ("gfx1201", 32)])
def test_no_intrinsic_crashes(machine):
    rng = random.Random(machine[0])
    assert sum(compiles(random_call(name, rng), machine) for name in intrinsic_names()) > 200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("i32 @llvm.amdgcn.workitem.id.w()", "not supported"),
        ("i32 @llvm.umin.i32(i32 0)", "cannot have"),
        ("void @llvm.amdgcn.wait.asyncmark()", "not supported"),
        ("double @llvm.exp.f64(double 1.0)", "device library"),
        ("i32 @llvm.amdgcn.permlane64.i32(i32 0)", "gfx942 has no"),
        ("double @llvm.amdgcn.fmed3.f64(double 0.0, double 0.0, double 0.0)", "gfx942 has no"),
    ],
)
def test_refusals_say_why(call, message):
    with pytest.raises(wavec.Error, match=message):
        wavec.compile(f"define void @f() {{\ncall {call}\nret void\n}}", "gfx942")
