"""Operations on words and pairs, fused with their operands where one instruction does both."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, WORD, Node, is_pair, is_sign_of, leading_zeros, low_bits, shift_of
from wavec.codegen.machine import Reg, literal
from wavec.codegen.select.operands import select_computed_halves, vector_instruction
from wavec.codegen.select.selector import Selector

# From ADD to SMAX.
_SCALAR: Final = [
    "s_" + name
    for name in "add_i32 sub_i32 mul_i32 mul_hi_u32 mul_hi_i32 and_b32 or_b32 xor_b32 lshl_b32 lshr_b32 ashr_i32 "
    "min_u32 max_u32 min_i32 max_i32".split()
]
_VECTOR: Final = [
    "v_" + name
    for name in "add_u32 sub_u32 mul_lo_u32 mul_hi_u32 mul_hi_i32 and_b32 or_b32 xor_b32 lshlrev_b32 lshrrev_b32 "
    "ashrrev_i32 min_u32 max_u32 min_i32 max_i32".split()
]
# An outer operation and its inner one, as outer << 8 | inner: the instruction takes the inner operands first.
_FUSED: Final = {
    n.ADD << 8 | n.ADD: "v_add3_u32",
    n.ADD << 8 | n.SHL: "v_lshl_add_u32",
    n.ADD << 8 | n.XOR: "v_xad_u32",
    n.SHL << 8 | n.ADD: "v_add_lshl_u32",
    n.OR << 8 | n.SHL: "v_lshl_or_b32",
    n.OR << 8 | n.AND: "v_and_or_b32",
    n.OR << 8 | n.OR: "v_or3_b32",
    n.XOR << 8 | n.XOR: "v_xor3_b32",
    n.UMIN << 8 | n.UMIN: "v_min3_u32",
    n.UMAX << 8 | n.UMAX: "v_max3_u32",
    n.SMIN << 8 | n.SMIN: "v_min3_i32",
    n.SMAX << 8 | n.SMAX: "v_max3_i32",
}
_SHIFTS_64: Final = ["lshl_b64", "lshr_b64", "ashr_i64"]
_ZERO_BYTE: Final = 0x0C  # as a selector of v_perm_b32


def _is_not(node: Node) -> bool:
    return node.op == n.XOR and node.args[1].is_const(WORD)


def _field_width(node: Node) -> int:
    """The width, if the node is a right shift under a mask of low bits; else 0."""
    if node.op != n.AND or node.args[1].op != CONST or node.args[0].op != n.LSHR:
        return 0
    mask = node.args[1].value
    return mask.bit_length() if mask & (mask + 1) == 0 else 0


def select_scalar(s: Selector, node: Node) -> None:
    op = node.op
    a, b = node.args[0], node.args[1]
    if _is_not(node):
        s.define("s_not_b32", [a])
    elif _field_width(node) and a.args[1].op == CONST:
        s.emit("s_bfe_u32", [s.reg(node)], [s.reg(a.args[0]), literal(a.args[1].value | _field_width(node) << 16)])
    elif (op == n.AND or op == n.OR) and (_is_not(a) or _is_not(b)):
        s.define("s_andn2_b32" if op == n.AND else "s_orn2_b32", [b, a.args[0]] if _is_not(a) else [a, b.args[0]])
    else:
        if op == n.ADD and s.isa.has("s_lshl1_add_u32"):
            shifted, other = (a, b) if s.absorbs(a, n.SHL) else (b, a)
            if s.absorbs(shifted, n.SHL) and shifted.args[1].op == CONST and shifted.args[1].value <= 4:
                s.define(f"s_lshl{shifted.args[1].value}_add_u32", [shifted.args[0], other])
                return
        s.define(_SCALAR[op - n.ADD], node.args)


def _narrow_kind(a: Node, b: Node) -> str:
    """Products of 24-bit factors run at full rate."""
    if leading_zeros(a) >= 8 and leading_zeros(b) >= 8:
        return "u32_u24"
    return "i32_i24" if a.signs > 8 and b.signs > 8 else ""


def select_vector(s: Selector, node: Node) -> None:
    op = node.op
    a, b = node.args[0], node.args[1]
    if _is_not(node):
        s.define("v_not_b32", [a])
        return
    if _field_width(node) and not (a.args[1].is_const(16) and a.uses > 1):
        s.emit("v_bfe_u32", [s.reg(node)], s.regs(a.args) + [literal(_field_width(node))])
        return
    if op <= n.SUB and (_count_condition(s, op, a, b) or (op == n.ADD and _count_condition(s, op, b, a))):
        return
    if _fuse(s, node, a, b) or (op != n.SHL and _fuse(s, node, b, a)):
        return
    name = _VECTOR[op - n.ADD]
    if op == n.MUL:
        kind = _narrow_kind(a, b)
        name = "v_mul_" + kind if kind else name
        if not kind and b.op == CONST and (b.value - 1) & (b.value - 2) == 0 and s.isa.has("v_lshl_add_u32"):
            s.emit("v_lshl_add_u32", [s.reg(node)], [s.reg(a), literal(b.value.bit_length() - 1), s.reg(a)])
            return
    elif op == n.MULHI_U and _narrow_kind(a, b) == "u32_u24":
        name = "v_mul_hi_u32_u24"
    _binary(s, name, op, s.reg(node), a, b)


def _count_condition(s: Selector, op: int, total: Node, term: Node) -> bool:
    """Adding or subtracting a condition's 0 or 1, or 0 or -1."""
    if term.op != n.SELECT or not term.args[2].is_const(0) or not total.vector or not s.absorbs(term, n.SELECT):
        return False
    if not term.args[1].is_const(1) and not term.args[1].is_const(WORD):
        return False
    step_where(s, term.args[0], total, (op == n.ADD) == term.args[1].is_const(1))
    return True


