import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wavec
from wavec.objfile.loader import load_code_object
from wavec.objfile.metadata import metadata_note

IR = """
@pointer = addrspace(1) global ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @number, i64 2)
@number = addrspace(1) global i32 7
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
"""
LEAVES = st.booleans() | st.integers(0, 2**32 - 1) | st.text(max_size=40) | st.just("x" * 70000)
TREES = st.recursive(LEAVES, lambda t: st.lists(t, max_size=20) | st.dictionaries(st.text(max_size=4), t, max_size=20))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(TREES)
def test_notes_are_message_pack(tree):
    note = metadata_note({"key": tree})
    assert len(note) % 4 == 0
    assert msgpack.unpackb(note[20 : 20 + int.from_bytes(note[4:8], "little")]) == {"key": tree}


def check_loaded(code):
    image = code.relocated(1 << 40)
    pointer, number = code.symbols["pointer"].address, code.symbols["number"].address
    assert int.from_bytes(image[pointer : pointer + 8], "little") == (1 << 40) + number + 2
    assert image[number] == 7
    kernel = code.kernel("k")
    assert kernel.entry == code.symbols["k"].address
    assert kernel.entry % 256 == 0
    assert (kernel.target.name, kernel.target.wave, kernel.target.has("cumode")) == ("gfx1100", 64, True)


def test_loads_our_code_object():
    check_loaded(load_code_object(wavec.compile(IR, "gfx1100", wave=64, features="+cumode").hsaco))


def test_loads_llvm_code_object(llvm, tmp_path):
    flags = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-mattr=+wavefrontsize64,+cumode", "-filetype=obj")
    (tmp_path / "k.o").write_bytes(llvm("llc", *flags, stdin=IR))
    with pytest.raises(wavec.Error, match="not linked"):
        load_code_object((tmp_path / "k.o").read_bytes())
    check_loaded(load_code_object(llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", "-")))


def test_both_hash_tables_find_every_exported_symbol(llvm):
    names = [f"variable_{number}" for number in range(40)]
    hsaco = wavec.compile("".join(f"@{name} = addrspace(1) global i8 1\n" for name in names), "gfx942").hsaco
    tables = llvm("llvm-readelf", "--hash-symbols", "-", stdin=hsaco).decode().split("Symbol table of")[1:]
    hashes = {".hash": elf_hash, ".gnu.hash": gnu_hash}
    for table, count in zip(tables, (41, 11), strict=True):
        rows = [line.split() for line in table.splitlines() if "variable_" in line]
        assert {row[-1]: int(row[1][:-1]) for row in rows} == {n: hashes[table.split()[0]](n) % count for n in names}


def elf_hash(name):
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        high = value & 0xF0000000
        value = (value ^ high >> 24) & ~high & 0xFFFFFFFF
    return value


def gnu_hash(name):
    return (5381 * 33 ** len(name) + sum(byte * 33**i for i, byte in enumerate(reversed(name.encode())))) % 2**32


def test_truncated_code_objects_give_errors():
    hsaco = wavec.compile(IR, "gfx942").hsaco
    for cut in range(0, len(hsaco) - 64, 97):
        with pytest.raises(wavec.Error):
            load_code_object(hsaco[:cut])
