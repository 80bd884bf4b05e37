"""The rules against the instruction tables."""

import contextlib
import random
import re

import numpy as np
import pytest
from emu_kernels import code_object

import wavec
from wavec.emu.alu import KINDS, Rule
from wavec.emu.indexing import relative_form
from wavec.emu.rules import find_rule
from wavec.isa.instruction import Instruction
from wavec.isa.table import instruction_set
from wavec.target.processors import find_target

TARGETS = ["gfx600", "gfx700", "gfx803", "gfx906", "gfx90a", "gfx950", "gfx1012", "gfx1030", "gfx1151", "gfx1201"]
UNSUPPORTED = re.compile(
    r"ds_gws_|ds_ordered|global_atomic_ordered|global_load_tr|.*_block$|v_swmmac|s_scratch|s_subvector|s_cbranch_join"
    r"|s_alloc_vgpr|s_barrier_(init|join|leave)|s_get_barrier|s_get_waveid|s_endpgm_|s_rfe|s_sendmsghalt|s_sethalt"
    r"|s_setkill|s_setvskip|s_code_end|v_illegal|v_mfma_ld_scale|v_screen_partition"
)


def opcodes(target):
    isa = instruction_set(find_target(target))
    return [isa.get(name) for name in isa.names()]


@pytest.mark.parametrize("target", TARGETS)
def test_every_compute_opcode_has_a_rule(target):
    without = [op for op in opcodes(target) if not find_rule(op.name) and not relative_form(Instruction(op), False)]
    assert [op.name for op in without if not UNSUPPORTED.match(op.name)] == []


def dwords(word, wave):
    return wave // 32 if word == "mask" else int(word[1:]) if word[0] == "x" else -(-KINDS[word].bits // 32)


@pytest.mark.parametrize("target", TARGETS)
def test_rules_take_the_operands_that_the_tables_list(target):
    wave, found, listed = find_target(target).wave, {}, {}
    for op in opcodes(target):
        if isinstance(rule := find_rule(op.name), Rule):
            results, sources = (
                [dwords(word, wave) for word in words if word in KINDS or word in ("mask", "x4")]
                for words in (rule.results, rule.sources)
            )
            found[op.name] = (results if op.dst_size else [], sources)
            listed[op.name] = ([size for size in (op.dst_size, op.dst2_size) if size], op.src_sizes)
    assert found == listed


def sample(word):
    name = word.partition("@")[0]
    others = {"mask": bool, "scc": bool, "imm": np.int32, "lane": np.uint32, "x4": np.uint32}
    if name == "mode":
        return 0
    return np.ones((4, 2, 64) if name == "x4" else (2, 64), others.get(name) or KINDS[name].dtype)


def test_rules_give_the_types_that_they_declare():
    rules = {op.name: find_rule(op.name) for target in TARGETS for op in opcodes(target)}
    for name, rule in rules.items():
        if isinstance(rule, Rule):
            with np.errstate(all="ignore"):
                values = rule.compute(*map(sample, rule.sources))
            values = values if isinstance(values, tuple) else [values]
            assert [value.dtype for value in values] == [sample(word).dtype for word in rule.results], name


@pytest.mark.parametrize("target", ["gfx700", "gfx950", "gfx1100", "gfx1201"])
def test_any_bits_in_an_instruction_run_or_give_an_error(target):
    rng, isa, ran = random.Random(5), instruction_set(find_target(target)), 0
    for op in rng.sample(opcodes(target), 100):
        layout = isa.layouts[op.format]
        number = (1 << layout.width) - 1 << layout.shift
        fields = rng.getrandbits(64) & rng.getrandbits(64) & ~layout.mask & ~number
        code = (fields | layout.prefix | op.number << layout.shift & number).to_bytes(8, "little")
        hsaco = code_object(code, target, vgprs=256, accum_offset=256, sgprs=104)
        with contextlib.suppress(wavec.Error):
            ran += bool(wavec.emulate(hsaco, "k", block=100, max_steps=100).instructions)
    assert ran >= 10
