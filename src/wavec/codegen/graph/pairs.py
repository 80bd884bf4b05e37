"""Operations on 64-bit integers, held as [low word, high word]."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node, is_pair, is_sign_of, leading_zeros, trailing_zeros
from wavec.codegen.graph.words import Words, product_key
from wavec.ir import ops
from wavec.ir.predicates import swapped_predicate


def is_constant(words: list[Node]) -> bool:
    return all(word.op == CONST for word in words)


def constant_value(words: list[Node]) -> int:
    value = 0
    for index, word in enumerate(words):
        value |= word.value << (32 * index)
    return value


def unsigned_predicate(predicate: int) -> int:
    return predicate - 4 if predicate >= ops.SGT else predicate


class Pairs(Words):
    def add64(self, a: list[Node], b: list[Node]) -> list[Node]:
        if is_constant(a):
            a, b = b, a
        if is_constant(b):
            if is_constant(a):
                return self.const_words(constant_value(a) + constant_value(b), 2)
            if is_pair(a[0], a[1], n.ADD64) and is_constant(a[0].args[2:]):
                return self.add64(a[0].args[:2], self.add64(a[0].args[2:], b))
        if a[0].zeros | b[0].zeros == WORD or (a[0].zeros ^ WORD) + (b[0].zeros ^ WORD) <= WORD:
            if a[0].vector or a[0].op == CONST or a[1].op == CONST or not b[0].vector:  # else an addressing mode
                return [self.add(a[0], b[0]), self.add(a[1], b[1])]
        product, other = (a, b) if a[0].op == n.MUL_WIDE_U else (b, a)
        if product[0].op == n.MUL_WIDE_U and product[1].op == n.ADD and other[0].vector:
            upper, terms = product[0].parts[1], product[1].args
            if terms[0] is upper or terms[1] is upper:  # the cross terms go last, so one multiply-add does the rest
                total = self.add64(product[0].parts, other)
                return [total[0], self.add(total[1], terms[1] if terms[0] is upper else terms[0])]
        total = self.pure_pair(n.ADD64, a + b)
        total[0].zeros |= (1 << min(trailing_zeros(a[0]), trailing_zeros(b[0]))) - 1
        self.assume_below(total[1], (a[1].zeros ^ WORD) + (b[1].zeros ^ WORD) + 2)
        return total

    def sub64(self, a: list[Node], b: list[Node]) -> list[Node]:
        if is_constant(b):
            return self.add64(a, self.const_words(-constant_value(b), 2))
        if a[0] is self.zero and a[1] is self.zero and b[1] is self.zero and leading_zeros(b[0]) == 31:
            return [self.sub(self.zero, b[0])] * 2
        return self.pure_pair(n.SUB64, a + b)

    def mul_wide(self, a: Node, b: Node, is_signed: bool) -> list[Node]:
        """The whole product of two words."""
        if a.op == CONST:
            a, b = b, a
        is_signed = is_signed and a.zeros & b.zeros & SIGN == 0
        if b.op == CONST and b.value & (b.value - 1) == 0 and 0 < b.value < SIGN:
            return self.shl64_by([a, self.ashr_by(a, 31) if is_signed else self.zero], b.value.bit_length() - 1)
        if is_signed and a.signs + b.signs > 33:
            low = self.mul(a, b)
            return [low, self.ashr_by(low, 31)]
        fits = leading_zeros(a) + leading_zeros(b) >= 32
        if fits or not (a.vector or b.vector) or not self.isa.has("v_mad_u64_u32"):
            return [self.mul(a, b), self.mulhi(a, b, is_signed)]
        op = n.MUL_WIDE_S if is_signed else n.MUL_WIDE_U
        key = product_key(a, b)
        product = self.products.get(key)
        if product is not None and (product.op == n.MUL or product.op == op) and product.block is self.block:
            product.op = op  # its low word stays what it was
        else:
            product = self.products[key] = self.pure(op, [a, b])
        wide = self.split(product, 2)
        wide[0].zeros |= (1 << min(31, trailing_zeros(a) + trailing_zeros(b))) - 1
        if not is_signed:
            self.assume_below(wide[1], ((a.zeros ^ WORD) * (b.zeros ^ WORD) >> 32) + 1)
        return wide

    def mul64(self, a: list[Node], b: list[Node]) -> list[Node]:
        if is_constant(a):
            a, b = b, a
        if is_constant(b):
            factor = constant_value(b)
            if factor and factor & (factor - 1) == 0:
                return self.shl64_by(a, factor.bit_length() - 1)
            if factor == (1 << 64) - 1:
                return self.sub64([self.zero, self.zero], a)
        if is_sign_of(a[1], a[0]) and is_sign_of(b[1], b[0]):
            return self.mul_wide(a[0], b[0], True)
        wide = self.mul_wide(a[0], b[0], False)
        return [wide[0], self.add(self.add(self.mul(a[0], b[1]), self.mul(a[1], b[0])), wide[1])]

    def mulhi64(self, a: list[Node], b: list[Node]) -> list[Node]:
        """The upper half of an unsigned product."""
        zero = self.zero
        first = self.add64(self.mul_wide(a[1], b[0], False), [self.mulhi(a[0], b[0], False), zero])
        second = self.add64(self.mul_wide(a[0], b[1], False), [first[0], zero])
        return self.add64(self.add64(self.mul_wide(a[1], b[1], False), [first[1], zero]), [second[1], zero])

    def shl64_by(self, a: list[Node], count: int) -> list[Node]:
        if count == 0:
            return a
        if count >= 32:
            return [self.zero, self.shl_by(a[0], count - 32)]
        if is_constant(a):
            return self.const_words(constant_value(a) << count, 2)
        if leading_zeros(a[0]) >= count:
            return [self.shl_by(a[0], count), self.shl_by(a[1], count)]
        if is_pair(a[0], a[1], n.SHL64) and a[0].args[2].op == CONST:
            return self.shl64_by(a[0].args[:2], a[0].args[2].value + count)
        if a[0].signs > count and is_sign_of(a[1], a[0]):
            low = self.shl_by(a[0], count)
            return [low, self.ashr_by(low, 31)]
        shifted = self.pure_pair(n.SHL64, [a[0], a[1], self.const(count)])
        shifted[0].zeros |= (a[0].zeros << count | (1 << count) - 1) & WORD
        shifted[1].zeros |= (a[1].zeros << count | a[0].zeros >> (32 - count)) & WORD
        return shifted

    def shr64_by(self, a: list[Node], count: int, is_signed: bool) -> list[Node]:
        is_signed = is_signed and a[1].zeros & SIGN == 0
        if count == 0:
            return a
        if count >= 32:
            if is_signed:
                return [self.ashr_by(a[1], count - 32), self.ashr_by(a[1], 31)]
            return [self.lshr_by(a[1], count - 32), self.zero]
        if is_signed and is_sign_of(a[1], a[0]):
            low = self.ashr_by(a[0], count)
            return [low, self.ashr_by(low, 31)]
        high = self.ashr_by(a[1], count) if is_signed else self.lshr_by(a[1], count)
        if high.op == CONST or a[0] is self.zero:
            return [self.funnel_right(a[1], a[0], self.const(count)), high]
        shifted = self.pure_pair(n.ASHR64 if is_signed else n.LSHR64, [a[0], a[1], self.const(count)])
        shifted[1].zeros |= high.zeros
        return shifted

    def shift64(self, op: int, a: list[Node], amount: Node) -> list[Node]:
        """SHL64, LSHR64 or ASHR64; the amount counts modulo 64."""
        if amount.op != CONST:
            return self.pure_pair(op, [a[0], a[1], n.low_bits(amount, 63)])
        count = amount.value & 63
        return self.shl64_by(a, count) if op == n.SHL64 else self.shr64_by(a, count, op == n.ASHR64)

    def icmp64(self, predicate: int, a: list[Node], b: list[Node]) -> Node:
        if is_constant(a):
            a, b = b, a
            predicate = swapped_predicate(predicate)
        if a[1] is b[1]:
            return self.icmp(unsigned_predicate(predicate), a[0], b[0])
        if is_sign_of(a[1], a[0]) and is_sign_of(b[1], b[0]):
            return self.icmp(predicate, a[0], b[0])
        if a[0] is b[0] or (a[1].op == CONST and b[1].op == CONST):
            return self.icmp(predicate, a[1], b[1])
        if predicate > ops.NE:
            relation = unsigned_predicate(predicate)
            if b[0].is_const(0 if relation == ops.ULT or relation == ops.UGE else WORD):
                return self.icmp(predicate, a[1], b[1])
        args = a + b
        if any_vector(args):
            return self.test(n.ICMP64, args, predicate)
        if predicate <= ops.NE:
            if self.isa.has("s_cmp_eq_u64"):
                return self.test(n.ICMP64, args, predicate)
            return self.icmp(predicate, self.or_(self.xor(a[0], b[0]), self.xor(a[1], b[1])), self.zero)
        # The scalar unit orders pairs only by the borrow of a subtraction: ULT.
        if predicate >= ops.SGT:
            a = [a[0], self.xor(a[1], self.const(SIGN))]
            b = [b[0], self.xor(b[1], self.const(SIGN))]
            predicate -= 4
        less = self.test(n.ICMP64, a + b if predicate == ops.ULT or predicate == ops.UGE else b + a, ops.ULT)
        return less if predicate == ops.ULT or predicate == ops.UGT else self.not_(less)

    def select_words(self, condition: Node, a: list[Node], b: list[Node]) -> list[Node]:
        return [self.select(condition, word, b[index]) for index, word in enumerate(a)]
