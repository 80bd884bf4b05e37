import re

import pytest
from ir_support import BREADTH, body_lines, debug_location, function, load, reprint

from wavec.errors import SourceError
from wavec.ir import limits
from wavec.ir.metadata import module_flag
from wavec.ir.reader import read_module


def test_everything_survives_reading_and_printing():
    assert reprint(BREADTH) == BREADTH


def test_the_sample_is_what_llvm_prints(llvm):
    assert llvm("opt", "-S", stdin=BREADTH).decode().partition("\n")[2] == BREADTH


@pytest.mark.parametrize(
    "saved",
    [
        BREADTH.replace("\n", "\r\n"),
        BREADTH.replace("\n", "\r"),
        "\ufeff" + BREADTH,
        BREADTH.replace("  ", "\t"),
        BREADTH.replace("\n", " ; größer\n").rstrip(),
        BREADTH.replace(" = ", " /* a */ /* b */ = "),
        BREADTH.replace("\\C3\\AF", "ï"),
    ],
    ids=["crlf", "cr", "bom", "tabs", "comments", "block comments", "utf-8 name"],
)
def test_a_file_as_users_save_it_reads_the_same(saved):
    assert reprint(saved) == BREADTH


def test_functions_come_back_numbered_with_positions():
    kernel = read_module(BREADTH.encode()).functions[0]
    instructions = [each for block in kernel.blocks for each in block.instructions]
    assert [value.id for value in kernel.arguments + instructions] == list(range(4 + len(instructions)))
    assert [block.index for block in kernel.blocks] == [0, 1, 2]
    assert all(each.block is block for block in kernel.blocks for each in block.instructions)
    assert BREADTH[instructions[1].position :].startswith("%many = alloca")
    assert BREADTH[kernel.position :].startswith("define protected")


def test_debug_locations_and_module_flags():
    module = load(BREADTH)
    first = module.functions[0].blocks[0].instructions
    assert [debug_location(each) for each in first[1:3]] == [None, ("src/k.c", 11, 5)]
    assert module_flag(module, "Debug Info Version") == 3
    assert module_flag(module, "amdhsa_code_object_version") is None


def test_a_struct_is_laid_out_even_if_its_members_are_defined_later():
    module = load("@g = external global [3 x %a]\n%a = type { i8, %b, %a* }\n%b = type { i16, double }")
    array = module.variables[0].value_type
    assert (array.size, array.element.offsets) == (96, [0, 8, 24])


def test_numbers_may_have_gaps():
    source = function("%5 = add i32 %n, 1\nbr label %9\n9:\nadd i32 %5, 2\n%4000000000 = add i32 %10, 3")
    assert body_lines(source)[:4] == ["%1 = add i32 %n, 1", "br label %2", "%3 = add i32 %1, 2", "%4 = add i32 %3, 3"]


def test_groups_and_inline_attributes_merge_and_undefined_groups_are_empty():
    module = load('declare void @f() #7 cold #1 "a"="b"\ndeclare void @g() #1\nattributes #1 = { nounwind }')
    merged, plain = (each.attributes for each in module.functions)
    assert (merged.keywords, merged.strings) == ({"cold": "", "nounwind": ""}, {"a": "b"})
    assert (plain.keywords, plain.strings) == ({"nounwind": ""}, {})


