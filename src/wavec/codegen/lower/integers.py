"""Integer arithmetic at any width above one bit."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node
from wavec.codegen.graph.pairs import Pairs, constant_value, is_constant, unsigned_predicate
from wavec.ir import ops


def extend(g: Pairs, a: list[Node], width: int, count: int, is_signed: bool) -> list[Node]:
    """The `width`-bit number in `count` words, with every bit defined."""
    if width & 31 == 0 and count == len(a):
        return a
    words = a[:-1]
    top = g.extend(a[-1], width - 32 * len(words), is_signed)
    words.append(top)
    while len(words) < count:
        words.append(g.ashr_by(top, 31) if is_signed else g.zero)
    return words


def resize(g: Pairs, a: list[Node], width: int, new_width: int, is_signed: bool) -> list[Node]:
    count = (new_width + 31) >> 5
    return extend(g, a, width, count, is_signed) if new_width > width else a[:count]


def add(g: Pairs, a: list[Node], b: list[Node]) -> list[Node]:
    if len(a) == 1:
        return [g.add(a[0], b[0])]
    return g.add64(a, b) if len(a) == 2 else _add_with_carry(g, a, b, g.zero)


def sub(g: Pairs, a: list[Node], b: list[Node]) -> list[Node]:
    if len(a) == 1:
        return [g.sub(a[0], b[0])]
    return g.sub64(a, b) if len(a) == 2 else _add_with_carry(g, a, invert(g, b), g.one)


def _add_with_carry(g: Pairs, a: list[Node], b: list[Node], carry: Node) -> list[Node]:
    total: list[Node] = []
    for index, word in enumerate(a):
        pair = g.add64(g.add64([word, g.zero], [b[index], g.zero]), [carry, g.zero])
        total.append(pair[0])
        carry = pair[1]
    return total


def invert(g: Pairs, a: list[Node]) -> list[Node]:
    return [g.xor(word, g.ones) for word in a]


def mul(g: Pairs, a: list[Node], b: list[Node], width: int) -> list[Node]:
    count = len(a)
    if count == 1:
        if width <= 24 and (a[0].vector or b[0].vector) and (b[0].op != CONST or b[0].value.bit_count() > 2):
            return [g.native("v_mul_u32_u24", [a[0], b[0]])]
        return [g.mul(a[0], b[0])]
    if count == 2:
        return g.mul64(a, b)
    product = [g.zero] * count
    for row, factor in enumerate(a):
        carry = g.zero
        for column in range(count - row):
            term = g.add64(g.mul_wide(factor, b[column], False), [product[row + column], g.zero])
            term = g.add64(term, [carry, g.zero])
            product[row + column] = term[0]
            carry = term[1]
    return product


def bitwise(g: Pairs, op: int, a: list[Node], b: list[Node]) -> list[Node]:
    if op == ops.AND:
        return [g.and_(word, b[index]) for index, word in enumerate(a)]
    if op == ops.OR:
        return [g.or_(word, b[index]) for index, word in enumerate(a)]
    return [g.xor(word, b[index]) for index, word in enumerate(a)]


def shift(g: Pairs, op: int, a: list[Node], amount: Node, width: int) -> list[Node]:
    """`amount` must have no undefined bits that matter to a shift of this many words."""
    count = len(a)
    if op != ops.SHL:
        a = extend(g, a, width, count, op == ops.ASHR)
    if count == 1:
        return [g.shift(n.SHL + op - ops.SHL, a[0], amount)]
    if count == 2:
        return g.shift64(n.SHL64 + op - ops.SHL, a, amount)
    fill = g.ashr_by(a[-1], 31) if op == ops.ASHR else g.zero
    step = 1
    while step < count:  # whole words first, one bit of the amount at a time
        moved = [fill] * step + a[:-step] if op == ops.SHL else a[step:] + [fill] * step
        a = g.select_words(g.is_set(g.mask(amount, 32 * step)), moved, a)
        step *= 2
    if op == ops.SHL:
        return [_funnel_left(g, word, a[index - 1] if index else fill, amount) for index, word in enumerate(a)]
    return [g.funnel_right(a[index + 1] if index + 1 < count else fill, word, amount) for index, word in enumerate(a)]


def shift_by(g: Pairs, op: int, a: list[Node], count: int, width: int) -> list[Node]:
    return shift(g, op, a, g.const(count), width)


def _funnel_left(g: Pairs, high: Node, low: Node, amount: Node) -> Node:
    if amount.op == CONST:
        return g.funnel_right(high, low, g.const(-amount.value & 31)) if amount.value & 31 else high
    if high is low:
        return g.funnel_right(high, low, g.sub(g.zero, amount))
    return g.funnel_right(g.lshr_by(high, 1), g.funnel_right(high, low, g.one), g.xor(amount, g.ones))


def funnel(g: Pairs, left: bool, high: list[Node], low: list[Node], amount: Node, width: int) -> list[Node]:
    """`amount` is below `width`, unless the width is 32."""
    if width == 32:
        return [_funnel_left(g, high[0], low[0], amount) if left else g.funnel_right(high[0], low[0], amount)]
    if amount.op == CONST and width & 31 == 0:
        start = width - amount.value if left else amount.value
        words = low + high + [g.zero]
        bit = g.const(start & 31)
        return [g.funnel_right(words[k + 1], words[k], bit) for k in range(start >> 5, (start >> 5) + len(low))]
    rest = g.sub(g.const(width - 1), amount)
    if left:
        upper = shift(g, ops.SHL, high, amount, width)
        lower = shift(g, ops.LSHR, shift_by(g, ops.LSHR, low, 1, width), rest, width)
    else:
        upper = shift(g, ops.SHL, shift_by(g, ops.SHL, high, 1, width), rest, width)
        lower = shift(g, ops.LSHR, low, amount, width)
    return bitwise(g, ops.OR, upper, lower)


def compare(g: Pairs, predicate: int, a: list[Node], b: list[Node], width: int) -> Node:
    count = len(a)
    if width & 31:
        is_signed = predicate >= ops.SGT
        a, b = extend(g, a, width, count, is_signed), extend(g, b, width, count, is_signed)
    if count == 1:
        return g.icmp(predicate, a[0], b[0])
    if count == 2:
        return g.icmp64(predicate, a, b)
    if predicate <= ops.NE:
        difference = g.zero
        for word in bitwise(g, ops.XOR, a, b):
            difference = g.or_(difference, word)
        return g.icmp(predicate, difference, g.zero)
    result = g.icmp64(unsigned_predicate(predicate), a[:2], b[:2])
    for index in range(2, count):
        order = g.icmp(predicate if index == count - 1 else unsigned_predicate(predicate), a[index], b[index])
        result = g.choose(g.icmp(ops.EQ, a[index], b[index]), result, order)
    return result


def extreme(g: Pairs, op: int, a: list[Node], b: list[Node], width: int) -> list[Node]:
    """`op` is UMIN, UMAX, SMIN or SMAX of the word graph."""
    is_signed = op >= n.SMIN
    if len(a) == 1:
        return [g.extreme(op, g.extend(a[0], width, is_signed), g.extend(b[0], width, is_signed))]
    predicate = (ops.ULT if op == n.UMIN or op == n.SMIN else ops.UGT) + (4 if is_signed else 0)
    return g.select_words(compare(g, predicate, a, b, width), a, b)


def sign_mask(g: Pairs, a: list[Node], width: int) -> list[Node]:
    """All ones if the number is negative, else zero."""
    return [g.ashr_by(g.sign_extend(a[-1], width - 32 * (len(a) - 1)), 31)] * len(a)


def negate_if(g: Pairs, a: list[Node], sign: list[Node]) -> list[Node]:
    return sub(g, bitwise(g, ops.XOR, a, sign), sign)


def absolute(g: Pairs, a: list[Node], width: int) -> list[Node]:
    a = extend(g, a, width, len(a), True)
    if a[-1].zeros & SIGN:
        return a
    if len(a) > 1:
        return negate_if(g, a, sign_mask(g, a, 32 * len(a)))
    if a[0].vector or a[0].op == CONST:
        return [g.extreme(n.SMAX, a[0], g.sub(g.zero, a[0]))]
    return [g.native("s_abs_i32", a)]


def count_ones(g: Pairs, a: list[Node], width: int) -> Node:
    a = extend(g, a, width, len(a), False)
    if is_constant(a):
        return g.const(constant_value(a).bit_count())
    if len(a) == 2 and not any_vector(a) and a[1] is not g.zero:
        return g.assume_below(g.native("s_bcnt1_i32_b64", a), 65)
    total = g.zero
    for word in a:
        if word.vector:
            total = g.native("v_bcnt_u32_b32", [word, total])
        elif word is not g.zero:
            total = g.add(total, g.native("s_bcnt1_i32_b32", [word]))
    return g.assume_below(total, 32 * len(a) + 1)


def count_zeros(g: Pairs, a: list[Node], width: int, leading: bool, never_zero: bool) -> Node:
    count = len(a)
    if leading and width & 31:
        a = shift_by(g, ops.SHL, a, 32 * count - width, 32 * count)
    if count == 2 and not any_vector(a) and a[1].op != CONST:
        found = g.native("s_flbit_i32_b64" if leading else "s_ff1_i32_b64", a)
    else:
        found = g.ones
        for index in range(count):
            word = a[count - 1 - index] if leading else a[index]
            here = g.leading_zeros_or_minus_one(word) if leading else g.trailing_zeros_or_minus_one(word)
            here = g.or_(here, g.const(32 * index))
            found = g.extreme(n.UMIN, found, here) if index else here
    return found if never_zero else g.extreme(n.UMIN, found, g.const(width))


def _reversed(g: Pairs, words: list[Node], width: int) -> list[Node]:
    words.reverse()
    return shift_by(g, ops.LSHR, words, 32 * len(words) - width, 32 * len(words))


def reverse_bits(g: Pairs, a: list[Node], width: int) -> list[Node]:
    return _reversed(g, [g.either_unit("v_bfrev_b32", "s_brev_b32", [word]) for word in a], width)


def reverse_bytes(g: Pairs, a: list[Node], width: int) -> list[Node]:
    words: list[Node] = []
    for word in a:
        if g.isa.has("v_perm_b32"):
            words.append(g.native("v_perm_b32", [g.zero, word, g.const(0x00010203)]))
        else:
            odd, even = g.funnel_right(word, word, g.const(24)), g.funnel_right(word, word, g.const(8))
            words.append(g.native("v_bfi_b32", [g.const(0x00FF00FF), odd, even]))
    return _reversed(g, words, width)


def with_overflow(g: Pairs, op: int, a: list[Node], b: list[Node], width: int, is_signed: bool) -> list[Node]:
    """The words of the result of ADD, SUB or MUL, then the condition that it overflowed."""
    count = len(a)
    if op == ops.MUL:
        wide = (2 * width + 31) >> 5
        product = mul(g, extend(g, a, width, wide, is_signed), extend(g, b, width, wide, is_signed), 32 * wide)
        low = product[:count]
        return low + [compare(g, ops.NE, product, extend(g, low, width, wide, is_signed), 32 * wide)]
    result = add(g, a, b) if op == ops.ADD else sub(g, a, b)
    if not is_signed:
        return result + [compare(g, ops.ULT, result, a, width) if op == ops.ADD else compare(g, ops.ULT, a, b, width)]
    other = g.xor(result[-1], b[-1]) if op == ops.ADD else g.xor(a[-1], b[-1])
    crossed = g.and_(g.xor(result[-1], a[-1]), other)
    return result + [g.icmp(ops.SLT, g.sign_extend(crossed, width - 32 * (count - 1)), g.zero)]


def saturating(g: Pairs, op: int, a: list[Node], b: list[Node], width: int, is_signed: bool) -> list[Node]:
    count = len(a)
    top = (1 << (width - 1 if is_signed else width)) - 1
    if width < 32 and op != ops.SHL:
        x, y = g.extend(a[0], width, is_signed), g.extend(b[0], width, is_signed)
        exact = g.add(x, y) if op == ops.ADD else g.sub(x, y)
        if is_signed:
            return [g.extreme(n.SMIN, g.extreme(n.SMAX, exact, g.const(~top & WORD)), g.const(top))]
        return [g.extreme(n.UMIN, exact, g.const(top)) if op == ops.ADD else g.extreme(n.SMAX, exact, g.zero)]
    if width == 32 and op != ops.SHL and (a[0].vector or b[0].vector) and g.isa.has("v_add_u32"):
        name = ("v_add_" if op == ops.ADD else "v_sub_") + ("i32" if is_signed else "u32")
        return [g.native(name, a + b, n.CLAMP)]
    if op == ops.SHL:
        amount = g.zero_extend(b[0], width)
        result = shift(g, op, a, amount, width)
        overflow = compare(g, ops.NE, shift(g, ops.ASHR if is_signed else ops.LSHR, result, amount, width), a, width)
    else:
        result = with_overflow(g, op, a, b, width, is_signed)
        overflow = result.pop()
    limit = g.const_words(0 if op == ops.SUB and not is_signed else top, count)
    if is_signed:
        limit = bitwise(g, ops.XOR, limit, sign_mask(g, a, width))
    return g.select_words(overflow, limit, result)