def step_where(s: Selector, condition: Node, total: Node, up: bool) -> None:
    """One more or one less where the condition holds, which is taken as a carry."""
    name = "v_addc_co_u32" if up else "v_subbrev_co_u32"
    s.emit(name, [s.reg(s.node)] + s.unused_mask(), [literal(0), s.reg(total)] + s.mask(condition))


def _binary(s: Selector, name: str, op: int, result: Reg, a: Node, b: Node) -> None:
    """With a VGPR second where it can be, for the short encoding."""
    if n.SHL <= op <= n.ASHR or not b.vector:
        a, b = b, a
        name = "v_subrev_u32" if op == n.SUB else name
    if op <= n.SUB and not s.isa.has(name):
        s.emit(name.replace("_u32", "_co_u32"), [result] + s.unused_mask(), s.regs([a, b]))
    else:
        vector_instruction(s, s.isa.get(name), [result], [a, b])


def _fuse(s: Selector, node: Node, inner: Node, other: Node) -> bool:
    op = node.op
    if not n.ADD <= inner.op <= n.SMAX or other.op == n.DPP_MOVE or not s.absorbs(inner, inner.op):
        return False
    x, y = inner.args[0], inner.args[1]
    args = [x, y, other]
    name = _FUSED.get(int(op) << 8 | int(inner.op), "")
    if x.op == n.DPP_MOVE or y.op == n.DPP_MOVE:
        return False
    if op == n.OR and inner.op == n.AND and s.absorbs(other, n.AND) and _bit_select(s, inner, other):
        return True
    if op == n.ADD and inner.op == n.XOR and s.isa.has("v_xor3_b32") and (s.absorbs(x, n.XOR) or s.absorbs(y, n.XOR)):
        return False  # three-way exclusive ors and sums do more than v_xad_u32
    if op == n.ADD and inner.op == n.SMAX and _is_distance(x, y):
        name, args = "v_sad_u32", x.args + [other]
    elif op == n.XOR and inner.op == n.AND:  # other ^ ((other ^ z) & mask) takes z's bits under the mask
        for mixed, mask in ((x, y), (y, x)):
            if mixed.op == n.XOR and (mixed.args[0] is other or mixed.args[1] is other):
                name, args = "v_bfi_b32", [mask, mixed.args[1] if mixed.args[0] is other else mixed.args[0], other]
    elif op == n.AND and _is_not(inner):
        name, args = "v_bfi_b32", [x, s.g.zero, other]
    elif op == n.ADD and inner.op == n.MUL and _narrow_kind(x, y):
        name = "v_mad_" + _narrow_kind(x, y)
    elif op == n.ADD and inner.op == n.MUL and s.target.generation >= 9 and s.fits_bus(args):
        if other.op == n.PART or other.parts:  # it would be copied out of its tuple
            return False
        # The wide multiply-add is no slower than v_mul_lo_u32 alone; the upper words mean nothing.
        upper = s.temporary(m.VGPR)
        upper.uses = 0
        _multiply_add(s, False, s.regs(inner.args), [s.reg(other), m.UNDEFINED], [s.reg(node), upper])
        return True
    elif op >= n.UMIN and inner.op == n.UMIN + ((op - n.UMIN) ^ 1) and y.op == CONST and other.op == CONST:
        low, high = (y, other) if op == n.UMIN or op == n.SMIN else (other, y)
        if (n.signed(low.value) <= n.signed(high.value)) if op >= n.SMIN else (low.value <= high.value):
            s.define("v_med3_i32" if op >= n.SMIN else "v_med3_u32", args)
            return True
    if not s.fits_bus(args) or _field_width(inner):
        return False
    if not name or not s.isa.has(name):
        if not (n.AND <= op <= n.XOR and n.AND <= inner.op <= n.XOR and s.isa.has("v_bitop3_b32")):
            return False
        s.define("v_bitop3_b32", args).control = _logic(op, _logic(inner.op, 0xF0, 0xCC), 0xAA)
        return True
    s.define(name, args)
    return True


