"""Statements that compute. None of them can give poison, or a result that depends on the target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fuzz.values import I1, I32, Type, Value, Writer, random_constant, splat


def _integer(w: Writer) -> Value:
    a = w.any()
    if not a.type.is_float and w.chance(0.7):
        return a
    type = w.rng.choice(w.style.types)
    return w.pick(type.of(type.width))


def _float(w: Writer) -> Value:
    a = w.any()
    kinds = [type for type in w.style.types if type.is_float] or [Type("float")]
    return a if a.type.is_float and w.chance(0.7) else w.pick(w.rng.choice(kinds))


def plain(w: Writer) -> Value:
    a = _integer(w)
    a, b = w.rng.sample([a, w.operand(a.type)], 2)
    return w.binary(w.rng.choice("add add sub mul and and or xor".split()), a, b)


def shift(w: Writer) -> Value:
    a = _integer(w)
    amount = w.below(a.type, a.type.width)
    return w.binary(
        w.rng.choice(["shl", "lshr", "ashr"]), a if w.chance(0.9) else random_constant(w.rng, a.type), amount
    )


def _narrowed(w: Writer, a: Value, bits: int, is_signed: bool) -> Value:
    spare = a.type.width - bits
    if w.chance(0.5):
        return w.binary("ashr" if is_signed else "lshr", a, spare)
    return w.binary("ashr", w.binary("shl", a, spare), spare) if is_signed else w.binary("and", a, (1 << bits) - 1)


def narrow(w: Writer) -> Value:
    """Operands with few significant bits, and the flags that follow from that."""
    a, is_signed = _integer(w), w.chance(0.4)
    width = a.type.width
    if width < 4:
        return plain(w)
    sizes = [min(w.rng.choice([1, 8, 16, 23, 24, 25, 31, 32, 33, w.rng.randrange(1, width)]), width - 1) for _ in "ab"]
    a, b = _narrowed(w, a, sizes[0], is_signed), _narrowed(w, w.pick(a.type), sizes[1], is_signed ^ w.chance(0.1))
    op = w.rng.choice(["add", "mul", "mul", "or", "div"])
    if op == "div":
        return _divide(w, a, b)
    if op == "or" and not is_signed:
        return w.binary("or disjoint", a, w.binary("shl", b, sizes[0]))
    fits = (sum(sizes) if op == "mul" else max(sizes) + 1) < width - 1 and op != "or"
    return w.binary(f"{op} nsw" if fits else op, a, b)


def _divide(w: Writer, a: Value, b: Value) -> Value:
    if a.type.width < 3 or a.type.bits > 128:
        return w.binary("xor", a, b)
    if w.chance(0.5):
        number = w.rng.choice([3, 7, 10, 641, 1 << w.rng.randrange(a.type.width), w.rng.getrandbits(a.type.width)])
        number = number * w.rng.choice([1, 1, -1]) % (1 << a.type.width)
        b = splat(a.type, number if 0 < number < (1 << a.type.width) - 1 else 3)
    else:
        b = w.select(w.binary("icmp ult", w.binary("add", b, 1), 2), splat(a.type, 3), b)
    return w.binary(w.rng.choice(["udiv", "sdiv", "urem", "srem"]), a, b)


def divide(w: Writer) -> Value:
    a = _integer(w)
    return _divide(w, a, w.pick(a.type))


def high_product(w: Writer) -> Value:
    a, extend = _integer(w), w.rng.choice(["zext", "sext"])
    wide = a.type.of(2 * a.type.width)
    product = w.binary("mul", w.cast(extend, a, wide), w.cast(extend, w.operand(a.type), wide))
    return w.cast("trunc", w.binary("lshr", product, a.type.width), a.type)


def integer_intrinsic(w: Writer) -> Value:
    a = _integer(w)
    name = w.rng.choice(
        "smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat fshl fshr ctlz cttz abs ctpop bitreverse bswap".split()
    )
    if name in ("ctlz", "cttz", "abs"):
        return w.intrinsic(name, a, splat(I1, 0))
    if name in ("ctpop", "bitreverse", "bswap"):
        return w.intrinsic("bitreverse" if name == "bswap" and a.type.width % 16 else name, a)
    return w.intrinsic(name, a, *[w.operand(a.type) for _ in range(2 if name.startswith("fsh") else 1)])


def with_overflow(w: Writer) -> Value:
    a = _integer(w)
    name = f"{w.rng.choice('su')}{w.rng.choice(['add', 'sub', 'mul'])}.with.overflow.{a.type.suffix}"
    pair = w.call(Type(f"{{{a.type}, {a.type.of(1)}}}"), name, a, w.operand(a.type))
    w.pool.append(w.emit(a.type.of(1), "extractvalue {0}, 1", pair))
    return w.emit(a.type, "extractvalue {0}, 0", pair)


def clamp(w: Writer) -> Value:
    a = w.any()
    names = ["minnum", "maxnum"] if a.type.is_float else [w.rng.choice("su") + name for name in ("min", "max")]
    a = w.intrinsic("canonicalize", a) if a.type.is_float else a
    for name in w.rng.sample(names, 2):
        unit = splat(a.type, name == "minnum")
        a = w.intrinsic(name, a, unit if a.type.is_float and w.chance(0.5) else random_constant(w.rng, a.type))
    return a


def choice(w: Writer) -> Value:
    a = w.any()
    b = w.operand(a.type)
    if w.chance(0.3):
        test = f"fcmp {w.rng.choice('ou')}" if a.type.is_float else f"icmp {w.rng.choice('su')}"
        condition = w.binary(test + w.rng.choice(["lt", "le", "gt", "ge"]), a, b)
    else:
        condition = w.condition(w.rng.choice([1, a.type.count]))
    return w.select(condition, *w.rng.sample([a if w.chance(0.8) else random_constant(w.rng, a.type), b], 2))


def flagged(w: Writer) -> Value:
    """A value or zero, by a condition that is often a range check."""
    type = Type(_integer(w).type.element)
    condition = w.condition()
    if w.chance(0.3) and type.width > 2:
        index, limit = w.pick(type), w.binary("lshr", w.operand(type), w.rng.randrange(2))
        condition = w.binary("and", w.binary("icmp sgt", index, -1), w.binary("icmp slt", index, limit))
    if w.chance(0.3):
        return w.binary(w.rng.choice(["mul", "add", "sub", "and"]), w.operand(type), w.convert(condition, type))
    value = random_constant(w.rng, type) if w.chance(0.6) else w.binary("lshr", w.pick(type), type.width // 2)
    return w.select(condition, *w.rng.sample([value, splat(type, w.rng.choice([0, 0, 1, 0x3C00]))], 2))


def logic(w: Writer) -> Value:
    return w.binary(w.rng.choice(["and", "or", "xor"]), w.condition(), w.condition() if w.chance(0.8) else 1)


def conversion(w: Writer) -> Value:
    return w.convert(w.any(), w.rng.choice(w.style.types))


def _modified(w: Writer, a: Value) -> Value:
    a = w.intrinsic("fabs", a) if w.chance(0.15) else a
    return w.emit(a.type, "fneg {0}", a) if w.chance(0.2) else a


def float_arithmetic(w: Writer) -> Value:
    a = _modified(w, _float(w))
    a, b = w.rng.sample([a, _modified(w, w.operand(a.type))], 2)
    op = w.rng.choice("fadd fadd fsub fsub fmul fmul fma fma fdiv".split())
    if op == "fma":  # for bfloat, compilers round twice
        return (
            w.binary("fmul", a, b)
            if a.type.element == "bfloat"
            else w.intrinsic(op, a, b, _modified(w, w.operand(a.type)))
        )
    return w.binary(op, a, b)


def float_intrinsic(w: Writer) -> Value:
    a = _modified(w, _float(w))
    name = w.rng.choice("floor ceil trunc rint round sqrt minnum maxnum minimum maximum copysign ldexp class".split())
    if name.endswith("num"):
        return w.intrinsic(name, *[w.intrinsic("canonicalize", x) for x in (a, w.operand(a.type))])
    if name in ("minimum", "maximum", "copysign"):
        return w.intrinsic(name, a, w.without_nan(w.operand(a.type)) if name == "copysign" else w.operand(a.type))
    if name == "ldexp":
        power = w.binary("ashr", w.pick(a.type.of(32)), w.rng.choice([0, 22, 27]))
        return w.call(a.type, f"ldexp.{a.type.suffix}.{power.type.suffix}", a, power)
    if name == "class":
        return w.call(
            a.type.of(1), f"is.fpclass.{a.type.suffix}", a, splat(I32, w.rng.getrandbits(8) << 2 | w.rng.choice([0, 3]))
        )
    return w.intrinsic(name, a)


def vector(w: Writer) -> Value:
    a = w.any()
    a = a if a.type.count > 1 else w.pick(Type(a.type.element, w.rng.choice([2, 3, 4])))
    element, kind = Type(a.type.element), w.rng.randrange(4)
    if kind == 0:
        return w.emit(element, "extractelement {0}, {1}", a, w.below(I32, a.type.count))
    if kind == 1:
        return w.emit(a.type, "insertelement {0}, {1}, {2}", a, w.operand(element), w.below(I32, a.type.count))
    if kind == 2 or a.type.is_float:
        return w.shuffle(a, w.operand(a.type), a.type.count)
    return w.call(element, f"vector.reduce.{w.rng.choice('add mul and or xor smin umax'.split())}.{a.type.suffix}", a)


def _shuffled(w: Writer) -> Value:
    """With an operation after it that the move can be fused into."""
    rng = w.rng
    if w.chance(0.3):
        name, control = rng.choice([("bpermute", None), ("swizzle", splat(I32, rng.getrandbits(15)))])
        lane = [] if control else [w.binary("shl", w.below(I32, 32), 2)]
        return w.call(I32, f"amdgcn.ds.{name}", *lane, w.pick(I32), *filter(None, [control]))
    type, op = rng.choice([(I32, "add"), (I32, "and"), (I32, "xor"), (I32, "sub"), (Type("float"), "fadd")])
    pattern = rng.choice([rng.getrandbits(8), 0x140, 0x141, 0x100 + 16 * rng.randrange(3) + rng.randint(1, 15)])
    controls = [splat(I32, n) for n in (pattern, rng.choice([15, 15, 5]), rng.choice([15, 15, 12]))]
    old = splat(type, rng.choice([0, -0.0, -1])) if w.chance(0.6) else w.pick(type)
    moved = w.intrinsic("amdgcn.update.dpp", old, w.pick(type), *controls, splat(I1, rng.getrandbits(1)))
    return w.binary(op, *rng.sample([moved, w.operand(type)], 2))


def aggregate(w: Writer) -> Value:
    """Goes through a choice between two structs."""
    fields = [w.any().type for _ in range(w.rng.randint(2, 3))]
    type, structs = Type(f"{{{', '.join(map(str, fields))}}}"), []
    for _ in range(2):
        struct = Value(type, "poison")
        for index, field in enumerate(fields):
            struct = w.emit(type, f"insertvalue {{0}}, {{1}}, {index}", struct, w.operand(field))
        structs.append(struct)
    index = w.rng.randrange(len(fields))
    return w.emit(fields[index], f"extractvalue {{0}}, {index}", w.select(w.condition(), *structs))


def partly_undefined(w: Writer) -> Value:
    """Computes on a vector of which only one element is defined, and takes that element."""
    a = w.any()
    type = Type(a.type.element, w.rng.choice([2, 3, 4]))
    element, index = Type(type.element), w.rng.randrange(type.count)
    blank = Value(type, w.rng.choice(["poison", "undef"]))
    vector = w.emit(type, f"insertelement {{0}}, {{1}}, i32 {index}", blank, w.convert(a, element))
    op = w.rng.choice(["fadd", "fmul"] if type.is_float else ["add", "sub", "mul", "and", "or"])
    return w.emit(element, f"extractelement {{0}}, i32 {index}", w.binary(op, vector, w.operand(type)))


def bytewise(w: Writer) -> Value:
    """Puts a word together from fields of others, which a byte permute or a bit-field insert can do."""
    a, result = _integer(w), None
    unit = w.rng.choice([8, 8, 16, 5])
    if a.type.width < 2 * unit:
        return plain(w)
    places = range(0, min(a.type.width, 64) - unit + 1, unit)
    for place in w.rng.sample(places, min(len(places), w.rng.randint(2, 4))):
        field = w.binary(w.rng.choice(["lshr", "ashr"]), w.rng.choice([a, w.pick(a.type)]), w.rng.choice(places))
        field = w.binary("shl", w.binary("and", field, (1 << unit) - 1), place)
        result = w.binary(w.rng.choice(["or", "or disjoint", "add", "xor"]), result, field) if result else field
    return result or a


def across_lanes(w: Writer) -> Value:
    """The set of active lanes must be beyond doubt here."""
    kind, mask = w.rng.randrange(6 if w.style.target.has("dpp") else 3), Type(f"i{w.style.target.wave}")
    if kind > 2:
        return replace(_shuffled(w), uniform=False)
    if kind == 0:
        return Value(mask, w.call(mask, f"amdgcn.ballot.{mask}", w.condition()).name)
    if kind == 1:
        a = w.pick(w.rng.choice([I32, Type("i64"), Type("float"), Type("i16")]))
        return Value(a.type, w.intrinsic("amdgcn.readfirstlane", a).name)
    count = w.call(
        I32, f"amdgcn.mbcnt.{w.rng.choice(['lo', 'hi'][: w.style.target.wave // 32])}", w.operand(I32), w.operand(I32)
    )
    return Value(I32, count.name, False)


def matrix_product(w: Writer) -> Value:
    """Of integers, so that it is exact. Every lane must be active."""
    target, flags = w.style.target, [splat(I1, w.rng.getrandbits(1)) for _ in range(3)]
    if target.has("gfx90a-insts"):
        is_wide = target.has("gfx940-insts")
        factor, sums = Type("i64") if is_wide else I32, Type("i32", 4)
        name = "amdgcn.mfma.i32.16x16x32.i8" if is_wide else "amdgcn.mfma.i32.16x16x16i8"
        total = w.operand(sums)
        for _ in range(w.rng.randint(1, 3)):
            total = w.call(sums, name, w.operand(factor), w.operand(factor), total, *[splat(I32, 0)] * 3)
    elif target.generation >= 12:
        factor, sums = Type("i32", 64 // target.wave), Type("i32", 256 // target.wave)
        name = f"amdgcn.wmma.i32.16x16x16.iu8.{sums.suffix}.{factor.suffix}"
        total = w.call(sums, name, flags[0], w.operand(factor), flags[1], w.operand(factor), w.operand(sums), flags[2])
    else:
        return across_lanes(w)
    return replace(total, uniform=False)


Statement = Callable[[Writer], Value]
STATEMENTS: list[Statement] = [
    *[plain, shift, choice, conversion, float_arithmetic] * 2,
    *[narrow, divide, high_product, integer_intrinsic, with_overflow, clamp, logic, float_intrinsic, vector],
    *[aggregate, bytewise, partly_undefined, flagged],
]
