"""Matrix multiplies, dot products, and the conversions and shuffles that feed them."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import Node, modifiers
from wavec.codegen.lower import layout, memory
from wavec.codegen.lower.state import Lowering, immediate
from wavec.codegen.machine import LANE_SWAPS
from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.values import Instruction, Value
from wavec.isa import instruction as i
from wavec.isa.instruction import Opcode

_DOTS: Final = {
    "fdot2": "v_dot2_f32_f16",
    "fdot2.f32.bf16": "v_dot2_f32_bf16",
    "sdot2": "v_dot2_i32_i16",
    "udot2": "v_dot2_u32_u16",
    "sdot4": "v_dot4_i32_i8",
    "udot4": "v_dot4_u32_u8",
    "sudot4": "v_dot4_i32_iu8",
    "sdot8": "v_dot8_i32_i4",
    "udot8": "v_dot8_u32_u4",
    "sudot8": "v_dot8_i32_iu4",
}
_SMALL_FLOAT_CONVERSIONS: Final = frozenset(
    [
        f"cvt.{form.replace('?', kind)}"
        for kind in ("fp8", "bf8")
        for form in ("f32.?", "pk.f32.?", "pk.?.f32", "scalef32.f32.?")
    ]
    + [
        f"cvt.scalef32.pk.{pair}"
        for kind in ("fp8", "bf8", "fp4")
        for wide in ("f32", "f16", "bf16")
        for pair in (f"{kind}.{wide}", f"{wide}.{kind}")
    ]
)


def is_matrix_intrinsic(name: str) -> bool:
    """`name` is what follows "llvm.amdgcn.", with its types."""
    families = ("mfma.", "wmma.", "ds.read.tr", "permlane16.swap", "permlane32.swap")
    return name.startswith(families) or name in _DOTS or name in _SMALL_FLOAT_CONVERSIONS


def matrix_intrinsic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    operands = call.operands[:-1]
    if name.startswith("permlane"):
        g.isa.get(f"v_{name[:10]}_swap_b32")
        options = modifiers(0, immediate(operands[2]) | immediate(operands[3]) << 1, 0, 0)
        swap = g.pure(n.NATIVE, _dwords(g, operands[:2]), options, LANE_SWAPS[name[8:10]], n.CONVERGENT | n.AS_GIVEN)
        swap.vector = True
        return g.split(swap, 2)
    if name.startswith("ds.read.tr"):
        width, size = name[10:].split(".")[:2]
        words = memory.transposed_load(g, call, f"ds_read_{size}_tr_b{width}")
    elif name.startswith("mfma."):
        words = _mfma(g, name.split("."), operands)
    elif name.startswith("cvt."):
        words = _convert(g, name, operands)
    else:
        words = _wmma_or_dot(g, name, operands)
    if len(words) != (call.type.bits + 31) >> 5:
        raise _mismatch(g, name)
    return layout.unpack(g, call.type, words)


def _mismatch(g: Lowering, name: str) -> SourceError:
    return SourceError(f"{g.target.name} in wave{g.target.wave} has no instruction for llvm.amdgcn.{name}")


def _dwords(g: Lowering, operands: list[Value]) -> list[Node]:
    return [word for operand in operands for word in layout.pack(g, operand.type, g.get(operand))]


def _make(g: Lowering, op: Opcode, args: list[Node], options: int, flags: int) -> list[Node]:
    return g.native(op.name, args, flags | n.AS_GIVEN, options).words()


def _find_mfma(g: Lowering, parts: list[str]) -> Opcode | None:
    """The intrinsic leaves out the number of blocks, and may join the operand type to the shape."""
    shape, rest = parts[2], [part for part in parts[3:] if part != "1k" and part[0] != "v"]
    end = shape.rfind("x", 0, 7) + 1
    while end < len(shape) and shape[end].isdigit():
        end += 1
    kinds = "_".join(([shape[end:]] if shape[end:] else []) + rest)
    names = [] if "1k" in parts else [f"v_mfma_{parts[1]}_{shape}"]
    if kinds != "bf16" or "1k" in parts or rest:
        names += [f"v_mfma_{parts[1]}_{shape[:end]}{blocks}_{kinds}" for blocks in ("", "_2b", "_4b", "_16b")]
    for name in names:
        if g.isa.has(name):
            return g.isa.get(name)
    return None


def _mfma(g: Lowering, parts: list[str], operands: list[Value]) -> list[Node]:
    is_scaled = parts[1] == "scale"
    op = _find_mfma(g, parts[1:] if is_scaled else parts)
    if op is None:
        raise _mismatch(g, ".".join(parts))
    if not op.dst_kinds & i.TAKES_VGPR:
        raise SourceError(f"matrix instructions on {g.target.name} need their results in AGPRs, which is not supported")
    if not is_scaled:
        control = i.matrix_control(immediate(operands[3]) & 7, immediate(operands[4]) & 15, immediate(operands[5]) & 7)
        return _make(g, op, _dwords(g, operands[:3]), modifiers(control, 0, 0, 0), n.CONVERGENT)
    formats = [immediate(operands[3]), immediate(operands[4])]
    if max(formats) > 4:
        raise SourceError("the formats of a scaled matrix multiply are 0 to 4")
    args: list[Node] = []
    for side in range(2):
        args.extend(_dwords(g, operands[side : side + 1])[: 8 - formats[side] // 2 * 2])
    args.extend(_dwords(g, operands[2:3]))
    scales = _dwords(g, [operands[6], operands[8]])
    first, second = immediate(operands[5]), immediate(operands[7])  # which byte of each scale
    options = modifiers(
        i.matrix_control(formats[0], 0, formats[1]), first & 1 | (second & 1) << 1, first >> 1 & 1 | second & 2, 0
    )
    is_plain = scales[0] is g.zero and scales[1] is g.zero
    return _make(g, op, args if is_plain else args + scales, options & 0xFFFF if is_plain else options, n.CONVERGENT)


def _wmma_or_dot(g: Lowering, name: str, operands: list[Value]) -> list[Node]:
    """Their `i1` operands say that the next operand is signed, or at the end, to clamp or to use the high halves."""
    is_dot = name in _DOTS
    signs = 0
    stem = name.partition(".v")[0]  # the overloaded types follow, the result's vector first
    mnemonic = _DOTS[name] if is_dot else "v_" + stem.replace(".", "_")
    if is_dot and name[:4] == "sdot" and not g.isa.has(mnemonic):
        mnemonic, signs = mnemonic[:-1] + "u" + mnemonic[-1], 3
    op = g.isa.find(mnemonic)
    data: list[Value] = []
    last = 0
    for operand in operands:
        if operand.type is not types.I1:
            data.append(operand)
        elif len(data) < 3:
            signs |= immediate(operand) << len(data)
        else:
            last = immediate(operand)
    args = _dwords(g, data)
    if op is None or len(args) != sum(op.src_sizes):
        raise _mismatch(g, name)
    clamps = last != 0 and op.flags & i.HAS_CLAMP != 0
    options = modifiers(0, 4 if last and not clamps else 0, 7, signs)
    return _make(g, op, args, options, (n.CLAMP if clamps else 0) | (0 if is_dot else n.CONVERGENT))


def _convert(g: Lowering, name: str, operands: list[Value]) -> list[Node]:
    """The last operand picks the byte or the half that is read or written."""
    op = g.isa.get("v_" + name.replace(".", "_"))
    part = immediate(operands[-1])
    args = _dwords(g, operands[:-1])
    is_scaled = "scalef32" in name
    if not op.flags & i.READS_DST:
        if not is_scaled:
            args[0] = g.lshr_by(args[0], (16 if ".pk." in name else 8) * (part & 3))
        return _make(g, op, args, modifiers(0, part & 3 if is_scaled else 0, 0, 0), 0)
    if is_scaled:  # the old value comes first
        args = args[1:] + args[:1]
    return _make(g, op, args, modifiers(0, (4 if "fp4" in name else 8) * (part & 3), 0, 0), 0)
