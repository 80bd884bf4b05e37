"""Nodes that name their instruction, and those that move values between lanes."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, Node, NodeBlock, low_bits, shift_of
from wavec.codegen.indexing import is_indexed
from wavec.codegen.machine import Access, Inst, Reg, fixed, literal
from wavec.codegen.select.operands import strip_signs, vector_instruction
from wavec.codegen.select.selector import Selector
from wavec.isa import instruction as i
from wavec.isa.instruction import Instruction
from wavec.isa.operands import slot_size

_COMMUTATIVE: Final = frozenset(
    [f"v_{stem}_{suffix}" for stem in ("add", "mul", "min", "max") for suffix in ("f16", "f32", "f64")]
)
_ONE: Final = 0x3F800000
_INFINITY: Final = 0x7F800000


def select_native(s: Selector, node: Node) -> None:
    op = node.opcode
    name = op.name
    args = node.args
    if node.flags & n.AS_GIVEN:
        _as_given(s, node)
        return
    if op.format < i.VOP1:
        inst = s.emit_opcode(op, s.results(node), s.regs(args))
        if is_indexed(op):
            inst.pinned = True  # it writes M0
            inst.tied = 0 if op.dst_size > 1 else -1
        return
    if op.format == i.DS:
        inst = s.emit_opcode(op, s.results(node), s.regs(args))
        inst.offset = node.value
        inst.access = Access(m.LDS_MEMORY)
        inst.access.invariant = True
        s.uses_lds = True
        return
    if op.flags & (i.READS_DST | i.READS_VCC):
        _with_extra_operand(s, node)
        return
    if (op.dst_type == i.F32 or op.dst_type == i.F16) and not node.flags & n.CLAMP:
        if _three_way(s, node) or _mixed_precision(s, node) or _unfused_multiply_add(s, node):
            return
        if name == "v_cvt_f32_ubyte0":
            source = low_bits(args[0], 0xFF)
            byte = shift_of(source, 0xFF)
            if byte & 7 == 0:
                s.define(f"v_cvt_f32_ubyte{byte >> 3}", [source.args[0] if byte else source])
                return
        if (name == "v_add_f32" or name == "v_add_f16") and _subtraction(s, node):
            return
    if op.dst_type == i.PACKED_F32 and _unpacked(s, node):
        return
    if name == "v_mul_f64" and s.target.generation < 10 and _scaled_double(s, node):
        return
    if name in _COMMUTATIVE and not args[-1].vector:
        half = len(args) // 2
        args = args[half:] + args[:half]
    inst = vector_instruction(s, op, s.results(node), args)
    inst.clamp = node.flags & n.CLAMP != 0
    inst.early_clobber = op.dst_size > 2  # such an instruction starts to write before it has read everything


def _as_given(s: Selector, node: Node) -> None:
    op = node.opcode
    inst = s.emit_opcode(op, s.results(node), s.regs(node.args))
    inst.control = node.value & 0xFFFF
    inst.clamp = node.flags & n.CLAMP != 0
    inst.sizes = [slot_size(inst, slot) for slot in range(len(op.src_sizes))]
    extra = len(node.args) - sum(inst.sizes)
    modified: Instruction = inst
    if op.flags & i.MATRIX:
        s.function.has_matrices = True
        sums = node.args[inst.sizes[0] + inst.sizes[1] :][: op.dst_size]
        uses = 2 if sums[0].uses == 2 and _also_goes_round(node.block, sums[0]) else 1
        if all(word.uses <= uses or word.op <= n.UNDEF for word in sums) and not all(word.is_const(0) for word in sums):
            inst.tied = 2
        inst.early_clobber = inst.tied < 0
        if extra:
            inst.sizes += [1, 1]
            modified = inst.pair = Instruction(s.isa.get("v_mfma_ld_scale_b32"))
    elif extra:
        inst.tied = len(inst.sizes)
        inst.sizes.append(extra)
    modified.op_sel = node.value >> 16 & 15
    modified.op_sel_hi = node.value >> 20 & 15
    modified.neg = node.value >> 24


def _also_goes_round(block: NodeBlock, word: Node) -> bool:
    """Whether the word reaches a phi after this block by another way, so that it is dead in here."""
    if word.block is block or len(block.succs) != 1 or block.succs[0].index <= block.index:
        return False
    join = block.succs[0]
    at = join.preds.index(block)
    return any(word in phi.args and phi.args[at] is not word for phi in join.phis)


def _with_extra_operand(s: Selector, node: Node) -> None:
    """The last argument is the old value of the result, or the condition that the instruction reads from VCC."""
    op = node.opcode
    inst = vector_instruction(s, op, s.results(node), node.args[:-1])
    extra = s.mask(node.args[-1]) if op.flags & i.READS_VCC else [s.reg(node.args[-1])]
    if op.flags & i.READS_VCC:
        inst.places = [i.NONE] * len(inst.uses) + [i.VCC, i.VCC_HI][: len(extra)] + [i.NONE] * len(inst.defs)
    else:
        inst.tied = len(inst.sizes)
        inst.op_sel = node.value
    inst.uses.extend(extra)
    inst.sizes = inst.sizes + [len(extra)]
    if op.name == "v_writelane_b32" and s.isa.constant_bus == 1 and node.args[1].op != CONST:
        s.emit("s_mov_b32", [fixed(i.M0)], [inst.uses[1]])  # M0 is the one second scalar that it can read
        s.reverse_own()
        inst.uses[1] = fixed(i.M0)
        restore_lds_limit(s)


def restore_lds_limit(s: Selector) -> None:
    """Before gfx9, M0 bounds LDS addresses."""
    if s.target.generation < 9:
        s.emit("s_mov_b32", [fixed(i.M0)], [literal(n.WORD)])


def _subtraction(s: Selector, node: Node) -> bool:
    """Unlike a modifier, the opcode fits the short encoding."""
    is_single = node.opcode.dst_type == i.F32
    a, b = node.args[0], node.args[1]
    sign = SIGN if is_single else 0x8000
    if n.is_negation(a, sign):
        a, b = b, a
    if not n.is_negation(b, sign):
        return False
    b = b.args[0]
    name = ("v_sub_" if b.vector else "v_subrev_") + ("f32" if is_single else "f16")
    vector_instruction(s, s.isa.get(name), [s.reg(node)], [a, b] if b.vector else [b, a])
    return True


def _three_way(s: Selector, node: Node) -> bool:
    name = node.opcode.name
    if name != "v_max_f32" and name != "v_min_f32":
        return False
    for side in range(2):
        inner, other = node.args[side], node.args[1 - side]
        if name == "v_min_f32" and s.absorbs(inner, n.NATIVE) and _is_clamped(inner, other):
            vector_instruction(s, s.isa.get("v_med3_f32"), [s.reg(node)], inner.args + [other])
            return True
        if s.absorbs(inner, n.NATIVE) and inner.opcode is node.opcode and inner.args[0] is not inner.args[1]:
            args = inner.args + [other]
            if s.fits_bus(args) and not any(arg.op == n.DPP_MOVE for arg in args):
                vector_instruction(s, s.isa.get(name.replace("_f", "3_f")), [s.reg(node)], args)
                return True
    return False


def _scaled_double(s: Selector, node: Node) -> bool:
    """A power of two as an exponent, where as a factor it would need a pair of registers."""
    args = node.args[2:] + node.args[:2] if node.args[1].op == CONST else node.args
    field = args[3].value >> 20
    if not args[2].is_const(0) or not args[3].is_const(field << 20) or not 0 < field < 2047 or 1022 <= field <= 1025:
        return False
    vector_instruction(s, s.isa.get("v_ldexp_f64"), s.results(node), args[:2] + [s.g.const(field - 1023 & n.WORD)])
    return True


def _unpacked(s: Selector, node: Node) -> bool:
    """Plain instructions, where half of a packed one is unused or its operands would have to be moved."""
    args = node.args
    if node.reg is not None and node.parts[1].reg is not None:
        if not any(_lie_apart(args[at], args[at + 1]) for at in range(0, len(args), 2)):
            return False
    plain = s.isa.find("v_" + node.opcode.name[5:])
    if plain is None:
        return False
    for half, result in enumerate(node.parts):
        if result.reg is not None:
            vector_instruction(s, plain, [result.reg], args[half::2]).clamp = node.flags & n.CLAMP != 0
    return True


def _lie_apart(low: Node, high: Node) -> bool:
    if low is high or n.are_neighbours(low, high) or n.are_neighbours(high, low):
        return False
    return low.vector and high.vector and n.is_in_tuple(low) and n.is_in_tuple(high)


def _is_clamped(inner: Node, top: Node) -> bool:
    """Whether `inner` is max(x, bottom), for constants with bottom < top and 0 < top. NaN gives `bottom`."""
    if inner.opcode.name != "v_max_f32" or top.op != CONST or inner.args[1].op != CONST:
        return False
    bottom = inner.args[1].value
    return 1 << 23 <= top.value <= _INFINITY and (bottom < top.value or SIGN <= bottom <= SIGN | _INFINITY)


def _unfused_multiply_add(s: Selector, node: Node) -> bool:
    """v_mad_f32 rounds twice and flushes denormals: in that mode it is exactly a product and a sum."""
    if not s.g.context.flush_f32_denormals or node.opcode.name != "v_add_f32" or not s.isa.has("v_mad_f32"):
        return False
    for side in range(2):
        term, other = node.args[side], node.args[1 - side]
        negated = s.absorbs(term, n.XOR) and term.args[1].is_const(SIGN)
        product = term.args[0] if negated else term
        if s.absorbs(product, n.NATIVE) and product.opcode.name == "v_mul_f32" and other.op != n.DPP_MOVE:
            if not (product.flags | node.flags) & n.CONVERGENT:
                factors = product.args if product.args[0].vector else product.args[::-1]
                vector_instruction(s, s.isa.get("v_mad_f32"), [s.reg(node)], factors + [other]).neg ^= int(negated)
                return True
    return False


def _is_widened(node: Node) -> bool:
    if n.is_negation(node, SIGN):
        node = node.args[0]
    return node.op == n.NATIVE and node.opcode.name == "v_cvt_f32_f16"


def _mixed_precision(s: Selector, node: Node) -> bool:
    """v_fma_mix converts halves as it reads them. A sum is x * 1 + y, and a product x * y - 0."""
    name = node.opcode.name
    args = node.args
    if name != "v_fma_f32" and name != "v_add_f32" and name != "v_mul_f32":
        return False
    if not any(arg.uses == 1 and _is_widened(arg) for arg in args) or not s.isa.has("v_fma_mix_f32"):
        return False
    if name != "v_fma_f32":
        args = [args[0], s.g.const(_ONE), args[1]] if name == "v_add_f32" else args + [s.g.zero]
    if any(arg.op == CONST and arg.value != _ONE and arg.value != 0 for arg in args):
        return False
    inst = s.emit("v_fma_mix_f32", [s.reg(node)], [])
    inst.neg = 4 if name == "v_mul_f32" else 0
    for slot, arg in enumerate(args):
        inst.uses.append(_mixed_source(s, inst, slot, arg))
    return True


def _mixed_source(s: Selector, inst: Inst, slot: int, node: Node) -> Reg:
    if node.op == CONST:  # as a half, which is what the table calls these operands
        inst.op_sel_hi |= 1 << slot
        return literal(0x3C00 if node.value else 0)
    widened = _is_widened(node)
    node = strip_signs(inst, slot, node, SIGN, True)
    if widened:
        inst.op_sel_hi |= 1 << slot
        node = low_bits(node.args[0], 0xFFFF)
        if node.op == CONST:
            return literal(node.value & 0xFFFF)
        if shift_of(node, 0xFFFF) == 16:
            inst.op_sel |= 1 << slot
            node = node.args[0]
    return s.reg(node)


def select_lane_move(s: Selector, node: Node) -> None:
    op = node.op
    source = node.args[0]
    if op == n.DPP_MOVE:
        inst = s.define("v_mov_b32", [source] if node.args[1].op == n.UNDEF else node.args)
        inst.form = i.DPP8 if node.flags & n.AS_GIVEN else i.DPP
        inst.control = node.value
        if len(inst.uses) == 2:
            inst.sizes = [1, 1]
            inst.tied = 1
    elif op == n.SET_INACTIVE:
        s.emit(
            "v_cndmask_b32", [s.reg(node)], [s.reg(node.args[1]), s.reg(source)] + [m.SAVED_EXEC] * len(s.exec_mask())
        )
    elif op == n.LANE_BIT:
        s.emit("s_mov" + s.mask_suffix, s.mask(node), s.regs(node.args))
    elif node.vector:
        s.define("v_mov_b32", [source])
    else:
        s.define("v_readfirstlane_b32" if source.vector else "s_mov_b32", [source])


def select_effect(s: Selector, node: Node) -> None:
    op = node.opcode
    uses = s.regs(node.args)
    if op.flags & i.READS_M0:  # the last argument
        s.emit("s_mov_b32", [fixed(i.M0)], [uses.pop()])
    inst = s.emit_opcode(op, s.results(node) if op.dst_size else m.NO_REGS, uses)
    if op.flags & i.READS_M0:
        restore_lds_limit(s)
    inst.offset = node.value
    inst.pinned = op is not m.WAVE_BARRIER and not op.name.startswith("s_barrier")
    inst.access = Access(m.ANY_MEMORY) if not inst.pinned else None
    if inst.access is not None:
        inst.access.volatile = True
