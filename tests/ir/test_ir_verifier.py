import re

import pytest
from ir_support import function, load

from wavec.errors import SourceError
from wavec.ir.verifier import verify_function

DIAMOND = "entry:\nbr i1 true, label %a, label %b\na:\n%v = add i32 %n, 1\nbr label %b\nb:\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("add float %x, %x", "takes integers"),
        ("fadd i32 %n, %n", "takes floats"),
        ("fadd [2 x float] undef, undef", "takes floats"),
        ("zext i32 %n to i16", "cannot convert"),
        ("bitcast ptr %p to i64", "cannot convert"),
        ("sitofp <2 x i32> undef to float", "cannot convert"),
        ("icmp eq float %x, %x", "compares integers"),
        ("select i32 %n, i32 1, i32 2", "condition of type i1"),
        ("select i1 true, i32 1, i64 2", "two like values"),
        ("extractelement i32 %n, i32 0", "takes a vector"),
        ("insertelement <2 x i32> undef, float %x, i32 0", "element of its vector's type"),
        ("shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>", "past the end"),
        ("insertvalue { i32 } undef, float %x, 0", "no member of this type"),
        ("getelementptr { i32 }, ptr %p, i32 0, i32 %n", "constant index"),
        ("getelementptr i32, ptr %p, i32 0, i32 0", "more indices"),
        ("getelementptr i32, i32 %n, i32 0", "takes a pointer"),
        ("load i32, i32 %n", "takes a pointer"),
        ("load atomic i32, ptr %p release, align 4", "cannot have this ordering"),
        ("atomicrmw fadd ptr %p, i32 1 monotonic", "takes floats"),
        ("atomicrmw add ptr %p, i24 1 monotonic, align 4", "power of two"),
        ("cmpxchg ptr %p, i32 1, i32 2 seq_cst release", "on failure"),
        ("fence monotonic", "must be acquire"),
        ("alloca i32, addrspace(3)", "addrspace(5)"),
        ("call void (i32) %p(float %x)", "argument 1"),
        ("call void (i32) %p()", "passes 0 arguments"),
        ("call i32 @llvm.amdgcn.workitem.id.x(i32 1)", "cannot have"),
        ("call i32 @llvm.fabs.i32(i32 1)", "cannot have"),
        ("call void @llvm.amdgcn.s.sleep(i32 %n)", "must pass a number"),
        ("ret i32 %n", "result type"),
        ("br i32 %n, label %a, label %a\na:", "condition of type i1"),
        ("switch i32 %n, label %a [i32 1, label %a i32 1, label %a]\na:", "case 1 twice"),
        ("entry:\nbr label %entry\na:", "first block"),
        ("%a = add i32 %b, 1\n%b = add i32 %n, 1", "does not dominate"),
        ("%a = add i32 %a, 1", "does not dominate"),
        (DIAMOND + "add i32 %v, 1", "does not dominate"),
        (DIAMOND + "phi i32 [%v, %a], [%v, %entry]", "does not dominate"),
        (DIAMOND + "phi i32 [%v, %a]", "each of the 2 edges"),
        (DIAMOND + "phi i32 [%v, %a], [%v, %a]", "no further edge"),
        (DIAMOND + "fence acquire\nphi i32 [%v, %a], [0, %entry]", "before the other instructions"),
        ("e:\nbr i1 true, label %a, label %a\na:\nphi i32 [1, %e], [2, %e]", "two values"),
    ],
)
def test_a_fault_is_found_at_its_instruction(body, message):
    source = function(body)
    with pytest.raises(SourceError, match=re.escape(message)) as caught:
        load(source)
    assert source.index(body) <= caught.value.position < source.index(body) + len(body)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("define amdgpu_kernel i32 @k() { ret i32 0 }", "must return void"),
        ("define void @llvm.mine() { ret void }", "reserved"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "must stand for the address"),
        ("%t = type opaque\ndefine void @f(%t %v) { ret void }", "size is unknown"),
    ],
)
def test_a_faulty_global_is_refused(source, message):
    with pytest.raises(SourceError, match=message):
        load(source)


def test_unreachable_code_need_not_obey_dominance():
    module = load(function("ret void\ndead:\n%a = add i32 %a, 1"))
    looped = module.functions[0].blocks[1].instructions[0]
    assert looped.operands[0] is looped


def test_what_a_faulty_pass_leaves_is_found():
    source = function(DIAMOND + "phi i32 [%v, %a], [0, %entry]")
    for damage, message in [
        (lambda blocks: blocks[1].instructions.pop(0), "%v, which is not in the function"),
        (lambda blocks: blocks[1].instructions.pop(), "does not end"),
        (lambda blocks: blocks.pop(1), "block that is not in the function"),
    ]:
        damaged = load(source).functions[0]
        damage(damaged.blocks)
        with pytest.raises(SourceError, match=message):
            verify_function(damaged)