def _is_distance(x: Node, y: Node) -> bool:
    """Whether their signed maximum is |a - b|, for an a and a b that are never negative."""
    if x.op != n.SUB or y.op != n.SUB or y.args[1] is not x or not y.args[0].is_const(0):
        return False
    return x.args[0].zeros & x.args[1].zeros & n.SIGN != 0


def _logic(op: int, a: int, b: int) -> int:
    return a & b if op == n.AND else a | b if op == n.OR else a ^ b


def _bit_select(s: Selector, first: Node, second: Node) -> bool:
    """(mask & a) | (~mask & b)."""
    for chosen in range(2):
        mask = first.args[chosen]
        for side in range(2):
            inverse = second.args[side]
            is_inverse = mask.op == CONST and inverse.is_const(mask.value ^ WORD)
            if is_inverse or (_is_not(inverse) and inverse.args[0] is mask):
                s.define("v_bfi_b32", [mask, first.args[1 - chosen], second.args[1 - side]])
                return True
    return False


def select_field(s: Selector, node: Node) -> None:
    offset, width = node.value & 255, node.value >> 8
    result, source = [s.reg(node)], s.reg(node.args[0])
    if node.vector:
        s.emit("v_bfe_i32", result, [source, literal(offset), literal(width)])
    elif offset == 0 and (width == 8 or width == 16):
        s.emit(f"s_sext_i32_i{width}", result, [source])
    else:
        s.emit("s_bfe_i32", result, [source, literal(offset | width << 16)])


