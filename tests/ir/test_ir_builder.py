from ir_support import function, load, reprint

from wavec.ir import builder, ops
from wavec.ir.metadata import integer_node
from wavec.ir.printer import print_module
from wavec.ir.types import F32, I32, I64, vector_type
from wavec.ir.verifier import verify_module


def test_built_instructions_verify_and_print():
    module = load(function(""))
    target = module.functions[0]
    n, p, x = target.arguments
    build = builder.Builder([], position=7)
    wide = build.cast(ops.SEXT, build.binary(ops.ADD, n, builder.int_constant(I32, -1), ops.NSW), I64)
    address = build.byte_offset(p, wide, ops.INBOUNDS)
    pair = build.insert_element(builder.zero(vector_type(F32, 2)), x, 1)
    name = builder.intrinsic_symbol("fabs", [pair.type])
    build.store(build.call(builder.declare_intrinsic(module, name, pair.type, [pair.type]), [pair]), address)
    build.extract_value(build.cmpxchg(p, n, n, ops.ACQUIRE, ops.MONOTONIC, "agent"), [1])
    build.ret()
    target.blocks[0].instructions = build.instructions
    verify_module(module)
    assert [line for line in print_module(module).splitlines() if line.startswith("  ")] == [
        "  %1 = add nsw i32 %n, -1",
        "  %2 = sext i32 %1 to i64",
        "  %3 = getelementptr inbounds i8, ptr %p, i64 %2",
        "  %4 = insertelement <2 x float> zeroinitializer, float %x, i32 1",
        "  %5 = call <2 x float> @llvm.fabs.v2f32(<2 x float> %4)",
        "  store <2 x float> %5, ptr %3, align 8",
        '  %6 = cmpxchg ptr %p, i32 %n, i32 %n syncscope("agent") acquire monotonic, align 4',
        "  %7 = extractvalue { i32, i1 } %6, 1",
        "  ret void",
    ]
    assert {each.position for each in build.instructions} == {7}
    assert builder.declare_intrinsic(module, name, pair.type, [pair.type]) is module.functions[1]
    assert module.functions[1].attributes.keywords["memory"] == "none"


def test_clones_get_names_of_their_own_and_equal_metadata_is_printed_once():
    module = load(function("%a = load i32, ptr %p\n%a1 = add i32 %a, 1"))
    instructions = module.functions[0].blocks[0].instructions
    instructions.insert(1, builder.clone_instruction(instructions[0]))
    for each in instructions[:2]:
        each.metadata = [("range", integer_node([0, 5]))]
    text = print_module(module)
    assert text.splitlines()[1:4] == [
        "  %a = load i32, ptr %p, align 4, !range !0",
        "  %a2 = load i32, ptr %p, align 4, !range !0",
        "  %a1 = add i32 %a, 1",
    ]
    assert reprint(text) == text


def test_a_debug_record_of_a_deleted_value_prints_poison():
    module = load(function("%a = add i32 %n, 1\n#dbg_value(i32 %a, !{}, !DIExpression(), !{})"))
    del module.functions[0].blocks[0].instructions[0]
    assert "#dbg_value(i32 poison, " in print_module(module)
