"""Work that a vector instruction does on its operands for free: signs, halves, bytes and other lanes."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node, low_bits, shift_of
from wavec.codegen.machine import Inst, Reg, literal
from wavec.codegen.select.selector import Selector
from wavec.isa import instruction as i
from wavec.isa.instruction import Opcode

_DPP_FULL: Final = 0xFF << 16  # all rows and banks
_PRESERVE: Final = 2  # what SDWA does with the rest of its result register
_DPP_BOUND: Final = 1 << 11
_DPP_IDENTITIES: Final = {
    "v_add_u32": 0,
    "v_or_b32": 0,
    "v_xor_b32": 0,
    "v_and_b32": WORD,
    "v_max_u32": 0,
    "v_min_u32": WORD,
    "v_max_i32": SIGN,
    "v_min_i32": SIGN - 1,
    "v_add_f32": SIGN,
    "v_mul_f32": 0x3F800000,
    "v_max_f32": 0x7FC00000,
    "v_min_f32": 0x7FC00000,
}


def strip_signs(inst: Inst, slot: int, node: Node, sign: int, takes_abs: bool) -> Node:
    """The node without the negation and absolute value that the slot's modifiers can do."""
    bit = 1 << slot
    mask = sign | sign - 1
    while n.AND <= node.op <= n.XOR and node.args[1].op == CONST:
        constant = node.args[1].value & mask
        if node.op == n.XOR and constant == sign:
            inst.neg ^= 0 if inst.abs & bit else bit
        elif node.op == n.AND and constant == mask:
            pass
        elif takes_abs and constant == (sign - 1 if node.op == n.AND else sign):
            if node.op == n.OR and not inst.abs & bit:
                inst.neg ^= bit
            inst.abs |= bit
        else:
            break
        node = node.args[0]
    return node


def vector_instruction(s: Selector, op: Opcode, defs: list[Reg], args: list[Node]) -> Inst:
    """`args` has the words of the sources, and one node for a mask."""
    uses: list[Reg] = []
    inst = s.emit_opcode(op, defs, uses)
    if op.format == i.VOP3P and not op.flags & i.MATRIX:
        _packed_sources(s, inst, args)
        return inst
    if op.format == i.VOP2 and op.name in _DPP_IDENTITIES and _fuse_dpp(s, inst, args):
        return inst
    sub_words = op.flags & i.HAS_SDWA != 0 and op.format != i.VOPC and len(args) <= 2 and not op.dst2_size
    at = 0
    for slot, size in enumerate(op.src_sizes):
        type = op.src_types[slot]
        node = args[at]
        if type == i.LANE_MASK:
            uses.extend(s.mask(node))
            at += 1
            continue
        signs = op.neg_mask >> slot & 1 != 0
        if size > 1:
            uses.extend(s.regs(args[at : at + size - 1]))
            node = args[at + size - 1]
            if signs and type == i.F64:
                node = strip_signs(inst, slot, node, SIGN, op.dst2_size == 0)
        elif type == i.F16 or type == i.B16 or type == i.BF16:
            node = _half_source(s, inst, slot, node, signs, sub_words and _allows_sub_words(args))
        elif signs:
            node = strip_signs(inst, slot, node, SIGN, op.dst2_size == 0)
        elif sub_words and node.uses == 1 and node.vector and n.AND <= node.op <= n.FIELD_S:
            if _allows_sub_words(args):
                node = _sub_word_source(s, inst, slot, node)
        if node.op == CONST and size == 1 and (type == i.F16 or type == i.B16 or type == i.BF16):
            uses.append(literal(node.value & 0xFFFF))
        else:
            uses.append(s.reg(node))
        at += size
    return inst