def test_an_error_shows_its_place():
    with pytest.raises(SourceError) as caught:
        read_module(function("  %a = add i32 %n, %x").encode(), "k.ll")
    assert str(caught.value).splitlines() == [
        "k.ll:2:20: error: %x has type float, but is used as i32",
        "  %a = add i32 %n, %x",
        "                   ^",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (function("%a = add i32 %missing, 1"), "%missing is used but never defined"),
        (function("br label %nowhere\nnext:"), "%nowhere is used but never defined"),
        (function("call void @g()"), "@g is used but never defined"),
        (function("fence acquire, !dbg !3"), "!3 is used but never defined"),
        ("!0 = !DILocation(scope: !4)", "!4 is used but never defined"),
        (function("%n = add i32 1, 1"), "%n is defined twice"),
        (function("br label %a\na:\nbr label %a\na:"), "%a is defined twice"),
        (function("%a = add i32 %b, 1\n%b = add i64 1, 1"), "%b has type i64, but is used as i32"),
        (function("%3 = add i32 1, 1\n%2 = add i32 1, 1"), "numbers must rise"),
        (function("%a = store i32 1, ptr %p"), "cannot have a name"),
        (function("%a = add i32 1, 1\nnext:"), "end of the block"),
        (function("%a = frobnicate i32 1"), "expected an instruction, found 'frobnicate'"),
        (function("%a = add i32 1.5, 1"), "expected a value of type i32"),
        (function("%a = fadd float 0xH3C00, %x"), "expected a value of type float"),
        (function("%a = load i32, ptr %p, align 3"), "power of two"),
        (function("%a = extractvalue { i32 } poison, 1"), "no member"),
        (function("%größe = add i32 1, 1"), "double quotes"),
        ("@g = global [2 x i8] [i8 1]", "2 elements"),
        ('@g = global [2 x i8] c"abc"', "has type [3 x i8], not [2 x i8]"),
        ("@g = global i32 bitcast (i64 1 to i32)", "cannot convert"),
        ("%a = type { i8, [1 x %a] }", "cannot hold itself"),
        ("@g = external global %a", "type %a is not defined"),
        ("@g = external global <vscale x 2 x i8>", "no scalable vectors"),
        ('@"\\FF" = global i8 0', "valid UTF-8"),
        ('source_filename = "open', "never closed"),
        ('!0 = !DIFile(filename: "a"', "never closed"),
        ("define void @f() {", "found the end of the file"),
        (b"\x7fELF", "must be LLVM IR"),
        ("ret".encode("utf-16"), "as UTF-8 text"),
    ],
)
def test_malformed_text_is_refused(source, message):
    with pytest.raises(SourceError, match=re.escape(message)):
        load(source)


def nested_array(depth):
    return "[1 x " * depth + "i8" + "]" * depth


OVER_A_LIMIT = {
    "integer": "@g = global i8193 0",
    "digits": "@g = global i8 " + "9" * 5000,
    "vector": "@g = external global <16385 x i8>",
    "type size": "@g = external global [1000000000 x [1000000000 x i8]]",
    "type depth": "@g = external global " + nested_array(100_000),
    "struct chain": "%t0 = type {}\n" + "".join(f"%t{i + 1} = type {{ %t{i} }}\n" for i in range(1000)),
    "backward chain": "".join(f"%t{i} = type {{ %t{i + 1} }}\n" for i in range(1000)) + "%t1000 = type {}",
    "expression depth": "@g = global i8 " + "add (i8 " * 100_000,
    "metadata depth": "!0 = " + "!{" * 100_000,
    "array constant": "@g = global [5000000 x i8] [i8 1",
    "splats": "".join(f"@g{i} = global <16384 x i8> splat (i8 1)\n" for i in range(300)),
    "masks": function("shufflevector <1 x i8> undef, <1 x i8> undef, <16384 x i32> undef\n" * 300),
    "loaded value": function("load [100000000 x i32], ptr %p"),
    "stored constant": function("store [100000000 x {}] undef, ptr %p"),
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_input_past_a_limit_is_refused(name):
    with pytest.raises(SourceError, match="over wavec's limit"):
        load(OVER_A_LIMIT[name])


def test_a_file_past_the_size_limit_is_refused():
    with pytest.raises(SourceError, match="file's size"):
        load(bytes(limits.MAX_FILE_BYTES + 1))


def test_the_deepest_input_within_the_limits_reads_and_prints():
    depth = limits.MAX_NESTING // 2
    value = "i8 1"
    for level in range(2, depth + 1):
        value = f"{nested_array(level)} [{value}]" if level > 2 else f'{nested_array(2)} [[1 x i8] c"a"]'
    expression = "add (i8 " * limits.MAX_NESTING + "1" + ", i8 1)" * limits.MAX_NESTING
    chain = "".join(f"!{i} = !{{!{i + 1}}}\n" for i in range(5000)) + "!5000 = !{}\n"
    source = f"@g = global {value}\n@h = global i8 {expression}\n\n!all = !{{!0}}\n\n{chain}"
    assert reprint(source) == source


def test_metadata_names_keep_their_escapes():
    printed = reprint("!\\31st\\20\\C3\\A9 = !{!0}\n@g = global i8 0, !it\\27s !0\n!0 = !{}")
    assert "!\\31st\\20\\C3\\A9 = !{!0}" in printed and "!it\\27s !0" in printed
    assert list(load(printed).named_metadata) == ["1st é"]
