"""The llvm.amdgcn intrinsics: inputs, single instructions and effects. Lanes, buffers and matrices have their own."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs as needs
from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_NODES, Node
from wavec.codegen.lower import buffers, conversions, elementary, floats, inputs, integers, lanes, layout, matrices
from wavec.codegen.lower.floats import Format
from wavec.codegen.lower.state import Lowering, immediate
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.intrinsics import find_intrinsic
from wavec.ir.types import Type
from wavec.ir.values import Function, Instruction
from wavec.isa.instruction import READS_DST, TTMP0

_POINTERS: Final = {
    "implicitarg.ptr": needs.IMPLICITARG_PTR,
    "dispatch.ptr": needs.DISPATCH_PTR,
    "queue.ptr": needs.QUEUE_PTR,
    "dispatch.id": needs.DISPATCH_ID,
}
# Instructions that exist for each float format.
_FLOAT_STEMS: Final = {
    "rcp": "rcp",
    "rsq": "rsq",
    "sqrt": "sqrt",
    "exp2": "exp",
    "log": "log",
    "sin": "sin",
    "cos": "cos",
    "fract": "fract",
    "ldexp": "ldexp",
    "fmed3": "med3",
    "frexp.mant": "frexp_mant",
    "div.fixup": "div_fixup",
    "div.fmas": "div_fmas",
    "trig.preop": "trig_preop",
    "class": "cmp_class",
    "fmul.legacy": "mul_legacy",
    "fma.legacy": "fma_legacy",
    "rcp.legacy": "rcp_legacy",
    "rsq.legacy": "rsq_legacy",
    "fmad.ftz": "mad",
    "cubeid": "cubeid",
    "cubema": "cubema",
    "cubesc": "cubesc",
    "cubetc": "cubetc",
}
# By the name with its types, or without. Any other intrinsic that is one instruction has that instruction's name.
_INSTRUCTIONS: Final = {
    "perm": "v_perm_b32",
    "alignbyte": "v_alignbyte_b32",
    "lerp": "v_lerp_u8",
    "sffbh": "v_ffbh_i32",
    "ubfe": "v_bfe_u32",
    "sbfe": "v_bfe_i32",
    "mulhi.u24": "v_mul_hi_u32_u24",
    "mulhi.i24": "v_mul_hi_i32_i24",
    "cvt.pkrtz": "v_cvt_pkrtz_f16_f32",
    "cvt.pk.i16": "v_cvt_pk_i16_i32",
    "cvt.pk.u16": "v_cvt_pk_u16_u32",
    "cvt.pknorm.i16": "v_cvt_pknorm_i16_f32",
    "cvt.pknorm.u16": "v_cvt_pknorm_u16_f32",
}
# Instructions with one immediate or none, by intrinsic.
_EFFECTS: Final = frozenset(
    "s.sleep s.setprio s.nop s.sethalt s.incperflevel s.decperflevel s.waitcnt s.dcache.inv s.dcache.wb "
    "s.dcache.inv.vol s.dcache.wb.vol s.icache.inv s.memtime s.memrealtime s.getreg buffer.wbinvl1 "
    "buffer.wbinvl1.vol s.wait.loadcnt s.wait.storecnt s.wait.dscnt s.wait.kmcnt s.wait.expcnt".split()
)
_HINTS: Final = ("sched.group.barrier", "iglp.opt", "unreachable")


def amdgcn_intrinsic(g: Lowering, call: Instruction, callee: Function) -> list[Node]:
    name = callee.intrinsic[7:]
    if name.startswith("workitem.id."):
        return [inputs.workitem_id(g, "xyz".index(name[12]))]
    if name.startswith("workgroup.id."):
        return [inputs.workgroup_id(g, "xyz".index(name[13]))]
    if name in _POINTERS:
        return inputs.pointer(g, _POINTERS[name])
    if name in lanes.NAMES:
        return lanes.lane_intrinsic(g, call, name)
    if name.startswith(("raw.", "struct.", "make.buffer.", "s.buffer.")):
        return buffers.buffer_intrinsic(g, call, name)
    if name in _FLOAT_STEMS:
        return _float_instruction(g, call, _FLOAT_STEMS[name])
    if _effect(g, call, name):
        return NO_NODES
    if name in _EFFECTS:
        number = immediate(call.operands[0]) & 0xFFFF if len(call.operands) > 1 else 0
        return g.instruction(name.replace(".", "_") + ("_b32" if name == "s.getreg" else ""), [], number).words()
    words = _query(g, call, name) or _computation(g, call, name)
    if words:
        return words
    full_name = callee.name[12:]
    if matrices.is_matrix_intrinsic(full_name):
        return matrices.matrix_intrinsic(g, call, full_name)
    return _one_instruction(g, call, name, full_name)


def is_newer_intrinsic(call: Instruction, name: str) -> bool:
    """Whether this is a well-formed call of one that LLVM 22, and so the verifier, does not know."""
    signature = call.source_type
    if name == "amdgcn.asyncmark" or name == "amdgcn.wait.asyncmark":
        return len(signature.fields) == int(".wait." in name)
    known = find_intrinsic("llvm." + name.replace(".async", ""))
    return ".async." in name and known is not None and known.overloads(signature) is not None


def _scalar_format(type: Type) -> Format:
    if type.kind != types.FLOAT:
        raise SourceError("this intrinsic takes scalars only")
    return floats.format_of(type)


def _float_instruction(g: Lowering, call: Instruction, stem: str) -> list[Node]:
    f = _scalar_format(call.operands[0].type)
    args = [word for operand in call.operands[:-1] for word in g.get(operand)]
    if stem == "cmp_class":
        return [floats.is_class(g, f, args[:-1], args[-1])]
    if stem == "med3" and f is floats.F16 and not g.isa.has("v_med3_f16"):
        median = g.native("v_med3_f32", [conversions.to_single(g, f, arg) for arg in args])
        return [conversions.from_single(g, f, median)]
    return floats.apply(g, f, stem, args)


def _effect(g: Lowering, call: Instruction, name: str) -> bool:
    """Lower an intrinsic with no result that is not simply its instruction."""
    if name == "s.barrier":
        if g.context.workgroup_size <= g.target.wave:
            g.effect(n.EFFECT, NO_NODES).opcode = m.WAVE_BARRIER
        elif g.isa.has("s_barrier_signal"):
            g.instruction("s_barrier_signal", [g.ones])
            g.instruction("s_barrier_wait", [], 0xFFFF)
        else:
            g.instruction("s_barrier", [])
    elif name == "s.barrier.signal":
        g.instruction("s_barrier_signal", [g.const(immediate(call.operands[0]))])
    elif name == "s.barrier.wait":
        g.instruction("s_barrier_wait", [], immediate(call.operands[0]) & 0xFFFF)
    elif name == "wave.barrier":
        g.effect(n.EFFECT, NO_NODES).opcode = m.WAVE_BARRIER
    elif name == "sched.barrier":
        g.effect(n.EFFECT, NO_NODES).opcode = m.SCHEDULING_BARRIER
    elif name == "s.setreg":
        g.instruction("s_setreg_b32", g.get(call.operands[1]), immediate(call.operands[0]) & 0xFFFF)
    elif name == "s.sendmsg" or name == "s.sendmsghalt":
        g.instruction(
            name.replace(".", "_"), [g.uniform(g.word(call.operands[1]))], immediate(call.operands[0]) & 0xFFFF
        )
    elif name == "s.sleep.var":
        g.instruction("s_sleep_var", [g.uniform(g.word(call.operands[0]))])
    elif name == "endpgm":
        g.instruction("s_endpgm", [])
    elif name == "asyncmark":
        g.effect(n.EFFECT, NO_NODES).opcode = m.ASYNC_MARK
    elif name == "wait.asyncmark":
        g.effect(n.EFFECT, NO_NODES, immediate(call.operands[0])).opcode = m.ASYNC_WAIT
    elif name.replace(".async", "") in ("global.load.lds", "load.to.lds"):
        buffers.global_load_to_lds(g, call)
    else:
        return name in _HINTS
    return True


def _query(g: Lowering, call: Instruction, name: str) -> list[Node]:
    if name == "kernarg.segment.ptr":
        return inputs.kernarg_pointer(g)
    if name == "groupstaticsize":
        return [g.const(g.context.lds_size)]
    if name == "wave.id" and g.target.has("architected-sgprs"):
        return [g.mask(g.lshr_by(g.leaf(n.SPECIAL, TTMP0 + 8), 25), 31)]
    if name == "s.sendmsg.rtn" and (call.type is types.I32 or call.type is types.I64):
        return g.instruction(f"s_sendmsg_rtn_b{call.type.bits}", [], immediate(call.operands[0]) & 0xFF).words()
    if (name == "ds.append" or name == "ds.consume") and call.operands[0].type.addrspace == types.LDS_SPACE:
        old = g.instruction(name.replace(".", "_"), [g.uniform(g.word(call.operands[0]))])
        old.vector = True
        return [old]
    if name == "s.getpc":
        address = g.instruction("s_getpc_b64", []).words()
        return [address[0], g.sign_extend(address[1], 16)] if g.target.generation >= 12 else address
    if name == "is.shared" or name == "is.private":
        space = types.LDS_SPACE if name == "is.shared" else types.PRIVATE_SPACE
        return [g.icmp(ops.EQ, g.get(call.operands[0])[1], inputs.aperture(g, space))]
    if name == "addrspacecast.nonnull":
        return inputs.cast_address(g, call.operands[0], g.get(call.operands[0]), call.type.addrspace, True)
    if name.startswith("dead"):
        return [g.undef] * layout.word_count(call.type)
    return NO_NODES


def _computation(g: Lowering, call: Instruction, name: str) -> list[Node]:
    if name == "frexp.exp":
        f = _scalar_format(call.operands[0].type)
        if f is floats.F16:
            return _resized(g, call, floats.split_exponent(g, f, g.get(call.operands[0]))[1:], True)
        return _resized(g, call, floats.apply(g, f, "frexp_exp_i32", g.get(call.operands[0])), True)
    if name.startswith("mul.") or name == "mul":
        is_signed = name != "mul.u24"
        kind = "i32_i24" if is_signed else "u32_u24"
        factors = [g.word(call.operands[0]), g.word(call.operands[1])]
        return _resized(g, call, [g.native("v_mul_" + kind, factors), g.native("v_mul_hi_" + kind, factors)], is_signed)
    if name == "s.bitreplicate":
        return g.native("s_bitreplicate_b64_b32", [g.uniform(g.word(call.operands[0]))]).words()
    if name in ("s.quadmask", "s.wqm") and call.type.kind == types.INTEGER and call.type is call.operands[0].type:
        words = [g.uniform(word) for word in g.get(call.operands[0])]
        return g.native(f"s_{name[2:]}_b{call.type.bits}", words).words()
    if name == "div.scale":
        a, b = g.get(call.operands[0]), g.get(call.operands[1])
        f = _scalar_format(call.operands[0].type)
        return floats.apply(g, f, "div_scale", (a if immediate(call.operands[2]) else b) + b + a)
    if name == "bitop3" and (call.type is types.I32 or call.type is types.I16):
        args = [g.word(operand) for operand in call.operands[:3]]
        return [g.native("v_bitop3_b32", args, n.AS_GIVEN, immediate(call.operands[3]) & 255)]
    if name == "fdiv.fast":
        return elementary.divide(g, floats.F32, g.get(call.operands[0]), g.get(call.operands[1]), 0, 2.5)
    if name == "rsq.clamp":
        f = _scalar_format(call.type)
        largest = g.const_words(f.infinity - 1, f.count)
        below = floats.apply(g, f, "min", floats.apply(g, f, "rsq", g.get(call.operands[0])) + largest)
        return floats.apply(g, f, "max", below + floats.negate(g, f, largest))
    return NO_NODES


def _resized(g: Lowering, call: Instruction, words: list[Node], is_signed: bool) -> list[Node]:
    if call.type.kind != types.INTEGER or call.type is types.I1:
        raise SourceError("this intrinsic gives one integer")
    return integers.resize(g, words, 32 * len(words), call.type.bits, is_signed)


def _one_instruction(g: Lowering, call: Instruction, name: str, full_name: str) -> list[Node]:
    known = _INSTRUCTIONS.get(name) or _INSTRUCTIONS.get(".".join(full_name.split(".")[:2]))
    opcode = g.isa.find(known or _INSTRUCTIONS.get(full_name) or "v_" + full_name.replace(".", "_"))
    if opcode is not None and call.type.kind <= types.VECTOR and opcode.dst_size == (call.type.bits + 31) >> 5:
        args: list[Node] = []
        for operand in call.operands[:-1]:
            args.extend(layout.pack(g, operand.type, g.get(operand)))
        if len(args) == sum(opcode.src_sizes) and not opcode.flags & READS_DST and "lane" not in name:
            return layout.unpack(g, call.type, g.native(opcode.name, args).words())
    raise SourceError(f"the intrinsic llvm.amdgcn.{full_name} is not supported on {g.target.name}")