def select_computed_halves(s: Selector, pack: Node) -> bool:
    """A PACK whose upper half comes from an instruction that can put it there itself."""
    low, high = pack.args[0], pack.args[1]
    op = high.opcode
    if low.opcode is op and not low.flags | high.flags and low.block is pack.block and high.block is pack.block:
        if op.name == "v_cvt_f16_f32" and s.isa.has("v_cvt_pk_f16_f32"):
            vector_instruction(s, s.isa.get("v_cvt_pk_f16_f32"), [s.reg(pack)], [low.args[0], high.args[0]])
            return True
        if op.name == "v_cvt_pk_bf16_f32":
            vector_instruction(s, op, [s.reg(pack)], [low.args[0], high.args[0]])
            return True
    if op.dst_type != i.F16 or op.format == i.VOP3P or op.flags & i.READS_DST or high.flags & ~n.CONTRACT:
        return False
    if low.uses != 1 or not s.absorbs(high, n.NATIVE):
        return False
    selects = op.op_sel_mask & 8 != 0
    if not selects and not (op.flags & i.HAS_SDWA and all(arg.vector for arg in high.args)):
        return False
    inst = vector_instruction(s, op, [s.reg(pack)], high.args)
    if selects:
        inst.op_sel |= 8
    else:
        if inst.form != i.SDWA:
            _select_sub_word(inst, 0, i.DWORD, False)
        inst.control = inst.control & ~31 | i.sdwa_control(i.WORD_1, _PRESERVE, 0, 0, 0)
    inst.tied = len(inst.sizes)
    inst.sizes = inst.sizes + [1]
    inst.uses.append(s.reg(low))
    return True


def _allows_sub_words(args: list[Node]) -> bool:
    return all(not (arg.op == CONST and arg.value > 64) for arg in args)


def _select_sub_word(inst: Inst, slot: int, selector: int, is_signed: bool) -> None:
    if inst.form != i.SDWA:
        inst.form = i.SDWA
        inst.control = i.sdwa_control(i.DWORD, 0, i.DWORD, i.DWORD if len(inst.sizes) > 1 else 0, 0)
    shift = 8 if slot else 5
    inst.control = inst.control & ~(7 << shift) | selector << shift | (1 << (11 + slot) if is_signed else 0)


def _half_source(s: Selector, inst: Inst, slot: int, node: Node, signs: bool, sub_words: bool) -> Node:
    node = low_bits(node, 0xFFFF)
    if sub_words and not signs and node.uses == 1 and node.vector and (node.op == n.AND or node.op == n.FIELD_S):
        return _sub_word_source(s, inst, slot, node)
    if signs:
        node = low_bits(strip_signs(inst, slot, node, 0x8000, True), 0xFFFF)
    if shift_of(node, 0xFFFF) == 16:
        if inst.op.op_sel_mask >> slot & 1 and node.vector:
            inst.op_sel |= 1 << slot
            return node.args[0]
        if sub_words and node.vector:
            _select_sub_word(inst, slot, i.WORD_1, False)
            return node.args[0]
    return node


def _sub_word_source(s: Selector, inst: Inst, slot: int, node: Node) -> Node:
    source = node.args[0]
    if node.op == n.FIELD_S:
        offset, width = node.value & 255, node.value >> 8
    elif node.op == n.PACK or node.args[1].op != CONST:
        return node
    elif node.op == n.LSHR or node.op == n.ASHR:
        offset = node.args[1].value
        width = 32 - offset
    elif node.op == n.AND and (node.args[1].value == 0xFF or node.args[1].value == 0xFFFF):
        width = node.args[1].value.bit_length()
        offset = shift_of(source, node.args[1].value)
        if offset:
            source = source.args[0]
    else:
        return node
    if (width != 8 and width != 16) or offset % width or node.block is not s.node.block:
        return node
    selector = (i.BYTE_0 if width == 8 else i.WORD_0) + offset // width
    _select_sub_word(inst, slot, selector, node.op == n.FIELD_S or node.op == n.ASHR)
    return source


