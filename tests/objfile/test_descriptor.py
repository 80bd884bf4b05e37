import random

import pytest

from wavec.objfile.descriptor import Descriptor, max_prefetch_size
from wavec.target import budget
from wavec.target.processors import find_target


def random_descriptor(rng, target):
    made = Descriptor()
    for name, value in vars_of(made).items():
        if isinstance(value, bool):
            setattr(made, name, rng.random() < 0.5)
        elif "_mode_" in name:
            setattr(made, name, rng.randrange(4))
    architected, sizes = target.has("architected-flat-scratch"), budget.hardware(target)
    made.lds_size, made.scratch_size, made.kernarg_size = (rng.randrange(64, 4096) for _ in range(3))
    made.vgprs = rng.randint(8, sizes.vgprs)
    made.sgprs = 96 if sizes.fixed_sgprs else rng.randint(24, 100)
    made.accum_offset = 4 * rng.randint(1, min(64, made.vgprs // 4))
    made.user_sgprs = 16
    made.preload_length = rng.randrange(2) if target.has("kernarg-preload") else 0
    made.workitem_dimensions = rng.randint(1, 3)
    made.exceptions = rng.randrange(128)
    made.prefetch_size = rng.randint(0, max_prefetch_size(target))
    made.wave32 = target.wave == 32
    made.private_segment_buffer &= not architected
    made.flat_scratch_init &= not architected
    made.reserve_flat_scratch &= target.generation > 6
    made.fp16_overflow &= target.generation >= 9
    return made


def vars_of(descriptor):
    return {name: getattr(descriptor, name) for name in dir(descriptor) if not name.startswith("_")}


@pytest.mark.parametrize(
    "name", ["gfx600", "gfx700", "gfx802", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1100", "gfx1201"]
)
def test_directives_assemble_to_the_packed_bytes(llvm, name):
    target, rng = find_target(name), random.Random(name)
    descriptors = [random_descriptor(rng, target) for _ in range(20)]
    lines = [".rodata"]
    for number, descriptor in enumerate(descriptors):
        lines += [f".amdhsa_kernel k{number}", *descriptor.directives(target, 5), ".end_amdhsa_kernel"]
    flags = ("-triple=amdgcn-amd-amdhsa", f"-mcpu={name}", "-filetype=obj")
    assembled = llvm("llvm-mc", *flags, stdin="\n".join(lines) + "\n")
    assert b"".join(descriptor.pack(target) for descriptor in descriptors) in assembled


@pytest.mark.parametrize("name", ["gfx700", "gfx90a", "gfx1100", "gfx1201"])
def test_unpacking_loses_nothing(name):
    target, rng = find_target(name), random.Random(name)
    for _ in range(50):
        descriptor = random_descriptor(rng, target)
        descriptor.entry_offset = rng.randint(-(1 << 40), 1 << 40)
        packed = descriptor.pack(target)
        assert Descriptor.unpack(packed, target).pack(target) == packed
        assert Descriptor.is_wave32(packed) == (target.wave == 32)
