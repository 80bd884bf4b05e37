"""Seeded random instructions that the encoder accepts, and what llvm-mc makes of their text."""

import re
import subprocess

from librt.strings import BytesWriter

from wavec.errors import InternalError
from wavec.isa import instruction as I
from wavec.isa.encoder import encode
from wavec.isa.operands import DST, DST2, is_prefetch, set_operand, slot_size
from wavec.isa.symbols import dpp_pattern_text
from wavec.isa.table import instruction_set, offset_field
from wavec.target.processors import find_target

# One of each group of processors that share a table, in both wave sizes.
TARGETS = [
    *((name, 64) for name in ("gfx600", "gfx700", "gfx803", "gfx810", "gfx900", "gfx906", "gfx908", "gfx90a")),
    *((name, 64) for name in ("gfx942", "gfx950", "gfx1010", "gfx1100", "gfx1200")),
    *((name, 32) for name in ("gfx1012", "gfx1030", "gfx1100", "gfx1150", "gfx1201")),
]
LITERALS = [0, 1, 65, 0x3C00, 0x3F80, 0xFFFF, 0x1234, 0x3F800000, 0x3FF00000, 0x12345678, 0xFFFFFFEF, 0xFFFFFFFF]


def isa_of(name, wave=None):
    return instruction_set(find_target(name, wave))


def plain_names(isa):
    """Without the two that llvm-mc takes on gfx12 only if it is told to name register halves."""
    return [name for name in isa.names() if isa.generation != 12 or name not in ("v_mov_b16", "v_swap_b16")]


def encoded(isa, inst):
    out = BytesWriter()
    encode(isa, inst, out)
    return out.getvalue()


def random_operand(rng, kinds, size, operand_type):
    if operand_type == I.LANE_MASK:
        return rng.choice([I.VCC, I.VCC, I.VCC, 6])
    choices = [kind for kind in (1, 1, 1, 1, 2, 4, 4, 8, 16) if kinds & kind]
    kind = rng.choice(choices + [I.TAKES_LITERAL] * bool(kinds & I.TAKES_INLINE))
    if kind == I.TAKES_SGPR:
        named = [I.VCC, I.VCC_HI, I.M0, I.NULL, I.EXEC, I.TTMP0 + 4, I.FLAT_SCRATCH, I.SCC, I.PRIVATE_BASE]
        return rng.choice(named) if rng.random() < 0.25 else rng.randrange(0, 100, min(size, 4) if size != 3 else 4)
    if kind == I.TAKES_INLINE:
        return rng.choice([rng.randint(128, 208), rng.randint(240, 248)])
    if kind == I.TAKES_LITERAL:
        return I.LITERAL
    return (I.VGPR0 if kind == I.TAKES_VGPR else I.AGPR0) + rng.randrange(rng.choice([128, 256]))


def sometimes(rng, bits):
    return rng.getrandbits(32) & bits if rng.random() < 0.3 else 0


def add_memory_fields(rng, isa, inst):
    op = inst.op
    present = sum(1 << bit for bit, position in enumerate(isa.flag_positions[op.format]) if position >= 0)
    inst.cache = sometimes(rng, present & 31)
    if isa.generation == 12 and (inst.cache & 7 > 3 or inst.cache == 27):
        inst.cache = 0  # llvm-mc has no spelling for some of these hints
    inst.addressing = (sometimes(rng, present >> 5) | sometimes(rng, present >> 5 & 3)) & rng.getrandbits(6)
    inst.offset = rng.choice([0, 4, rng.randint(*offset_field(isa, op.format)) & ~3])
    if op.name == "ds_nop":
        inst.offset = inst.addressing = 0
    if op.flags & I.TWO_ADDRESSES:
        inst.offset, inst.offset1 = sometimes(rng, 255), sometimes(rng, 255)
    if op.format == I.MTBUF or is_prefetch(op):
        inst.control = rng.randrange(64)
    if op.format in (I.GLOBAL, I.SCRATCH) and op.src_sizes[2] and rng.random() < 0.5:
        inst.src2 = rng.randrange(0, 100, 2)


def add_vector_fields(rng, isa, inst):
    op = inst.op
    inst.form = rng.choice([0, 0, 0, I.LONG, I.LONG, I.DPP, I.DPP8, I.SDWA, I.LONG | I.DPP, I.LONG | I.DPP8])
    if op.format >= I.VOP3:
        inst.form &= ~I.LONG
    inst.neg, inst.abs = sometimes(rng, op.neg_mask), sometimes(rng, op.neg_mask)
    inst.op_sel, inst.op_sel_hi = sometimes(rng, op.op_sel_mask), rng.randrange(8) if op.format == I.VOP3P else 0
    inst.clamp, inst.omod = rng.random() < 0.15, sometimes(rng, 3) & rng.randrange(4)
    if inst.form & I.DPP:
        pattern = rng.choice([at for at in (rng.randrange(0x100, 0x170), 0x1B) if dpp_pattern_text(isa, at)])
        inst.control = I.dpp_control(pattern, rng.randrange(16), rng.randrange(16), rng.random() < 0.5)
        inst.control |= sometimes(rng, I.DPP_FETCH_INACTIVE)
    elif inst.form & I.DPP8:
        inst.control = rng.getrandbits(25)
    elif inst.form & I.SDWA:
        selectors = [rng.randrange(count) for count in (7, 3, 7, 7)]
        inst.control = I.sdwa_control(*selectors, sometimes(rng, 3))
    elif op.flags & I.MATRIX and isa.generation == 9:
        inst.control = I.matrix_control(sometimes(rng, 3), sometimes(rng, 15), sometimes(rng, 7))
        inst.control &= 127 if "smfmac" in op.name else ~120 if "f8f6f4" in op.name else -1
    elif op.flags & I.MATRIX:
        inst.op_sel &= 5
        inst.abs *= "iu" not in op.name
    elif "bitop3" in op.name:
        inst.control = rng.randrange(256)