def _fuse_dpp(s: Selector, inst: Inst, args: list[Node]) -> bool:
    """Lanes that the move leaves alone keep the other operand, which is right if `old` is the identity."""
    moved, other = (args[0], args[1]) if s.absorbs(args[0], n.DPP_MOVE) else (args[1], args[0])
    if not s.absorbs(moved, n.DPP_MOVE) or moved.flags & n.AS_GIVEN or not other.vector or s.node.flags & n.CLAMP:
        return False
    control = moved.value
    old = moved.args[1]
    if old.is_const(0) and control & _DPP_FULL == _DPP_FULL:
        control |= _DPP_BOUND
    writes_all = control & _DPP_FULL == _DPP_FULL and control & _DPP_BOUND != 0
    name = inst.op.name
    absorbed = old is other and name.startswith(("v_min", "v_max", "v_and", "v_or"))
    if not (writes_all or absorbed or old.op == n.UNDEF or old.is_const(_DPP_IDENTITIES[name])):
        return False
    inst.form = i.DPP
    inst.control = control
    inst.uses.extend(s.regs([moved.args[0], other] if writes_all else [moved.args[0], other, other]))
    if not writes_all:
        inst.sizes = [1, 1, 1]
        inst.tied = 2
    return True


def _packed_sources(s: Selector, inst: Inst, args: list[Node]) -> None:
    op = inst.op
    at = 0
    for slot, type in enumerate(op.src_types):
        bit = 1 << slot
        if type == i.PACKED_F32:
            _packed_singles(s, inst, slot, args[at], args[at + 1])
            at += 2
            continue
        node = args[at]
        at += 1
        inst.op_sel_hi |= bit
        if type == i.PACKED_F16 and n.is_negation(node, 0x80008000):
            inst.neg |= bit
            inst.abs |= bit
            node = node.args[0]
        if i.PACKED_B16 <= type <= i.PACKED_F16 and op.op_sel_mask & bit:
            if node.op == CONST and node.value >> 16 == node.value & 0xFFFF:
                inst.op_sel_hi ^= bit
                inst.uses.append(literal(node.value & 0xFFFF))
                continue
            if node.op == n.PACK and node.value == 16:
                node = _packed_halves(inst, bit, node, type == i.PACKED_F16)
        inst.uses.append(s.reg(node))


def _packed_halves(inst: Inst, bit: int, pair: Node, is_float: bool) -> Node:
    """The one register from which both halves of a PACK can be read, or else the PACK."""
    low, high = pair.args[0], pair.args[1]
    negates_low, negates_high = is_float and n.is_negation(low, 0x8000), is_float and n.is_negation(high, 0x8000)
    low, high = low.args[0] if negates_low else low, high.args[0] if negates_high else high
    low_is_upper, high_is_upper = shift_of(low, 0xFFFF) == 16, shift_of(high, 0xFFFF) == 16
    source = low.args[0] if low_is_upper else low
    if source is not (high.args[0] if high_is_upper else high):
        return pair
    inst.neg ^= bit if negates_low else 0
    inst.abs ^= bit if negates_high else 0
    inst.op_sel |= bit if low_is_upper else 0
    inst.op_sel_hi ^= 0 if high_is_upper else bit
    return source


def _packed_singles(s: Selector, inst: Inst, slot: int, low: Node, high: Node) -> None:
    """One value in both halves is a one-dword operand: the allocator names the pair that holds it."""
    bit = 1 << slot
    if n.is_negation(low, SIGN):
        inst.neg |= bit
        low = low.args[0]
    if n.is_negation(high, SIGN):
        inst.abs |= bit
        high = high.args[0]
    if low is high or high.op == n.UNDEF or low.op == n.UNDEF:
        inst.sizes = inst.sizes.copy()
        inst.sizes[slot] = 1
        inst.uses.append(s.reg(high if low.op == n.UNDEF else low))
    elif n.are_neighbours(high, low):
        inst.op_sel |= bit
        inst.uses.extend(s.regs([high, low]))
    else:
        inst.op_sel_hi |= bit
        inst.uses.extend(s.regs([low, high]))
