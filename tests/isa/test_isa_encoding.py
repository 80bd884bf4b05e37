"""Tables, constants, waits, and what the encoder and decoder refuse."""

import random

import pytest
from random_instructions import encoded, isa_of

from wavec.errors import Error, InternalError
from wavec.isa import instruction as I
from wavec.isa.assembler import parse_instruction
from wavec.isa.constants import inline_bits, inline_code
from wavec.isa.decoder import decode
from wavec.isa.encoder import can_pair, fits_short
from wavec.isa.operands import DST, operand_size
from wavec.isa.table import offset_range
from wavec.isa.text import instruction_text
from wavec.isa.waits import pack_waitcnt, unpack_waitcnt
from wavec.target.processors import PROCESSORS


def changed(isa, line, **fields):
    inst = parse_instruction(isa, line)
    for name, value in fields.items():
        setattr(inst, name, value)
    return inst


@pytest.mark.parametrize("name", PROCESSORS)
def test_every_processor_has_a_table(name):
    isa = isa_of(name)
    assert decode(isa, encoded(isa, I.Instruction(isa.get("s_endpgm"))), 0)[0].op.name == "s_endpgm"


@pytest.mark.parametrize(
    ("target", "name", "mnemonic"),
    [
        ("gfx1100", "global_load_dword", "global_load_b32"),
        ("gfx1100", "ds_read2_b32", "ds_load_2addr_b32"),
        ("gfx1100", "v_addc_co_u32", "v_add_co_ci_u32"),
        ("gfx1100", "global_atomic_smin_x2", "global_atomic_min_i64"),
        ("gfx1201", "v_max_f32", "v_max_num_f32"),
        ("gfx1201", "s_add_i32", "s_add_co_i32"),
        ("gfx803", "v_add_co_u32", "v_add_u32"),
        ("gfx700", "v_add_co_u32", "v_add_i32"),
        ("gfx90a", "v_mfma_f32_32x32x4_2b_bf16", "v_mfma_f32_32x32x4bf16_1k"),
    ],
)
def test_common_names(target, name, mnemonic):
    assert isa_of(target).get(name).mnemonic == mnemonic


@pytest.mark.parametrize(("target", "name"), [("gfx803", "v_add_u32"), ("gfx1100", "ds_cmpst_b32")])
def test_a_missing_opcode_names_the_processor(target, name):
    assert isa_of(target).find(name) is None
    with pytest.raises(Error, match=f"{target} has no {name}"):
        isa_of(target).get(name)


@pytest.mark.parametrize(
    ("bits", "operand_type", "code"),
    [
        (64, I.B32, 192),
        (65, I.B32, -1),
        (-16, I.B32, 208),
        (0xFFFFFFEF, I.B32, -1),
        (0xFFFFFFFF, I.B32, 193),
        (0xFFFFFFFF, I.B64, -1),
        (0xFFFF, I.B16, 193),
        (0xFFFF, I.PACKED_B16, -1),
        (0x3C00, I.B16, -1),
        (0x3C00, I.F16, 242),
        (0x3C003C00, I.PACKED_F16, -1),
        (0x3F80, I.BF16, 242),
        (0xBF800000 - (1 << 32), I.F32, 243),
        (0x3FF << 52, I.F64, 242),
        (0x3F800000, I.F64, -1),
    ],
)
def test_inline_constants(bits, operand_type, code):
    assert inline_code(isa_of("gfx942"), bits, operand_type) == code


def test_inline_bits_is_the_inverse_of_inline_code():
    isa = isa_of("gfx942")
    for operand_type in (I.B32, I.B64, I.F16, I.F64, I.BF16, I.PACKED_F16, I.PACKED_F32):
        for code in [*range(128, 209), *range(240, 249)]:
            assert inline_code(isa, inline_bits(isa, code, operand_type), operand_type) == code
    assert inline_code(isa_of("gfx700"), 0x3E22F983, I.F32) == -1


@pytest.mark.parametrize(
    ("generation", "counts", "immediate"),
    [(8, (15, 7, 0), 0x007F), (9, (63, 7, 0), 0xC07F), (10, (17, 7, 63), 0x7F71), (11, (0, 7, 63), 0x03F7)],
)
def test_wait_counts(generation, counts, immediate):
    assert pack_waitcnt(generation, *counts) == immediate
    assert unpack_waitcnt(generation, immediate) == counts


def test_offset_ranges_avoid_hardware_faults():
    assert offset_range(isa_of("gfx942"), I.GLOBAL) == (-4096, 4095)
    assert offset_range(isa_of("gfx942"), I.SCRATCH) == (0, 4095)
    assert offset_range(isa_of("gfx1010"), I.FLAT) == (0, 0)
    assert offset_range(isa_of("gfx1030"), I.FLAT) == (0, 2047)


@pytest.mark.parametrize(
    ("line", "slot", "size"),
    [
        ("global_load_dwordx3 v[0:2], v[4:5], off", 0, 2),
        ("global_load_dwordx3 v[0:2], v4, s[0:1]", 0, 1),
        ("buffer_load_dword v0, v[2:3], s[0:3], 0 idxen offen", 0, 2),
        ("buffer_load_dword v0, off, s[0:3], 0", 0, 0),
        ("buffer_atomic_cmpswap v[0:1], off, s[0:3], 0 sc0", DST, 1),
        ("global_atomic_add v0, v1, s[0:1]", DST, 0),
        ("v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[8:15], 0 cbsz:4", 0, 4),
    ],
)
def test_operand_sizes(line, slot, size):
    assert operand_size(parse_instruction(isa_of("gfx950"), line), slot) == size


