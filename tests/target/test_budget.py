import random
import re

import pytest

from wavec import Error
from wavec.ir.reader import read_module
from wavec.target import budget
from wavec.target.processors import PROCESSORS, find_target

COMMENTS = ["SGPRBlocks", "VGPRBlocks", "NumSGPRsForWavesPerEU", "NumVGPRsForWavesPerEU", "Occupancy"]
MACHINES = [(name, 64, "") for name in PROCESSORS]
MACHINES += [(name, 32, "") for name, row in PROCESSORS.items() if row[0] >= 10]
MACHINES += [(name, wave, "+cumode") for name in ("gfx1010", "gfx1100", "gfx1201") for wave in (32, 64)]
MACHINES += [("gfx900", 64, "-xnack"), ("gfx803", 64, "-trap-handler")]


def budget_of(target, attributes, lds=0, metadata=""):
    text = f"define amdgpu_kernel void @k() {attributes} {metadata} {{ ret void }}\n!0 = !{{i32 32, i32 16, i32 1}}"
    return budget.Budget(find_target(target), read_module(text.encode()).functions[0], lds)


def random_kernel(rng, target, number):
    """Its text, and its LDS, VGPRs, AGPRs and SGPRs. It states its work-group size, so that llc's rule is ours."""
    sizes = budget.hardware(target)
    most = rng.choice([rng.randint(1, 1024), 64 * rng.randint(1, 16), 1 << rng.randint(5, 10)])
    attributes = f'"amdgpu-flat-work-group-size"="{rng.choice([1, most, rng.randint(1, most)])},{most}"'
    if rng.random() < 0.6:
        waves = sorted(rng.randint(1, sizes.max_waves + 1) for _ in range(rng.randint(1, 2)))
        attributes += f' "amdgpu-waves-per-eu"="{",".join(map(str, waves))}"'
    lds = rng.choice([0, 4 * rng.randint(1, 1024), 4 * rng.randint(1, sizes.lds // 4)])
    vgprs, sgprs = rng.randint(1, rng.choice([24, 64, 256])), rng.randint(20, 88)
    agprs = rng.choice([0, rng.randint(1, 64)]) if target.has("mai-insts") else 0
    clobbers = f"~{{v{vgprs - 1}}},~{{s{sgprs - 1}}}" + (f",~{{a{agprs - 1}}}" if agprs else "")
    operand, constraint = (f"ptr addrspace(3) @lds{number}", "s,") if lds else ("", "")
    text = f"""
        @lds{number} = internal addrspace(3) global [{lds} x i8] poison, align 4
        define amdgpu_kernel void @k{number}() "amdgpu-no-flat-scratch-init" {attributes} {{
          call void asm sideeffect "", "{constraint}{clobbers}"({operand})
          ret void
        }}"""
    return text, lds, vgprs, agprs, sgprs


@pytest.mark.parametrize(("name", "wave", "features"), MACHINES)
def test_blocks_and_occupancy_equal_llc(llvm, name, wave, features, count=12):
    target = find_target(name, wave, features)
    rng = random.Random(f"{name}{wave}{features}")
    kernels = [random_kernel(rng, target, number) for number in range(count)]
    text = "".join(kernel[0] for kernel in kernels)
    flags = ("-mtriple=amdgcn-amd-amdhsa", f"-mcpu={name}", f"-mattr=+wavefrontsize{wave},{features}".rstrip(","))
    blocks = llvm("llc", *flags, stdin=text).decode().split("; Kernel info:")[1:]
    for function, (source, lds, vgprs, agprs, sgprs), block in zip(
        read_module(text.encode()).functions, kernels, blocks, strict=True
    ):
        sgprs += budget.special_sgprs(target, False, False)
        got = budget.Allocation(budget.Budget(target, function, lds), budget.total_vgprs(target, vgprs, agprs), sgprs)
        ours = [budget.sgpr_blocks(target, got.sgprs), budget.vgpr_blocks(target, got.vgprs)]
        theirs = [int(re.search(rf"; {key}: (\d+)", block)[1]) for key in COMMENTS]
        assert [*ours, got.sgprs, got.vgprs, got.occupancy] == theirs, source


@pytest.mark.parametrize(
    ("target", "attributes", "vgprs", "sgprs"),
    [
        ("gfx803", "", 64, 102),
        ("gfx803", '"amdgpu-waves-per-eu"="10"', 24, 58),
        ("gfx803", '"amdgpu-num-vgpr"="20" "amdgpu-num-sgpr"="40"', 20, 34),
        ("gfx802", "", 64, 90),
        ("gfx942", "", 128, 102),
        ("gfx942", '"amdgpu-flat-work-group-size"="1,256"', 512, 102),
        ("gfx942", '"amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="0, 0"', 512, 102),
        ("gfx942", '"amdgpu-num-vgpr"="40"', 80, 102),
        ("gfx1100", "", 192, 106),
        ("gfx1100", '"amdgpu-flat-work-group-size"="1,512" "amdgpu-waves-per-eu"="1"', 256, 106),
    ],
)
def test_limits(target, attributes, vgprs, sgprs):
    found = budget_of(target, attributes)
    assert (found.vector_registers, found.sgprs, found.warnings) == (vgprs, sgprs, [])


def test_upper_bound_holds_without_a_stated_size():
    found = budget_of("gfx803", '"amdgpu-waves-per-eu"="1,5"')
    assert (found.workgroup_size, found.warnings) == (1024, [])
    assert budget.Allocation(found, 1, 1).occupancy == 5


def test_upper_bound_lowers_the_default_size():
    found = budget_of("gfx803", '"amdgpu-waves-per-eu"="1,1"')
    assert (found.workgroup_size, found.vector_registers) == (256, 256)
    assert found.warnings == ['"amdgpu-waves-per-eu"="1,1" lowers the largest work-group from 1024 to 256 work-items']


@pytest.mark.parametrize(
    ("attributes", "metadata", "lds", "words"),
    [
        ('"amdgpu-waves-per-eu"="1,1" "amdgpu-flat-work-group-size"="1,512"', "", 0, "size of 512 needs at least 2"),
        ('"amdgpu-waves-per-eu"="1,1"', "!reqd_work_group_size !0", 0, "is ignored"),
        ('"amdgpu-waves-per-eu"="8"', "", 65536, "65536 bytes of LDS"),
        ('"amdgpu-waves-per-eu"="5,2"', "", 0, "no range within 1 to 10"),
        ('"amdgpu-flat-work-group-size"="1,2048"', "", 0, "no range within 1 to 1024"),
        ('"amdgpu-num-vgpr"="100"', "", 0, "allows 64 registers"),
        ('"amdgpu-num-sgpr"="2"', "", 0, "is ignored"),
    ],
)
def test_no_request_is_dropped_in_silence(attributes, metadata, lds, words):
    (warning,) = budget_of("gfx803", attributes, lds, metadata).warnings
    assert words in warning


@pytest.mark.parametrize("value", ["", "two", "1,2,3", "-1", "1,99999999999"])
def test_malformed_request(value):
    with pytest.raises(Error, match="must be 1 or 2 unsigned numbers"):
        budget_of("gfx803", f'"amdgpu-waves-per-eu"="{value}"')


@pytest.mark.parametrize("name", PROCESSORS)
def test_budgets_allow_their_waves(name):
    target = find_target(name)
    for waves in range(1, budget.hardware(target).max_waves + 1):
        assert budget.waves_for_vgprs(target, budget.vgprs_for_waves(target, waves)) >= waves
        if not target.has("sgpr-init-bug"):
            assert budget.waves_for_sgprs(target, budget.sgprs_for_waves(target, waves)) >= waves