def candidate(rng, isa, op):
    inst = I.Instruction(op)
    memory = op.format == I.SMEM or op.format >= I.DS
    if memory:
        add_memory_fields(rng, isa, inst)
    elif op.format > I.SMEM:
        add_vector_fields(rng, isa, inst)
    elif op.immediate:
        inst.offset = rng.getrandbits(4 if op.immediate == "gpr_idx" else rng.choice([4, 8, 11, 15]))
    slots = [
        *zip(range(4), op.src_kinds, op.src_types),
        (DST, op.dst_kinds, op.dst_type),
        (DST2, I.TAKES_SGPR, I.LANE_MASK),
    ]
    for slot, kinds, operand_type in slots:
        size = slot_size(inst, slot)
        chosen = slot == 2 and op.format >= I.GLOBAL
        if size and kinds and not chosen and not (memory and rng.random() < 0.25):
            set_operand(inst, slot, random_operand(rng, kinds, size, operand_type))
    if I.MUBUF <= op.format <= I.MTBUF and inst.dst != I.NONE and inst.src1 != I.NONE:
        inst.dst = inst.src1
    if I.LITERAL in (inst.src0, inst.src1, inst.src2):
        # llvm-mc drops lit() under a modifier.
        inst.literal = 0x1234 if inst.neg | inst.abs else rng.choice(LITERALS)
    return inst


def beyond_llvm_mc(isa, inst):
    """Oddities that have an encoding, but that llvm-mc refuses or changes."""
    op, name = inst.op, inst.op.name
    operands = [inst.dst, inst.src0, inst.src1, inst.src2]
    named = any(I.VCC <= code <= I.EXEC_HI or code in (I.SCC, I.PRIVATE_BASE, I.FLAT_SCRATCH) for code in operands)
    if re.match("s_waitcnt_.*cnt", name):
        return inst.src0 != I.NULL
    if re.search("^s_.*barrier_(sig|init|join|state)", name):
        return inst.src0 not in (I.M0, I.INLINE_ZERO + 1)
    if re.match("s_(movrels|setpc|rfe|cbranch_join|.*load_dwordx3)|v_s_", name):
        return named
    floats = any(I.INLINE_HALF <= code < I.SCC for code in operands)
    if floats and (re.match("v_pk_fmac|v_wmma", name) or (I.B16 in op.src_types and inst.form > I.LONG)):
        return True
    if inst.form & I.SDWA:
        return (inst.omod and op.dst_type < I.F16) or name.endswith("8") or "pk_fmac" in name
    if re.match("v_pk_fmac|v_dot.c", name):
        return inst.literal not in (0x1234, 0x12345678) and inst.src0 == I.LITERAL
    if op.format == I.VOP3P and inst.form:
        return min(operands) < I.VGPR0
    if name in ("buffer_inv", "buffer_wbl2"):
        return inst.cache & I.SLC
    if name == "v_swmmac_i32_16x16x64_iu4":
        return inst.op_sel
    if re.search("_f(16|64)$", name) and op.format >= I.FLAT:
        return inst.src1 >= I.AGPR0
    return re.search("format_(d16|xy)|addtid", name) and inst.addressing & I.TO_LDS


def random_instruction(rng, isa, op):
    """With its bytes."""
    duals = [name for name in ("v_mov_b32", "v_fmac_f32", "v_fmamk_f32", "v_cndmask_b32", "v_add_u32") if isa.has(name)]
    for _ in range(5000):
        inst = candidate(rng, isa, op)
        if op.dual_number >= 0 and rng.random() < 0.9:
            inst.pair = candidate(rng, isa, isa.get(rng.choice(duals)))
        elif op.name.endswith("f8f6f4") and rng.random() < 0.9:
            inst.pair = candidate(rng, isa, isa.get("v_mfma_ld_scale_b32"))
        if beyond_llvm_mc(isa, inst):
            continue
        try:
            return inst, encoded(isa, inst)
        except InternalError:
            continue
    raise AssertionError(f"no {op.name} can be encoded for {isa.target.name}")


def llvm_mc(isa, lines):
    """For each line, the text and bytes that llvm-mc gives; or its error message and None."""
    flags = ["-triple=amdgcn", f"-mcpu={isa.target.name}", f"-mattr=+wavefrontsize{isa.target.wave}", "-show-encoding"]
    done = subprocess.run(["llvm-mc-22", *flags], input="\n".join(lines), capture_output=True, text=True)
    errors = dict(re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", done.stderr, re.MULTILINE))
    printed = iter(re.findall(r"^\t(.*?) *; encoding: \[(.*)\]", done.stdout, re.MULTILINE))
    results = []
    for number in map(str, range(1, len(lines) + 1)):
        text, code = (errors[number], None) if number in errors else next(printed)
        results.append((text, code and bytes.fromhex(re.sub("0x|,", "", code))))
    return results
