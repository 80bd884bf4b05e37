"""Statements that use memory.

Every pointer in the pool leads to `WINDOW` bytes, aligned to 16, that only its own lane uses. Accesses within a window
overlap freely, at any alignment.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fuzz.values import I1, I8, I32, I64, Type, Value, Writer, splat

WINDOW = 64
INPUT_BYTES = 8192
SUM_BYTES = 1024
FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = (Type(f"ptr addrspace({n})" if n else "ptr") for n in (0, 1, 3, 4, 5))
RESOURCE, VOID = Type("ptr addrspace(8)"), Type("void")
# Each has cells of its own among the sums, so the order of the lanes does not matter.
_COMMUTING = ["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"]
_SCOPES = ['syncscope("agent") ', 'syncscope("workgroup") ', 'syncscope("agent") ', ""]
_TAGS = """!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !3, i64 0, !2, i64 4}
!5 = !{!1, !1, i64 0}
!6 = !{!2, !2, i64 0}
!7 = !{!4, !2, i64 4}
!8 = !{!3, !3, i64 0}"""


def offset(w: Writer, base: Value, index: Value | int, stride: int = 1, flags: str = "") -> Value:
    index = index if isinstance(index, Value) else splat(I32, index)
    return w.emit(base.type, f"getelementptr {flags}[{stride} x i8], {{0}}, {{1}}", base, index)


def _index(w: Writer, count: int) -> tuple[Value, int]:
    """One of `count` numbers from some bias on, spelled in a way that tempts the compiler to split off a constant."""
    rng = w.rng
    type = rng.choice([I32, I32, I32, I64, Type("i16")])
    index = w.binary("and", w.pick(type), count - 1)
    bias = rng.choice([0, 0, 0, 1, -1, 5, -5, 1000, -20000, count, 2 * count])
    if w.chance(0.15):  # the sum wraps around in some lanes, or in all
        far = (1 << type.width - rng.randrange(2)) - rng.randint(1, count)
        index = w.binary("add", w.binary("add", index, far), bias - far)
    elif bias > 0:
        index = w.binary(
            "or disjoint" if bias % count == 0 else rng.choice(["add", "add nsw", "add nuw nsw"]), index, bias
        )
    elif bias:
        index = w.binary(rng.choice(["add", "add nsw"]), index, bias)
    if type != I64 and w.chance(0.4):
        index = w.cast("sext" if bias < 0 else rng.choice(["sext", "zext", "zext nneg"]), index, I64)
    return index, bias


def place(w: Writer, base: Value, size: int, room: int, align: int = 0) -> tuple[Value, int]:
    """An address with `size` bytes after it, within `room` bytes of `base`; and its alignment."""
    natural = min(size & -size, 16)
    align = align or w.rng.choice([natural, natural, natural, 1, 2, 4, 4, 8, 16])
    places = (room - size) // align + 1
    if w.chance(0.4) and places > 1:
        varying = 1 << w.rng.randint(1, places.bit_length() - 1)
        index, bias = _index(w, varying)
        base = offset(w, base, index, align, "" if bias else w.rng.choice(["", "inbounds ", "inbounds nuw "]))
        return offset(w, base, (w.rng.randrange(places - varying + 1) - bias) * align), align
    return offset(w, base, w.rng.randrange(min(places, w.rng.choice([4, places]))) * align, 1, "inbounds "), align


def window(w: Writer, *excluded: Type) -> Value:
    return w.recent([value for value in w.pool if value.type.is_pointer and value.type not in excluded])


def storable(w: Writer, a: Value) -> Value:
    """Loads of types that do not fill their bytes are defined only after a store of the same type."""
    if a.type.width % 8:
        a = w.cast("zext", a, a.type.of(max(8, 1 << a.type.width.bit_length())))
    return w.without_nan(a)


def memory_type(w: Writer) -> Type:
    return w.rng.choice([t for t in w.style.types if t.width % 8 == 0 and t.bits <= 8 * WINDOW] or [I32])


def _volatile(w: Writer) -> str:
    return "volatile " if w.chance(0.05) else ""


def tag(w: Writer, is_output: bool = False) -> str:
    """The output is floats. All else is ints, reached alone, as a field or as bytes."""
    if not w.style.has_tags:
        return ""
    w.style.declarations.add(_TAGS)
    return w.rng.choice(["", *(f", !tbaa !{node}" for node in ([5, 8, 8, 8] if is_output else [5, 6, 6, 7, 7]))])


def load_run(w: Writer, base: Value, room: int, align: int = 0) -> None:
    """Neighbouring loads, as the vectorizer likes them."""
    type = memory_type(w)
    size = type.bits // 8
    count = min(w.rng.choice([1, 1, 1, 2, 3, 4, 6]), WINDOW // size)
    address, align = place(w, base, size * count, room, align)
    for at in w.rng.sample(range(0, size * count, size), w.rng.choice([count, count, (count + 1) // 2])):
        own = offset(w, address, at, 1, "inbounds ") if at else address
        text = f"load {_volatile(w)}{type}, {{0}}, align {(align | at) & -(align | at)}{tag(w)}"
        w.pool.append(w.emit(type, text, own))


def load(w: Writer) -> None:
    load_run(w, window(w), WINDOW)


def load_input(w: Writer) -> None:
    base = Value(GLOBAL, "%in")
    load_run(w, w.cast("addrspacecast", base, CONSTANT) if w.chance(0.3) else base, INPUT_BYTES)


def store(w: Writer) -> None:
    type = memory_type(w)
    size = type.bits // 8
    count = min(w.rng.choice([1, 1, 1, 2, 3, 4]), WINDOW // size)
    address, align = place(w, window(w), size * count, WINDOW)
    for at in w.rng.sample(range(0, size * count, size), count):
        own = offset(w, address, at, 1, "inbounds ") if at else address
        value = w.without_nan(w.operand(type))
        w.do(f"store {_volatile(w)}{{0}}, {{1}}, align {(align | at) & -(align | at)}{tag(w)}", value, own)
        if w.chance(0.15):
            load(w)


def _space(pointer: Value) -> str:
    return "p" + ("".join(filter(str.isdigit, pointer.type.element)) or "0")


def transfer(w: Writer) -> None:
    size = w.rng.randint(1, 32)
    length = w.below(w.rng.choice([I32, I64]), size + 1) if w.chance(0.4) else splat(I32, size)
    (target, _), (source, _) = (place(w, window(w), size, WINDOW, 1) for _ in "ab")
    if w.chance(0.3):
        w.call(VOID, f"memset.{_space(target)}.{length.type}", target, w.operand(I8), length, splat(I1, 0))
        return
    name = "memmove"
    if w.chance(0.5):
        name, source = "memcpy", place(w, Value(GLOBAL, "%in"), size, INPUT_BYTES)[0]
    w.call(VOID, f"{name}.{_space(target)}.{_space(source)}.{length.type}", target, source, length, splat(I1, 0))


def new_pointer(w: Writer) -> None:
    a = window(w)
    if w.style.target.has("flat-address-space") and w.chance(0.7):
        a = w.cast("addrspacecast", a, FLAT)
        b = w.cast("addrspacecast", window(w), FLAT)
    else:
        b = w.rng.choice([value for value in w.pool if value.type == a.type])
    w.pool.append(w.select(w.condition(), a, b) if w.chance(0.6) else a)


def own_atomic(w: Writer) -> None:
    """On the lane's own memory, so that the result is known."""
    type = w.rng.choice([I32, I32, I64, I8, Type("i16"), Type("float")])
    address, align = place(w, window(w), type.bits // 8, WINDOW, type.bits // 8)
    order = f"{w.rng.choice(_SCOPES)}{w.rng.choice(['monotonic', 'monotonic', 'acquire', 'seq_cst'])}"
    if not type.is_float and w.chance(0.25):
        expected = w.emit(type, f"load {type}, {{0}}", address) if w.chance(0.5) else w.operand(type)
        pair = w.emit(
            Type(f"{{{type}, i1}}"),
            f"cmpxchg {{0}}, {{1}}, {{2}} {order} monotonic",
            address,
            expected,
            w.operand(type),
        )
        w.pool += [w.emit(kind, f"extractvalue {{0}}, {index}", pair) for index, kind in enumerate((type, I1))]
        return
    op = (
        "xchg"
        if type.is_float
        else w.rng.choice([*_COMMUTING, "xchg", "nand", "uinc_wrap", "udec_wrap", "usub_sat", "usub_cond"])
    )
    w.pool.append(
        w.emit(type, f"atomicrmw {op} {{0}}, {{1}} {order}, align {align}", address, w.without_nan(w.operand(type)))
    )


def shared_atomic(w: Writer) -> None:
    kind, type = w.rng.randrange(len(_COMMUTING)), w.rng.choice([I32, I32, I64])
    cells = offset(w, Value(GLOBAL, "%sums"), 48 * kind + 16 * (type == I64))
    w.uniform = w.chance(0.7)
    address = offset(w, cells, w.below(I32, 4), type.bits // 8)
    w.uniform = w.chance(0.4)
    w.emit(type, f'atomicrmw {_COMMUTING[kind]} {{0}}, {{1}} syncscope("agent") monotonic', address, w.operand(type))


def wave_atomic(w: Writer, cell: int) -> None:
    """For a launch of one wave, whose lanes take their turns in order, with or without the atomic optimizer."""
    type = w.rng.choice([I32, I32, I64])
    address = offset(w, Value(GLOBAL, "%sums"), 48 * len(_COMMUTING) + 8 * cell)
    text = f'atomicrmw {w.rng.choice(_COMMUTING)} {{0}}, {{1}} syncscope("agent") monotonic'
    w.pool.append(replace(w.emit(type, text, address, w.operand(type)), uniform=False))


def load_table(w: Writer) -> None:
    numbers = ", ".join(f"i32 {n * 0x9E3779B1 % 2**31}" for n in range(WINDOW // 2))
    space = w.rng.choice([1, 4])
    w.style.declarations.add(
        f"@table{space} = internal addrspace({space}) constant [{WINDOW // 2} x i32] [{numbers}], align 16"
    )
    load_run(w, Value(Type(f"ptr addrspace({space})"), f"@table{space}"), 2 * WINDOW)


def own_array(w: Writer) -> None:
    """A private array that is small enough for registers, or whose size is known only at run time."""
    type, count = memory_type(w), w.rng.choice([2, 3, 4, 8, 8, 12])
    size = w.binary("add", w.below(I32, 4), count) if w.chance(0.2) else splat(I32, count)
    text = f"alloca {type}, {{0}}, addrspace(5)"
    array = (
        w.emit(PRIVATE, text, size)
        if size.name.startswith("%")
        else w.in_entry(PRIVATE, f"alloca [{count} x {type}], addrspace(5)")
    )
    for index in [*(splat(I32, at) for at in range(count)), w.below(I32, count)]:
        w.do(
            "store {0}, {1}",
            w.without_nan(w.operand(type)),
            w.emit(PRIVATE, f"getelementptr {type}, {{0}}, {{1}}", array, index),
        )
    element = w.emit(PRIVATE, f"getelementptr {type}, {{0}}, {{1}}", array, w.below(I32, count))
    w.pool.append(replace(w.emit(type, f"load {type}, {{0}}", element), uniform=w.uniform))


def through_resource(w: Writer) -> None:
    """A buffer access to a window or to the input. Some loads are out of range, and give zeros."""
    type = w.rng.choice([I32, I8, Type("i16"), Type("i32", 2), Type("i32", 4), Type("i16", 4)])
    size, zero = type.bits // 8, splat(I32, 0)
    own = w.rng.choice([value for value in w.pool if value.type == GLOBAL])
    base = own if w.chance(0.4) else Value(GLOBAL, "%in")
    format_word = splat(I32, 0x31027000 if w.style.target.generation >= 10 else 0x27000)
    resource = w.call(
        RESOURCE, "amdgcn.make.buffer.rsrc.p8.p1", base, splat(Type("i16"), 0), splat(I64, 48), format_word
    )
    start = w.binary("add", w.binary("mul", w.below(I32, 32 // size), size), w.rng.choice([0, 16, 32]))
    if base is own and w.chance(0.5):
        w.call(VOID, f"amdgcn.raw.ptr.buffer.store.{type.suffix}", w.operand(type), resource, start, zero, zero)
    else:
        w.pool.append(w.call(type, f"amdgcn.raw.ptr.buffer.load.{type.suffix}", resource, start, zero, zero))


def barrier(w: Writer) -> None:
    w.do('fence syncscope("workgroup") release')
    w.call(VOID, "amdgcn.s.barrier")
    w.do('fence syncscope("workgroup") acquire')


def exchange(w: Writer, windows: Value) -> None:
    """Reads another lane's window, given the first of the work-group's. All lanes must come here together."""
    barrier(w)
    neighbour = w.binary("urem", w.pick(I32), w.style.threads)
    load_run(w, replace(offset(w, windows, neighbour, WINDOW), uniform=w.uniform), WINDOW)
    barrier(w)


STATEMENTS: list[Callable[[Writer], None]] = [
    *[load, load_input, store] * 3,
    *[transfer, new_pointer, new_pointer, own_atomic, shared_atomic, through_resource, load_table, own_array],
]
