import struct

import pytest
from ir_support import BREADTH, debug_location, load, reprint

from wavec.errors import SourceError


@pytest.fixture(scope="module")
def bitcode(llvm):
    return llvm("llvm-as", stdin=BREADTH)


def without_debug_nodes(text):
    """From bitcode these hold numbers where the text has names such as DW_LANG_C, and the order of types may differ."""
    return sorted(line for line in text.splitlines() if "!DI" not in line)


def test_bitcode_gives_the_module_of_its_text(bitcode, llvm):
    text = reprint(bitcode)
    assert without_debug_nodes(text) == without_debug_nodes(BREADTH)
    assert llvm("opt", "-S", stdin=text) == llvm("opt", "-S", stdin=BREADTH)


def test_source_locations(bitcode):
    assert debug_location(load(bitcode).functions[0].blocks[0].instructions[2]) == ("src/k.c", 11, 5)


def test_a_wrapper_is_looked_through(bitcode):
    wrapped = struct.pack("<5I", 0x0B17C0DE, 0, 20, len(bitcode), 0) + bitcode + bytes(12)
    assert reprint(wrapped) == reprint(bitcode)


@pytest.mark.parametrize("source", [b"BC\xc0\xde", b"BC\xc0\xde" + b"\x21\x0c" * 50, b"\xde\xc0\x17\x0b"])
def test_a_bare_magic_number_is_refused(source):
    with pytest.raises(SourceError, match=r"k\.ll: error: this bitcode is damaged"):
        load(source)


def test_a_cut_file_is_refused(bitcode):
    for length in range(8, len(bitcode) - 8, 331):
        with pytest.raises(SourceError, match="damaged"):
            load(bitcode[:length])


@pytest.mark.parametrize("text", ["define void @f(i8 %NAME) { ret void }", "define void @f() { NAME: ret void }"])
def test_a_name_with_a_zero_byte_is_refused(llvm, text):
    bitcode = llvm("llvm-as", stdin=text.replace("NAME", '"é\\01é"'))
    bits, name = int.from_bytes(bitcode, "little"), int.from_bytes("é\1é".encode(), "little")
    place = next(at for at in range(8 * len(bitcode)) if bits >> at & (1 << 40) - 1 == name)
    with pytest.raises(SourceError, match="a name holds a zero byte"):
        load((bits ^ 1 << place + 16).to_bytes(len(bitcode), "little"))
