"""Every integer instruction and intrinsic, with what LangRef says it computes."""

import operator as python

from operations import I1, Int, Operation, cast, intrinsic, operator

RELATIONS = {"eq": python.eq, "ne": python.ne, "gt": python.gt, "ge": python.ge, "lt": python.lt, "le": python.le}
_ARITHMETIC = {"add": python.add, "sub": python.sub, "mul": python.mul}


def _readings(type):
    """Prefix, the number that bits stand for, and the least and greatest number."""
    half = 1 << type.bits - 1
    return [("u", int, 0, 2 * half - 1), ("s", type.signed, -half, half - 1)]


def _reading(read, function):
    return lambda *values: function(*map(read, values))


def operators(type):
    def shift(function, read):
        return lambda a, b: function(read(a), b) if b < type.bits else None

    logic = {"and": python.and_, "or": python.or_, "xor": python.xor}
    found = [operator(name, type, function) for name, function in (_ARITHMETIC | logic).items()]
    for name, function, read in (
        ("shl", python.lshift, int),
        ("lshr", python.rshift, int),
        ("ashr", python.rshift, type.signed),
    ):
        found.append(operator(name, type, shift(function, read)))
    return [*found, Operation("%r = select $C %c, $A %a, $B %b", type, (type, type, I1), lambda a, b, c: a if c else b)]


def comparisons(type):
    return [
        operator(f"icmp {prefix * (name[0] in 'gl')}{name}", type, _reading(read, relation))
        for prefix, read, _, _ in _readings(type)
        for name, relation in RELATIONS.items()
        if prefix == "u" or name[0] in "gl"
    ]


def divisions(type):
    def divide(greatest, remainder):
        def reference(a, b):
            quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else None
            return None if b == 0 or quotient > greatest else a - quotient * b if remainder else quotient

        return reference

    return [
        operator(prefix + name, type, _reading(read, divide(greatest, name == "rem")))
        for prefix, read, _, greatest in _readings(type)
        for name in ("div", "rem")
    ]


def bit_intrinsics(type):
    bits = type.bits

    def trailing(a):
        return (a & -a).bit_length() - 1 if a else bits

    found = [
        intrinsic("ctpop", type, [type], int.bit_count),
        intrinsic("ctlz", type, [type], lambda a: bits - a.bit_length(), more=", i1 false"),
        intrinsic("ctlz", type, [type], lambda a: bits - a.bit_length() if a else None, more=", i1 true"),
        intrinsic("cttz", type, [type], trailing, more=", i1 false"),
        intrinsic("cttz", type, [type], lambda a: trailing(a) if a else None, more=", i1 true"),
        intrinsic("abs", type, [type], lambda a: abs(type.signed(a)), more=", i1 false"),
        intrinsic("bitreverse", type, [type], lambda a: int(f"{a:0{bits}b}"[::-1], 2)),
        intrinsic("fshl", type, [type] * 3, lambda a, b, c: (a << bits | b) << c % bits >> bits),
        intrinsic("fshr", type, [type] * 3, lambda a, b, c: (a << bits | b) >> c % bits),
        Operation(
            "%r = call $R @llvm.fshl($A %a, $A %a, $B %b)",
            type,
            (type, type),
            lambda a, b: (a << bits | a) << b % bits >> bits,
        ),
    ]
    if bits % 16 == 0:
        found.append(intrinsic("bswap", type, [type], lambda a: int.from_bytes(a.to_bytes(bits // 8, "little"), "big")))
    return found


def _range_intrinsics(type, prefix, read, least, greatest):
    def saturating(function):
        return _reading(read, lambda a, b: min(max(function(a, b), least), greatest))

    def overflows(function):
        return _reading(read, lambda a, b: not least <= function(a, b) <= greatest)

    pair = (type, type)
    found = [
        intrinsic(prefix + "min", type, pair, _reading(read, min)),
        intrinsic(prefix + "max", type, pair, _reading(read, max)),
        intrinsic(prefix + "cmp", Int(8), pair, _reading(read, lambda a, b: (a > b) - (a < b))),
        intrinsic(prefix + "add.sat", type, pair, saturating(python.add)),
        intrinsic(prefix + "sub.sat", type, pair, saturating(python.sub)),
        intrinsic(
            prefix + "shl.sat",
            type,
            pair,
            lambda a, b: min(max(read(a) << b, least), greatest) if b < type.bits else None,
        ),
    ]
    for name, function in _ARITHMETIC.items():
        text = f"%both = call {{$A, $Q}} @llvm.{prefix}{name}.with.overflow($A %a, $A %b)\n"
        text += "%r = extractvalue {$A, $Q} %both, "
        found += [Operation(text + "0", type, pair, function), Operation(text + "1", I1, pair, overflows(function))]
    return found


def range_intrinsics(type):
    return [operation for reading in _readings(type) for operation in _range_intrinsics(type, *reading)]


def resizes(type, other):
    if other.bits <= type.bits:
        return [cast("trunc", type, other, int)] * (other.bits < type.bits)
    return [cast("zext", type, other, int), cast("sext", type, other, type.signed)]


def address(type, rng):
    """An address whose index has a constant part, which may be split off only as far as its flags allow."""
    space, pointer = rng.choice([(1, Int(64)), (3, Int(32))])
    number, size = rng.choice([1, 5, 64, -3, type.sample(rng)]) % (1 << type.bits), rng.choice([1, 4, 12])
    name, function = rng.choice([*_ARITHMETIC.items(), ("or", python.or_), ("shl", python.lshift), ("add", python.add)])
    number %= type.bits if name == "shl" else 1 << type.bits
    prefix, read, least, greatest = rng.choice(_readings(type))
    flag = rng.choice(["", "disjoint" if name == "or" else f"n{prefix}w"])
    extension = rng.choice(["sext", "zext", "zext nneg", "bitcast"]) if type.bits < 64 else "bitcast"
    index_type = type if extension == "bitcast" else Int(rng.choice([64, type.bits + 1, max(32, type.bits + 1)]))

    def reference(a, b):
        exact = function(read(b), number if name == "shl" else read(number))
        index = exact % (1 << type.bits)
        if (flag and (b & number if name == "or" else not least <= exact <= greatest)) or (
            "nneg" in extension and type.signed(index) < 0
        ):
            return None
        return a + size * (index if extension[0] == "z" else type.signed(index))

    text = f"""%p = inttoptr $A %a to ptr addrspace({space})
%i = {name} {flag} $B %b, {number}
%j = {extension} $B %i to {index_type}
%q = getelementptr [{size} x i8], ptr addrspace({space}) %p, {index_type} %j
%r = ptrtoint ptr addrspace({space}) %q to $A"""
    return Operation(text, pointer, (pointer, type), reference)


def integer_operations(type):
    return operators(type) + comparisons(type) + divisions(type) + bit_intrinsics(type) + range_intrinsics(type)
