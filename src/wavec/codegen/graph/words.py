"""Operations on words and conditions, simplified as they are made, with their known bits."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import CONST, SIGN, UNDEF, WORD, Node, leading_zeros, low_bits, signed, trailing_zeros
from wavec.ir import ops
from wavec.ir.predicates import holds, swapped_predicate


def _zeros_outside(low: int, largest: int) -> int:
    """Known zeros of a multiple of 2**low that is at most `largest`."""
    zeros = (1 << min(low, 32)) - 1
    return zeros if largest > WORD else zeros | WORD ^ ((1 << largest.bit_length()) - 1)


def _are_funnel_halves(a: Node, b: Node) -> bool:
    """Whether they are x << k and y >> (32 - k), in either order, for the vector unit."""
    if not ((a.op == n.SHL and b.op == n.LSHR) or (a.op == n.LSHR and b.op == n.SHL)) or not (a.vector and b.vector):
        return False
    return a.args[1].op == CONST and b.args[1].is_const(32 - a.args[1].value)


def _is_flag(a: Node) -> bool:
    return a.op == n.SELECT and a.args[1].is_const(1) and a.args[2].is_const(0)


def product_key(a: Node, b: Node) -> int:
    return int(max(a.id, b.id)) << 28 | int(min(a.id, b.id))


class Words(Graph):
    def _word(self, op: int, a: Node, b: Node, zeros: int, signs: int) -> Node:
        if zeros == WORD:
            return self.zero
        node = self.pure(op, [a, b])
        node.zeros |= zeros
        if signs > node.signs:
            node.signs = signs
        if zeros >= SIGN:
            node.signs = max(node.signs, leading_zeros(node))
        return node

    def assume_below(self, node: Node, bound: int) -> Node:
        if node.op != CONST and node.op != UNDEF and 0 < bound <= SIGN:
            node.zeros |= _zeros_outside(0, bound - 1)
            node.signs = max(node.signs, leading_zeros(node))
        return node

    def add(self, a: Node, b: Node) -> Node:
        if a.op == CONST or (b.op != CONST and a.id > b.id):
            a, b = b, a
        if b.op == CONST:
            if a.op == CONST:
                return self.const((a.value + b.value) & WORD)
            if b.value == 0:
                return a
            if a.op == n.ADD and a.args[1].op == CONST:
                return self.add(a.args[0], self.const((a.args[1].value + b.value) & WORD))
            if a.op == n.SUB and a.args[0].op == CONST:
                return self.sub(self.const((a.args[0].value + b.value) & WORD), a.args[1])
        elif b.op == n.SUB and b.args[0] is self.zero:
            return self.sub(a, b.args[1])
        elif a.op == n.SUB and a.args[0] is self.zero:
            return self.sub(b, a.args[1])
        elif _are_funnel_halves(a, b):
            return self._funnel(a, b)
        zeros = 0
        if a.zeros and b.zeros:
            zeros = _zeros_outside(min(trailing_zeros(a), trailing_zeros(b)), (a.zeros ^ WORD) + (b.zeros ^ WORD))
        return self._word(n.ADD, a, b, zeros, min(a.signs, b.signs) - 1)

    def sub(self, a: Node, b: Node) -> Node:
        if b.op == CONST:
            return self.add(a, self.const(-b.value & WORD))
        if a is b:
            return self.zero
        if a is self.zero and b.op == n.SELECT and b.args[1] is self.one and b.args[2] is a:
            return self.select(b.args[0], self.ones, a)
        zeros = (1 << min(trailing_zeros(a), trailing_zeros(b))) - 1 if a.zeros & b.zeros & 1 else 0
        return self._word(n.SUB, a, b, zeros, min(a.signs, b.signs) - 1)

    def mul(self, a: Node, b: Node) -> Node:
        if a.op == CONST or (b.op != CONST and a.id > b.id):
            a, b = b, a
        if b.op == CONST:
            if a.op == CONST:
                return self.const(a.value * b.value & WORD)
            if b.value == 0:
                return b
            if b.value & (b.value - 1) == 0:
                return self.shl_by(a, b.value.bit_length() - 1)
            if b.value == WORD:
                return self.sub(self.zero, a)
            if a.op == n.ADD and a.args[1].op == CONST and not a.vector:  # unrolled trips then share one product
                return self.add(self.mul(a.args[0], b), self.mul(a.args[1], b))
        if _is_flag(a) or _is_flag(b):
            flag, other = (a, b) if _is_flag(a) else (b, a)
            return self.select(flag.args[0], other, self.zero)
        zeros = 0
        if a.zeros or b.zeros:
            largest = (a.zeros ^ WORD) * (b.zeros ^ WORD) if a.zeros & b.zeros & SIGN else 1 << 32
            zeros = _zeros_outside(trailing_zeros(a) + trailing_zeros(b), largest)
        if not (a.vector or b.vector):
            return self._word(n.MUL, a, b, zeros, a.signs + b.signs - 33)
        key = product_key(a, b)
        product = self.products.get(key)
        if product is None or not self.reaches(product, self.block):
            product = self.products[key] = self._word(n.MUL, a, b, zeros, a.signs + b.signs - 33)
        return product

    def mulhi(self, a: Node, b: Node, is_signed: bool) -> Node:
        if a.op == CONST:
            a, b = b, a
        is_signed = is_signed and a.zeros & b.zeros & SIGN == 0
        if a.op == CONST:
            product = signed(a.value) * signed(b.value) if is_signed else a.value * b.value
            return self.const(product >> 32 & WORD)
        if b is self.zero:
            return b
        if is_signed:
            node = self._word(n.MULHI_S, a, b, 0, 1)
        else:
            node = self._word(n.MULHI_U, a, b, _zeros_outside(0, (a.zeros ^ WORD) * (b.zeros ^ WORD) >> 32), 1)
        if node.op != CONST and not node.vector and not self.isa.has("s_mul_hi_u32"):
            node.vector = True
        return node

    def and_(self, a: Node, b: Node) -> Node:
        if a.op == CONST or (b.op != CONST and a.id > b.id):
            a, b = b, a
        if b.op == CONST:
            mask = b.value
            if a.op == CONST:
                return self.const(a.value & mask)
            if mask == 0:
                return b
            if mask | a.zeros == WORD:
                return a
            if a.op == n.AND and a.args[1].op == CONST:
                return self.mask(a.args[0], a.args[1].value & mask)
            if a.op == n.OR and (a.args[1].zeros | (mask ^ WORD)) == WORD:
                return self.and_(a.args[0], b)
            if a.op == n.PACK or a.op == n.FIELD_S:
                simpler = low_bits(a, (1 << mask.bit_length()) - 1)
                if simpler is not a:
                    return self.and_(simpler, b)
        elif a is b:
            return a
        return self._word(n.AND, a, b, a.zeros | b.zeros, min(a.signs, b.signs))

    def mask(self, a: Node, bits: int) -> Node:
        return self.and_(a, self.const(bits))

    def or_(self, a: Node, b: Node) -> Node:
        if a.op == CONST or (b.op != CONST and a.id > b.id):
            a, b = b, a
        if b.op == CONST:
            if a.op == CONST:
                return self.const(a.value | b.value)
            if b.value == 0:
                return a
            if b.value == WORD:
                return b
            if a.op == n.OR and a.args[1].op == CONST:
                return self.or_(a.args[0], self.const(a.args[1].value | b.value))
        elif a is b:
            return a
        elif _are_funnel_halves(a, b):
            return self._funnel(a, b)
        return self._word(n.OR, a, b, a.zeros & b.zeros, min(a.signs, b.signs))

    def xor(self, a: Node, b: Node) -> Node:
        if a.op == CONST or (b.op != CONST and a.id > b.id):
            a, b = b, a
        if b.op == CONST:
            if a.op == CONST:
                return self.const(a.value ^ b.value)
            if b.value == 0:
                return a
            if a.op == n.XOR and a.args[1].op == CONST:
                return self.xor(a.args[0], self.const(a.args[1].value ^ b.value))
        elif a is b:
            return self.zero
        elif _are_funnel_halves(a, b):
            return self._funnel(a, b)
        return self._word(n.XOR, a, b, a.zeros & b.zeros, min(a.signs, b.signs))

    def _funnel(self, a: Node, b: Node) -> Node:
        left, right = (a, b) if a.op == n.SHL else (b, a)
        node = self.native("v_alignbit_b32", [left.args[0], right.args[0], right.args[1]])
        node.zeros |= a.zeros & b.zeros
        return node

    def shift(self, op: int, a: Node, amount: Node) -> Node:
        if amount.op == CONST:
            count = amount.value & 31
            if op == n.SHL:
                return self.shl_by(a, count)
            return self.lshr_by(a, count) if op == n.LSHR else self.ashr_by(a, count)
        amount = low_bits(amount, 31)
        if op == n.SHL:
            return self._word(op, a, amount, (1 << trailing_zeros(a)) - 1, 1)
        if op == n.LSHR or a.zeros & SIGN:
            return self._word(n.LSHR, a, amount, _zeros_outside(0, a.zeros ^ WORD), 1)
        return self._word(op, a, amount, 0, a.signs)

    def shl_by(self, a: Node, count: int) -> Node:
        if count == 0:
            return a
        if count >= 32:
            return self.zero
        a = low_bits(a, WORD >> count)
        if a.op == CONST:
            return self.const((a.value & (WORD >> count)) << count)
        if a.op == n.SHL and a.args[1].op == CONST:
            return self.shl_by(a.args[0], a.args[1].value + count)
        if a.op == n.LSHR and a.args[1].is_const(count):
            return self.mask(a.args[0], WORD >> count << count)
        zeros = (a.zeros & (WORD >> count)) << count | (1 << count) - 1
        return self._word(n.SHL, a, self.const(count), zeros, a.signs - count)

    def lshr_by(self, a: Node, count: int) -> Node:
        if count == 0:
            return a
        if count >= 32:
            return self.zero
        if a.op == CONST:
            return self.const(a.value >> count)
        if a.op == n.LSHR and a.args[1].op == CONST:
            return self.lshr_by(a.args[0], a.args[1].value + count)
        if a.op == n.SHL and a.args[1].is_const(count):
            return self.mask(a.args[0], WORD >> count)
        if a.op == n.AND and a.args[1].op == CONST:
            return self.mask(self.lshr_by(a.args[0], count), a.args[1].value >> count)
        if a.op == n.PACK and a.value == 16 and count >= 16:
            return self.lshr_by(self.mask(a.args[1], 0xFFFF), count - 16)
        return self._word(n.LSHR, a, self.const(count), a.zeros >> count | WORD ^ (WORD >> count), 1)

    def ashr_by(self, a: Node, count: int) -> Node:
        if a.zeros & SIGN:
            return self.lshr_by(a, count)
        count = min(count, 31)
        if count == 0 or a.signs == 32:
            return a
        if a.op == CONST:
            return self.const(signed(a.value) >> count & WORD)
        if a.op == n.ASHR and a.args[1].op == CONST:
            return self.ashr_by(a.args[0], a.args[1].value + count)
        if a.op == n.SHL and a.args[1].op == CONST and a.args[1].value <= count:
            if count < 31 or a.args[1].value == 31:  # else `is_sign_of` must still know it
                return self.sign_extend(self.lshr_by(a.args[0], count - a.args[1].value), 32 - count)
        return self._word(n.ASHR, a, self.const(count), 0, min(32, a.signs + count))

    def zero_extend(self, a: Node, width: int) -> Node:
        return a if width >= 32 else self.mask(a, (1 << width) - 1)

    def sign_extend(self, a: Node, width: int) -> Node:
        if a.signs > 32 - width:
            return a
        mask = (1 << width) - 1
        a = low_bits(a, mask)
        if a.op == CONST:
            top = 1 << (width - 1)
            return self.const((((a.value & mask) ^ top) - top) & WORD)
        offset = n.shift_of(a, mask)
        if offset:
            a = a.args[0]
            if offset + width == 32:
                return self._word(n.ASHR, a, self.const(offset), 0, offset + 1)
        node = self.pure(n.FIELD_S, [a], offset | width << 8)
        node.signs = 33 - width
        return node

    def extend(self, a: Node, width: int, is_signed: bool) -> Node:
        return self.sign_extend(a, width) if is_signed else self.zero_extend(a, width)

    def pack(self, low: Node, high: Node, width: int) -> Node:
        mask = (1 << width) - 1
        if high.op == UNDEF:
            return low
        if low.op == UNDEF:
            return self.shl_by(high, width)
        if high.zeros & mask == mask:
            return self.mask(low, mask)
        low, high = low_bits(low, mask), low_bits(high, mask)
        if low.op == CONST and high.op == CONST:
            return self.const(low.value & mask | (high.value & mask) << width)
        if low.zeros & mask == mask:
            return self.shl_by(high, width)
        low_shift = n.shift_of(low, mask)
        if n.shift_of(high, mask) == low_shift + width:
            source = low.args[0] if low_shift else low
            covered = (1 << (low_shift + 2 * width)) - 1
            if low_bits(high.args[0], covered) is low_bits(source, covered):
                return self.lshr_by(source, low_shift)
            if high.args[0] is source:
                return self.lshr_by(source, low_shift)
        return self.pure(n.PACK, [low, high], width)

    def extreme(self, op: int, a: Node, b: Node) -> Node:
        """UMIN, UMAX, SMIN or SMAX."""
        if a.op == CONST:
            a, b = b, a
        if a.op == CONST:
            less = signed(a.value) < signed(b.value) if op >= n.SMIN else a.value < b.value
            return a if less == (op == n.UMIN or op == n.SMIN) else b
        zeros = a.zeros & b.zeros
        if op == n.UMIN or (op == n.SMIN and zeros & SIGN):
            zeros |= _zeros_outside(0, min(a.zeros ^ WORD, b.zeros ^ WORD))
        elif op == n.SMAX:
            zeros |= (a.zeros | b.zeros) & SIGN
        return self._word(op, a, b, zeros, min(a.signs, b.signs))

    def select(self, condition: Node, a: Node, b: Node) -> Node:
        if condition.op == CONST:
            return a if condition.value else b
        if a is b or b.op == UNDEF or condition.op == UNDEF:
            return a
        if a.op == UNDEF:
            return b
        if condition.op == n.NOT:
            return self.select(condition.args[0], b, a)
        if condition.op == n.ICMP and condition.value > ops.NE and a in condition.args and b in condition.args:
            takes_larger = holds(condition.value, 1, 0) == (a is condition.args[0])
            return self.extreme((n.SMIN if condition.value >= ops.SGT else n.UMIN) + takes_larger, a, b)
        if (a.op == CONST or b.op == CONST) and condition.vector:
            simpler = self._select_with_constant(condition, a, b)
            if simpler is not None:
                return simpler
        node = self.pure(n.SELECT, [condition, a, b])
        node.zeros |= a.zeros & b.zeros
        node.signs = max(node.signs, min(a.signs, b.signs))
        return node

    def _select_with_constant(self, condition: Node, a: Node, b: Node) -> Node | None:
        constant, other = (b, a) if a is self.zero or a.op != CONST else (a, b)
        if other.op == n.LSHR and other.args[1].is_const(16) and constant.value < 1 << 16:
            # Whatever packs or stores the half can take it from the top for free.
            high, word = self.const(constant.value << 16), other.args[0]
            chosen = self.select(condition, high, word) if constant is a else self.select(condition, word, high)
            return self.lshr_by(chosen, 16)
        if other is not self.zero or constant.op != CONST or condition.op != n.ICMP or condition.value > ops.NE:
            return None
        tested = condition.args[0]
        bit = tested.zeros ^ WORD
        if not bit or bit & (bit - 1) or condition.args[1] is not self.zero:
            return None
        if (condition.value == ops.NE) != (constant is a):
            return None
        # The constant where one bit is set: that bit, moved or spread.
        place = bit.bit_length() - 1
        if constant.value & (constant.value - 1) == 0:
            distance = constant.value.bit_length() - 1 - place
            return self.shl_by(tested, distance) if distance >= 0 else self.lshr_by(tested, -distance)
        source = tested.args[0] if tested.op == n.AND and tested.args[1].is_const(bit) else tested
        return self.and_(self.sign_extend(self.lshr_by(source, place), 1), constant)

    def uniform(self, a: Node) -> Node:
        """A word that is the same in all active lanes, as a scalar."""
        if not a.vector:
            return a
        node = self.pure(n.UNIFORM, [a])
        node.vector = False
        node.zeros = a.zeros
        node.signs = a.signs
        return node

    def truth(self, value: bool) -> Node:
        return self.ones if value else self.zero

    def test(self, op: int, args: list[Node], predicate: int = 0) -> Node:
        node = self.pure(op, args, predicate)
        node.condition = True
        return node

    def icmp(self, predicate: int, a: Node, b: Node) -> Node:
        if a.op == CONST:
            a, b = b, a
            predicate = swapped_predicate(predicate)
        if a is b:
            return self.truth(holds(predicate, 0, 0))
        if b.op == CONST:
            is_signed = predicate >= ops.SGT
            bound = signed(b.value) if is_signed else b.value
            if a.op == CONST:
                return self.truth(holds(predicate, signed(a.value) if is_signed else a.value, bound))
            if a.op == n.SELECT and a.args[1].op == CONST and a.args[2].op == CONST:
                return self.choose(a.args[0], self.icmp(predicate, a.args[1], b), self.icmp(predicate, a.args[2], b))
            if predicate <= ops.NE:
                if b.value & a.zeros:
                    return self.truth(predicate == ops.NE)
            elif a.zeros & SIGN or not is_signed:
                at_least = holds(predicate, 0, bound)
                if at_least == holds(predicate, a.zeros ^ WORD, bound):
                    return self.truth(at_least)
        return self.test(n.ICMP, [a, b], predicate)

    def is_set(self, a: Node) -> Node:
        return self.icmp(ops.NE, a, self.zero)

    def as_word(self, condition: Node) -> Node:
        """1 where the condition holds, else 0."""
        if condition.op == n.ICMP and condition.value == ops.NE and condition.args[1] is self.zero:
            if condition.args[0].zeros == WORD - 1:
                return condition.args[0]
        return self.select(condition, self.one, self.zero)

    def not_(self, a: Node) -> Node:
        if a.op == CONST:
            return self.truth(a.value == 0)
        if a.op == UNDEF:
            return a
        return a.args[0] if a.op == n.NOT else self.test(n.NOT, [a])

    def logic(self, op: int, a: Node, b: Node) -> Node:
        """BOTH, EITHER or DIFFER."""
        if a.op <= UNDEF:
            a, b = b, a
        if b.op <= UNDEF:
            if op == n.DIFFER:
                return self.not_(a) if b.value else a
            return a if (b.value != 0) == (op == n.BOTH) else self.truth(op == n.EITHER)
        if a is b:
            return self.zero if op == n.DIFFER else a
        if op == n.BOTH and a.op == n.ICMP and b.op == n.ICMP and a.args[0] is b.args[0]:
            lower, upper = (a, b) if b.value == ops.SLT else (b, a)
            if upper.value == ops.SLT and upper.args[1].zeros & SIGN and lower.value == ops.SGT:
                if lower.args[1] is self.ones:  # a negative index is a very large one
                    return self.icmp(ops.ULT, upper.args[0], upper.args[1])
        return self.test(op, [a, b] if a.id < b.id else [b, a])

    def both(self, a: Node, b: Node) -> Node:
        return self.logic(n.BOTH, a, b)

    def either(self, a: Node, b: Node) -> Node:
        return self.logic(n.EITHER, a, b)

    def choose(self, condition: Node, a: Node, b: Node) -> Node:
        """`select` between conditions."""
        if a is b:
            return a
        if a is self.ones:
            return self.either(condition, b)
        if b is self.ones:
            return self.either(self.not_(condition), a)
        return self.either(self.both(condition, a), self.both(self.not_(condition), b))

    def leading_zeros_or_minus_one(self, a: Node) -> Node:
        if a.op == CONST:
            return self.const(32 - a.value.bit_length() if a.value else WORD)
        return self.either_unit("v_ffbh_u32", "s_flbit_i32_b32", [a])

    def trailing_zeros_or_minus_one(self, a: Node) -> Node:
        if a.op == CONST:
            return self.const(((a.value & -a.value).bit_length() - 1) & WORD)
        return self.either_unit("v_ffbl_b32", "s_ff1_i32_b32", [a])

    def funnel_right(self, high: Node, low: Node, amount: Node) -> Node:
        """The low word of high:low >> (amount mod 32)."""
        if amount.op == CONST:
            count = amount.value & 31
            if count == 0:
                return low
            if not (high.vector or low.vector) or high.op == CONST or low is self.zero:
                return self.or_(self.lshr_by(low, count), self.shl_by(high, 32 - count))
            return self.native("v_alignbit_b32", [high, low, self.const(count)])
        if high.vector or low.vector or amount.vector:
            return self.native("v_alignbit_b32", [high, low, low_bits(amount, 31)])
        return self.pure_pair(n.LSHR64, [low, high, self.mask(amount, 31)])[0]

    def pure_pair(self, op: int, args: list[Node]) -> list[Node]:
        return self.split(self.pure(op, args), 2)