def select_pack(s: Selector, node: Node) -> None:
    low, high = node.args[0], node.args[1]
    width = node.value
    result = s.reg(node)
    if width == 16 and high.op == n.NATIVE and low.vector and select_computed_halves(s, node):
        return
    if node.vector and s.isa.has("v_perm_b32"):
        if width == 16 and leading_zeros(low) >= 16 and s.isa.has("v_lshl_or_b32") and not shift_of(high, 0xFFFF):
            s.emit("v_lshl_or_b32", [result], [s.reg(high), literal(16), s.reg(low)])
        elif not _permute(s, node, True):
            _permute(s, node, False)
    elif not node.vector and width == 16 and s.isa.has("s_pack_ll_b32_b16"):
        s.define("s_pack_ll_b32_b16", node.args)
    else:
        bank = m.VGPR if node.vector else m.SGPR
        masked, shifted = s.temporary(bank), s.temporary(bank)
        s.emit("v_and_b32" if node.vector else "s_and_b32", [masked], [literal((1 << width) - 1), s.reg(low)])
        if node.vector:
            s.emit("v_lshlrev_b32", [shifted], [literal(width), s.reg(high)])
        else:
            s.emit("s_lshl_b32", [shifted], [s.reg(high), literal(width)])
        s.emit("v_or_b32" if node.vector else "s_or_b32", [result], [masked, shifted])


