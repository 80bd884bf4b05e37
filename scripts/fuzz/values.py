"""Types and constants for generated kernels, and the block that is being filled."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from wavec.ir import types
from wavec.ir.floats import float_bits, float_text
from wavec.target.machine import Target

FLOATS = {"half": types.HALF, "bfloat": types.BFLOAT, "float": types.F32, "double": types.F64}
_NUMBERS = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -4.0, 3.0, 0.25, 255.0, 1000.0, 0.15915494309189532, float("inf"), 1e-7]


class Type:
    """Equal types are one object."""

    _known: ClassVar[dict[tuple[str, int], Type]] = {}
    element: str
    count: int
    is_float: bool
    is_pointer: bool
    text: str

    def __new__(cls, element: str, count: int = 1) -> Type:
        if (element, count) not in cls._known:
            type = cls._known[element, count] = super().__new__(cls)
            type.element, type.count = element, count
            type.is_float, type.is_pointer = element in FLOATS, element.startswith("ptr")
            type.text = element if count == 1 else f"<{count} x {element}>"
        return cls._known[element, count]

    def __str__(self) -> str:
        return self.text

    @cached_property
    def width(self) -> int:
        return FLOATS[self.element].bits if self.is_float else int(self.element[1:])

    @property
    def bits(self) -> int:
        return self.width * self.count

    @property
    def suffix(self) -> str:
        """As in the name of an overloaded intrinsic."""
        element = "bf16" if self.element == "bfloat" else f"f{self.width}" if self.is_float else self.element
        return element if self.count == 1 else f"v{self.count}{element}"

    def of(self, element: str | int) -> Type:
        return Type(element if isinstance(element, str) else f"i{element}", self.count)


I1, I8, I32, I64 = Type("i1"), Type("i8"), Type("i32"), Type("i64")


@dataclass(unsafe_hash=True, slots=True)  # never changed, but a frozen one is slow to make
class Value:
    type: Type
    name: str
    uniform: bool = True  # a hint: divergent control flow may yet make it differ

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"


def splat(type: Type, number: float) -> Value:
    return _constant(type, [number] * type.count)


def _constant(type: Type, numbers: list[float]) -> Value:
    kind = FLOATS.get(type.element)
    texts = [float_text(float_bits(n, kind), kind) if kind else str(int(n) % (1 << type.width)) for n in numbers]
    return Value(type, texts[0] if type.count == 1 else f"<{', '.join(f'{type.element} {t}' for t in texts)}>")


def random_integer(rng: random.Random, width: int) -> int:
    """Often one at which an encoding or a rewrite rule changes."""
    power = 1 << rng.choice([rng.randrange(width), rng.choice([7, 8, 15, 16, 23, 24, 31, 32])])
    mask = rng.choice([0xFF, 0xFFFF]) << 8 * rng.randrange(width // 8 + 1)
    small = rng.randint(-17, 65)
    return rng.choice([0, 1, -1, small, small, power, power - 1, -power, mask, ~mask, rng.getrandbits(width)])


def random_constant(rng: random.Random, type: Type, below: int = 0) -> Value:
    def number() -> float:
        if below:
            return rng.choice([rng.randrange(below), rng.randrange(0, below, 8), below - 1])
        return rng.choice(_NUMBERS) if type.is_float else random_integer(rng, type.width)

    return splat(type, number()) if rng.random() < 0.6 else _constant(type, [number() for _ in range(type.count)])


@dataclass
class Style:
    """What one kernel is made of. Each kernel leaves much out, so that the rest meets more often."""

    types: list[Type]
    target: Target
    threads: int  # in a work-group
    uniform_share: float
    has_tags: bool  # accesses carry !tbaa
    declarations: set[str] = field(default_factory=set)


class Writer:
    """Appends instructions to a block, choosing operands among the values that are available there."""

    def __init__(self, rng: random.Random, style: Style) -> None:
        self.rng, self.style = rng, style
        self.lines: list[str] = []
        self._entry = self.lines
        self.label = ""  # of the block being filled
        self.pool: list[Value] = []
        self.used: set[str] = set()
        self.uniform = False  # whether to choose uniform operands only
        self._serial = 0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def fresh(self, type: Type, uniform: bool) -> Value:
        self._serial += 1
        return Value(type, f"%v{self._serial}", uniform)

    def emit(self, type: Type, text: str, *operands: Value) -> Value:
        """`text` is a format string over the operands."""
        value = self.fresh(type, all(operand.uniform for operand in operands))
        self.do(f"{value.name} = {text}", *operands)
        return value

    def start_block(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def in_entry(self, type: Type, text: str) -> Value:
        value = self.fresh(type, True)
        self._entry.insert(0, f"{value.name} = {text}")
        return value

    def do(self, text: str, *operands: Value) -> None:
        self.used.update(operand.name for operand in operands)
        self.lines.append(text.format(*operands))

    def binary(self, op: str, a: Value, b: Value | float) -> Value:
        type = a.type.of(1) if "cmp" in op else a.type
        return self.emit(type, op + " {0}, {1.name}", a, b if isinstance(b, Value) else splat(a.type, b))

    def cast(self, op: str, a: Value, type: Type) -> Value:
        return a if a.type == type else self.emit(type, f"{op} {{0}} to {type}", a)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        return self.emit(yes.type, "select {0}, {1}, {2}", condition, yes, no)

    def call(self, type: Type, name: str, *operands: Value) -> Value:
        self.style.declarations.add(f"declare {type} @llvm.{name}({', '.join(str(x.type) for x in operands)})")
        text = f"call {type} @llvm.{name}({', '.join(map(str, operands))})".replace("{", "{{").replace("}", "}}")
        self.used.update(operand.name for operand in operands)
        if type.element == "void":
            self.do(text)
            return Value(type, "")
        return Value(type, self.emit(type, text).name, all(operand.uniform for operand in operands))

    def intrinsic(self, name: str, *operands: Value) -> Value:
        return self.call(operands[0].type, f"{name}.{operands[0].type.suffix}", *operands)

    def recent(self, values: list[Value]) -> Value:
        return (
            values[-1 - min(int(self.rng.expovariate(0.7)), len(values) - 1)]
            if self.chance(0.6)
            else self.rng.choice(values)
        )

    def available(self) -> list[Value]:
        return [value for value in self.pool if not value.type.is_pointer and (value.uniform or not self.uniform)]

    def any(self) -> Value:
        return self.recent(self.available())

    def pick(self, type: Type) -> Value:
        fitting = [value for value in self.available() if value.type == type]
        return self.recent(fitting) if fitting and self.chance(0.8) else self.convert(self.any(), type)

    def operand(self, type: Type) -> Value:
        return random_constant(self.rng, type) if self.chance(0.35) else self.pick(type)

    def condition(self, count: int = 1) -> Value:
        a = self.any()
        if a.type.count != count or a.type.width == 1:
            return self.pick(Type("i1", count))
        if a.type.is_float:
            predicate = self.rng.choice("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split())
            return self.binary(f"fcmp {predicate}", a, self.operand(a.type))
        if self.chance(0.3):
            return self.binary(
                f"icmp {self.rng.choice(['eq', 'ne'])}", self.binary("and", a, 1 << self.rng.randrange(a.type.width)), 0
            )
        return self.binary(
            f"icmp {self.rng.choice('eq ne ugt uge ult ule sgt sge slt sle'.split())}", a, self.operand(a.type)
        )

    def without_nan(self, a: Value) -> Value:
        """A NaN's bits are the target's choice, so they must not reach an integer or memory."""
        return self.select(self.binary("fcmp uno", a, a), splat(a.type, 3), a) if a.type.is_float else a

    def as_integers(self, a: Value) -> Value:
        return self.cast("bitcast", self.without_nan(a), a.type.of(a.type.width))

    def convert(self, a: Value, type: Type) -> Value:
        """Some value of the type that depends on `a`."""
        if a.type == type:
            return a
        if a.type.bits == type.bits and self.chance(0.7):
            return self.cast("bitcast", self.without_nan(a), type)
        if a.type.count != type.count:
            return self.convert(self._resized(a, type.count), type)
        sign = self.rng.choice("su")
        if a.type.is_float and type.is_float:
            a = self.cast("fpext", a, a.type.of("float")) if a.type.width == type.width else a
            return self.cast("fpext" if a.type.width < type.width else "fptrunc", a, type)
        if type.is_float:
            return self.cast(f"{sign}itofp", a, type)
        if not a.type.is_float:
            return self.cast("trunc" if a.type.width > type.width else self.rng.choice(["zext", "sext"]), a, type)
        if self.chance(0.3):
            return self.convert(self.as_integers(a), type)
        if self.chance(0.3):
            return self.call(type, f"fpto{sign}i.sat.{type.suffix}.{a.type.suffix}", a)
        fits = self.binary("fcmp olt", self.intrinsic("fabs", a), 2.0 ** (min(type.width, 100) - 1))
        whole = self.cast(f"fpto{sign}i", a if sign == "s" else self.intrinsic("fabs", a), type)
        return self.select(fits, whole, splat(type, 1))

    def _resized(self, a: Value, count: int) -> Value:
        type = Type(a.type.element, count)
        if count == 1:
            return self.emit(type, f"extractelement {{0}}, i32 {self.rng.randrange(a.type.count)}", a)
        if a.type.count > 1:
            return self.shuffle(a, self.operand(a.type) if self.chance(0.3) else a, count)
        vector = Value(type, "poison")
        for index in range(count):
            same = [value for value in self.available() if value.type == a.type]
            element = self.rng.choice([a, *same[-4:], random_constant(self.rng, a.type)]) if index else a
            vector = self.emit(type, f"insertelement {{0}}, {{1}}, i32 {index}", vector, element)
        return vector

    def shuffle(self, a: Value, b: Value, count: int) -> Value:
        mask = _constant(Type("i32", count), [self.rng.randrange(2 * a.type.count) for _ in range(count)])
        return self.emit(Type(a.type.element, count), "shufflevector {0}, {1}, {2}", a, b, mask)

    def below(self, type: Type, limit: int) -> Value:
        """An integer from 0 to `limit - 1`."""
        if self.chance(0.5):
            return random_constant(self.rng, type, limit)
        return self.binary("and", self.pick(type), (1 << limit.bit_length() - 1) - 1)
