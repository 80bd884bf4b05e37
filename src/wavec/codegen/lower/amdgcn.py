"""The llvm.amdgcn intrinsics: inputs, single instructions and effects. Lanes, buffers and matrices have their own."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs as needs
from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_NODES, Node
from wavec.codegen.lower import buffers, elementary, floats, inputs, lanes, layout, matrices
from wavec.codegen.lower.state import Lowering, immediate
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.values import Function, Instruction
from wavec.isa.instruction import TTMP0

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
    "mul.u24": "v_mul_u32_u24",
    "mul.i24": "v_mul_i32_i24",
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
    if name in lanes.NAMES or name.startswith("wave.reduce."):
        return lanes.lane_intrinsic(g, call, name)
    if name.startswith(("raw.", "struct.", "make.buffer.", "s.buffer.")):
        return buffers.buffer_intrinsic(g, call, name)
    if name in _FLOAT_STEMS:
        args = [word for operand in call.operands[:-1] for word in g.get(operand)]
        return floats.apply(g, floats.format_of(call.operands[0].type), _FLOAT_STEMS[name], args)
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
    if name == "wavefrontsize":
        return [g.const(g.target.wave)]
    if name == "groupstaticsize":
        return [g.const(g.context.lds_size)]
    if name == "wave.id" and g.target.has("architected-sgprs"):
        return [g.mask(g.lshr_by(g.leaf(n.SPECIAL, TTMP0 + 8), 25), 31)]
    if name == "s.getpc":
        return g.instruction("s_getpc_b64", []).words()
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
        f = floats.format_of(call.operands[0].type)
        return floats.apply(g, f, "frexp_exp_i16" if f is floats.F16 else "frexp_exp_i32", g.get(call.operands[0]))
    if name == "div.scale":
        a, b = g.get(call.operands[0]), g.get(call.operands[1])
        f = floats.format_of(call.operands[0].type)
        return floats.apply(g, f, "div_scale", (a if immediate(call.operands[2]) else b) + b + a)
    if name == "fdiv.fast":
        return elementary.divide(g, floats.F32, g.get(call.operands[0]), g.get(call.operands[1]), 0, 2.5)
    if name == "rsq.clamp":
        f = floats.format_of(call.type)
        largest = g.const_words(f.infinity - 1, f.count)
        below = floats.apply(g, f, "min", floats.apply(g, f, "rsq", g.get(call.operands[0])) + largest)
        return floats.apply(g, f, "max", below + floats.negate(g, f, largest))
    return NO_NODES


def _one_instruction(g: Lowering, call: Instruction, name: str, full_name: str) -> list[Node]:
    known = _INSTRUCTIONS.get(name) or _INSTRUCTIONS.get(".".join(full_name.split(".")[:2]))
    opcode = g.isa.find(known or _INSTRUCTIONS.get(full_name) or "v_" + full_name.replace(".", "_"))
    if opcode is not None and call.type.kind <= types.VECTOR and opcode.dst_size == (call.type.bits + 31) >> 5:
        args: list[Node] = []
        for operand in call.operands[:-1]:
            args.extend(layout.pack(g, operand.type, g.get(operand)))
        if len(args) == sum(opcode.src_sizes):
            return layout.unpack(g, call.type, g.native(opcode.name, args).words())
    raise SourceError(f"the intrinsic llvm.amdgcn.{full_name} is not supported on {g.target.name}")