def _permute(s: Selector, node: Node, through_packs: bool) -> bool:
    """One v_perm_b32, if the bytes come from two registers."""
    sources: list[Node] = []
    selector = 0
    per_side = node.value >> 3
    for byte in range(4):
        if byte >= 2 * per_side:
            selector |= _ZERO_BYTE << 8 * byte
            continue
        source, index = node.args[byte // per_side], byte % per_side
        if through_packs and source.op == n.PACK and source.value == 8:
            source, index = source.args[index], 0
        mask = (0x100 << 8 * index) - 1 if through_packs else (1 << node.value) - 1
        source = low_bits(source, mask)
        shift = shift_of(source, mask)
        if shift and shift & 7 == 0:
            source, index = source.args[0], index + (shift >> 3)
        if source not in sources:
            sources.append(source)
        if len(sources) > 2:
            return False
        selector |= (index + 4 * sources.index(source)) << 8 * byte
    s.emit("v_perm_b32", [s.reg(node)], [s.reg(sources[-1]), s.reg(sources[0]), literal(selector)])
    return True


def select_pair(s: Selector, node: Node) -> None:
    op = node.op
    args = node.args
    if node.parts[1].reg is None and _low_word(s, node):
        return
    if op >= n.MUL_WIDE_U and node.reg is None:
        s.emit("v_mul_hi_u32" if op == n.MUL_WIDE_U else "v_mul_hi_i32", [s.reg(node.parts[1])], s.regs(args))
    elif op >= n.MUL_WIDE_U:
        _multiply_add(s, op == n.MUL_WIDE_S, s.regs(args), [literal(0), literal(0)])
    elif op == n.SHL64 and args[2].op == CONST and _is_own_extension(args[1], args[0]):
        _shift_extended(s, node)
    elif op >= n.SHL64:
        name = _SHIFTS_64[op - n.SHL64]
        if not node.vector or s.isa.has("v_" + name):
            s.emit(("v_" if node.vector else "s_") + name, s.results(node), s.regs(args))
        else:
            s.emit("v_" + name.replace("_", "rev_"), s.results(node), s.regs(args[2:] + args[:2]))
    elif not node.vector and s.isa.has("s_add_nc_u64") and _is_whole(args[0], args[1]) and _is_whole(args[2], args[3]):
        s.emit("s_add_nc_u64" if op == n.ADD64 else "s_sub_nc_u64", s.results(node), s.regs(args))
    elif not node.vector:
        result = s.results(node)
        s.emit("s_add_u32" if op == n.ADD64 else "s_sub_u32", result[:1], s.regs([args[0], args[2]]))
        s.emit("s_addc_u32" if op == n.ADD64 else "s_subb_u32", result[1:], s.regs([args[1], args[3]]))
    elif op == n.SUB64 or not (_fused_sum(s, args[2:], args[:2]) or _fused_sum(s, args[:2], args[2:])):
        result = s.results(node)
        if op == n.ADD64 and s.isa.has("v_lshl_add_u64"):
            s.emit("v_lshl_add_u64", result, s.regs(args[:2]) + [literal(0)] + s.regs(args[2:]))
            return
        if op == n.ADD64 and not args[2].vector:
            args = args[2:] + args[:2]
        carry = s.temporary_mask()
        s.emit("v_add_co_u32" if op == n.ADD64 else "v_sub_co_u32", result[:1] + carry, s.regs([args[0], args[2]]))
        name = "v_addc_co_u32" if op == n.ADD64 else "v_subb_co_u32"
        s.emit(name, result[1:] + s.unused_mask(), s.regs([args[1], args[3]]) + carry)


def _is_whole(low: Node, high: Node) -> bool:
    """Whether the words are one operand with no copies."""
    if low.op == CONST:
        return low.value < n.SIGN and high.is_const(0)
    return n.are_neighbours(low, high) or (low.op == n.PHI and high.op == n.PHI and high.id == low.id + 1)


def _is_own_extension(high: Node, low: Node) -> bool:
    return high.is_const(0) or (is_sign_of(high, low) and (high.uses == 1 or not high.vector))


def _shift_extended(s: Selector, node: Node) -> None:
    """Two shifts of the word itself need neither its extension nor a pair of registers."""
    word, count = node.args[0], node.args[2]
    result = s.results(node)
    down = n.LSHR if node.args[1].is_const(0) else n.ASHR
    for op, reg, amount in ((n.SHL, result[0], count), (down, result[1], s.g.const(32 - count.value))):
        if node.vector:
            s.emit(_VECTOR[op - n.ADD], [reg], s.regs([amount, word]))
        else:
            s.emit(_SCALAR[op - n.ADD], [reg], s.regs([word, amount]))


def _low_word(s: Selector, node: Node) -> bool:
    """A pair operation of which only the low word is used."""
    op, args = node.op, node.args
    if op == n.LSHR64 or op == n.ASHR64:
        if args[2].op == CONST and node.vector:
            s.define("v_alignbit_b32", [args[1], args[0], args[2]])
        return args[2].op == CONST and node.vector
    if op == n.SHL64 and args[2].op != CONST:
        return False
    node.op = n.ADD if op == n.ADD64 else n.SUB if op == n.SUB64 else n.SHL if op == n.SHL64 else n.MUL
    node.args = [args[0], args[1 if node.op == n.MUL else 2]]
    if node.vector:
        select_vector(s, node)
    else:
        select_scalar(s, node)
    return True


def _multiply_add(
    s: Selector, is_signed: bool, factors: list[Reg], addend: list[Reg], result: list[Reg] = m.NO_REGS
) -> None:
    defs = (result or s.results(s.node)) + s.unused_mask()
    inst = s.emit("v_mad_i64_i32" if is_signed else "v_mad_u64_u32", defs, factors + addend)
    inst.early_clobber = s.target.has("mad-intra-fwd-bug")


def _fused_sum(s: Selector, term: list[Node], other: list[Node]) -> bool:
    low, high = term[0], term[1]
    if s.absorbs_pair(low, high, n.MUL_WIDE_U) or s.absorbs_pair(low, high, n.MUL_WIDE_S):
        _multiply_add(s, low.op == n.MUL_WIDE_S, s.regs(low.args), s.regs(other))
        return True
    index, count = term, 0
    is_own = low.vector or (low.uses == 1 and low.block is s.node.block and other[0].vector)
    if is_pair(low, high, n.SHL64) and is_own and low.args[2].op == CONST:
        index, count = low.args[:2], low.args[2].value
    # One multiply-add does the work of extending, shifting and two additions.
    is_signed = not index[1].is_const(0)
    extends = index[0].op != CONST and (not is_signed or is_sign_of(index[1], index[0]))
    shifts_and_adds = s.isa.has("v_lshl_add_u64")
    gains = count > 0 or (low.vector and (is_signed or shifts_and_adds))
    if extends and gains and count < 31 and s.isa.has("v_mad_u64_u32") and low.block is s.node.block:
        _multiply_add(s, is_signed, [s.reg(index[0]), literal(1 << count)], s.regs(other))
    elif shifts_and_adds and 0 < count <= 4:
        s.emit("v_lshl_add_u64", s.results(s.node), s.regs(low.args) + s.regs(other))
    else:
        return False
    return True
