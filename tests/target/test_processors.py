import re
import shutil
import subprocess

import pytest

from wavec import Error
from wavec.target.processors import ALIASES, PROCESSORS, find_target, target_for_elf_flags

HSA = "-triple=amdgcn-amd-amdhsa"


def elf_flags(data):
    return int.from_bytes(data[48:52], "little")


def test_names_are_those_of_llc(llvm):
    listing = subprocess.run([shutil.which("llc-22"), "-mtriple=amdgcn", "-mcpu=help"], input=b"", capture_output=True)
    processors, features = listing.stderr.decode().split("Available features")[:2]
    names = {name for name in re.findall(r"(?m)^  (\S+)", processors) if not name.startswith("gfx125")}
    assert names == {*PROCESSORS, *ALIASES}
    ours = set().union(*(find_target(name).features for name in PROCESSORS))
    assert ours <= set(re.findall(r"(?m)^  (\S+)", features))


@pytest.mark.parametrize("name", [*PROCESSORS, *(alias for alias in ALIASES if "generic" not in alias)])
def test_elf_flags_equal_those_of_llvm(llvm, name):
    flags = elf_flags(llvm("llvm-mc", HSA, f"-mcpu={name}", "-filetype=obj"))
    assert find_target(name).elf_flags == flags
    assert target_for_elf_flags(flags).id == find_target(name).id


def test_target_id(llvm):
    target = find_target("gfx90a:xnack-:sramecc+")
    assert (target.id, target.has("xnack"), target.has("sramecc")) == ("gfx90a:sramecc+:xnack-", False, True)
    assert target.elf_flags == elf_flags(
        llvm("llvm-mc", HSA, "-mcpu=gfx90a", "-mattr=-xnack,+sramecc", "-filetype=obj")
    )
    assert target_for_elf_flags(target.elf_flags).id == find_target("gfx90a", None, "-xnack,+sramecc").id == target.id


@pytest.mark.parametrize(
    ("name", "wave", "features", "expected"),
    [
        ("gfx942", None, "", 64),
        ("gfx1100", None, "", 32),
        ("gfx1100", 64, "", 64),
        ("gfx1100", None, "-wavefrontsize32", 64),
        ("gfx1100", None, "+wavefrontsize32, +wavefrontsize64", 64),
    ],
)
def test_wave_size(name, wave, features, expected):
    assert find_target(name, wave, features).wave == expected


@pytest.mark.parametrize(
    ("name", "wave", "features", "message"),
    [
        ("gfx943", None, "", "nearest known are .*gfx942"),
        ("gfx1250", None, "", "gfx1250 is not supported"),
        ("gfx942", 32, "", "no wave32"),
        ("gfx1100", 32, "+wavefrontsize64", "contradicts"),
        ("gfx1100", None, "+cumod", "nearest known are cumode"),
        ("gfx1100", None, "+mai-insts", "does not have the feature 'mai-insts'"),
        ("gfx1100:xnack+", None, "", "does not have the feature 'xnack'"),
        ("gfx90a:xnack", None, "", "bad setting"),
    ],
)
def test_refusals(name, wave, features, message):
    with pytest.raises(Error, match=message):
        find_target(name, wave, features)