@pytest.mark.parametrize(
    ("target", "line", "fields", "reason"),
    [
        ("gfx942", "v_add_f32 v0, v1, v2", {"src1": 3}, "long form"),
        ("gfx942", "v_add_f32 v0, v1, v2", {"neg": 1}, "long form"),
        ("gfx942", "v_add_f32 v0, v1, v2", {"src1": I.NONE}, "missing"),
        ("gfx942", "v_fma_f32 v0, v1, v2, v3", {"src1": I.LITERAL}, "kind"),
        ("gfx942", "v_fma_f32 v0, s1, v2, v3", {"src1": 2}, "too many scalar"),
        ("gfx1100", "v_lshlrev_b64 v[0:1], s1, v[2:3]", {"src1": 2}, "too many scalar"),
        ("gfx942", "v_add_f64 v[0:1], v[2:3], v[4:5]", {"dst": I.VGPR0 + 1}, "misaligned"),
        ("gfx942", "v_add_f16 v0, 0x1234, v2", {"literal": 0x12345}, "wider"),
        ("gfx942", "s_mov_b32 s0, 0x1234", {"literal": -100}, "unsigned"),
        ("gfx942", "s_mov_b32 s0, s1", {"dst": I.NULL}, "kind"),
        ("gfx942", "s_branch 0", {"offset": 0x8000}, "16 bits"),
        ("gfx942", "s_load_dwordx4 s[0:3], s[0:1], 0", {"dst": 2}, "misaligned"),
        ("gfx942", "global_load_dword v0, v[0:1], off", {"offset": 4096}, "offset"),
        ("gfx942", "global_load_dword v0, v[0:1], off", {"cache": I.DLC}, "cache policy"),
        ("gfx942", "global_atomic_add v0, v[0:1], v2, off sc0", {"cache": 0}, "result"),
        ("gfx942", "ds_read2_b32 v[0:1], v0", {"offset": 256}, "offset"),
        ("gfx1100", "v_add_f16 v0.l, v1.l, v2.l", {"dst": I.VGPR0 + 128}, "long form"),
        ("gfx1100", "v_add_f32 v0, v1, v2 row_shr:1", {"src0": 0}, "must be a VGPR"),
    ],
)
def test_the_encoder_refuses_what_it_cannot_express(target, line, fields, reason):
    isa = isa_of(target)
    with pytest.raises(InternalError, match=reason):
        encoded(isa, changed(isa, line, **fields))


def test_short_forms_and_pairs():
    isa = isa_of("gfx1100")
    add = parse_instruction(isa, "v_add_f32_e64 v0, s0, v1")
    assert fits_short(isa, add)
    assert not fits_short(isa, parse_instruction(isa, "v_cmp_eq_u32 s0, v0, v1"))
    add.form = 0
    assert can_pair(isa, add, parse_instruction(isa, "v_mul_f32 v3, v4, v6"))
    assert not can_pair(isa, add, parse_instruction(isa, "v_mul_f32 v2, v4, v6"))
    assert not can_pair(isa, add, parse_instruction(isa, "v_mul_f32 v3, v4, v5"))


def test_halves_decode_to_whole_registers():
    inst, _ = decode(isa_of("gfx1100"), bytes.fromhex("81050064"), 0)
    assert (inst.op.name, inst.src0, inst.op_sel) == ("v_add_f16", I.VGPR0 + 1, 1)


def test_labels_and_symbols_replace_numbers():
    isa = isa_of("gfx942")
    assert instruction_text(isa, parse_instruction(isa, "s_cbranch_scc1 0"), label=".L1") == "s_cbranch_scc1 .L1"
    add = changed(isa, "s_add_u32 s0, s0, 100", literal=0)
    assert instruction_text(isa, add) == "s_add_u32 s0, s0, lit(0x0)"
    assert instruction_text(isa, add, literal_text="f@rel32@lo+4") == "s_add_u32 s0, s0, f@rel32@lo+4"


@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
def test_random_bytes_decode_and_print_or_give_an_error(target):
    isa, rng = isa_of(target), random.Random(target)
    printed = 0
    for _ in range(5000):
        code = rng.randbytes(rng.choice([3, 4, 16, 16]))
        try:
            inst, size = decode(isa, code, 0)
        except Error:
            continue
        assert size <= len(code)
        printed += inst.op.mnemonic[2:] in instruction_text(isa, inst)
    assert printed > 1000


def test_gfx12_code_from_later_llvm_releases_moves_halves():
    isa = isa_of("gfx1201")
    inst, _ = decode(isa, (0x7E083980).to_bytes(4, "little"), 0)
    assert instruction_text(isa, inst) == "v_mov_b16_e32 v4.l, v0.h"


@pytest.mark.parametrize("destination", [128, 240, 255])
def test_a_constant_is_no_destination(destination):
    compare = bytes([destination, 0, 0x18, 0xD4, 0, 0, 0, 0])  # v_cmp_u_f32_e64, whose field for it has eight bits
    with pytest.raises(Error, match="unknown gfx1201 instruction"):
        decode(isa_of("gfx1201"), compare, 0)
