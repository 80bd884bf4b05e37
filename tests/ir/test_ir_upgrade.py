import pytest
from ir_support import body_lines, function, load, reprint


def test_typed_pointers_read_as_opaque():
    source = "@lds = addrspace(3) global [4 x float] undef\n" + function(
        "%a = getelementptr float, float addrspace(3)* bitcast ([4 x float] addrspace(3)* @lds to float addrspace(3)*),"
        " i32 %n\nstore void (i8*)* null, void (i8*)** %p"
    )
    assert body_lines(source)[:2] == [
        "%a = getelementptr float, ptr addrspace(3) @lds, i32 %n",
        "store ptr null, ptr %p, align 8",
    ]


def test_an_alloca_without_an_address_space_moves_to_the_stack():
    assert body_lines(function("%a = alloca [2 x float]\nstore i32 0, ptr %a"))[:3] == [
        "%a.p = alloca [2 x float], align 4, addrspace(5)",
        "%a = addrspacecast ptr addrspace(5) %a.p to ptr",
        "store i32 0, ptr %a, align 4",
    ]


def test_undeclared_intrinsics_are_declared_for_each_overload():
    module = load(
        function(
            "call i32 @llvm.amdgcn.readfirstlane(i32 %n)\ncall float @llvm.amdgcn.readfirstlane(float %x)\n"
            "call float @llvm.sqrt.float(float %x)"
        )
    )
    callees = [each.callee() for each in module.functions[0].blocks[0].instructions[:3]]
    names = ["llvm.amdgcn.readfirstlane.i32", "llvm.amdgcn.readfirstlane.f32", "llvm.sqrt.f32"]
    assert [callee.name for callee in callees] == names
    assert set(callees) == set(module.functions[1:])
    assert ["convergent" in callee.attributes.keywords for callee in callees] == [True, True, False]


def test_an_intrinsic_of_a_later_release_is_not_taken_for_one_whose_name_it_extends():
    call = "call void @llvm.amdgcn.raw.ptr.buffer.load.async.lds(i32 %n)"
    assert body_lines(function(call))[0] == call


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("call void @llvm.lifetime.start.p0i8(i64 4, i8* %p)", ["call void @llvm.lifetime.start.p0(ptr %p)"]),
        (
            "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p0(ptr %p, i16 0, i32 %n, i32 7)",
            [
                "%1 = zext i32 %n to i64",
                "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p0(ptr %p, i16 0, i64 %1, i32 7)",
            ],
        ),
        (
            "%r = call i32 @llvm.amdgcn.atomic.inc.i32.p3(ptr addrspace(3) null, i32 %n, i32 2, i32 0, i1 true)\n"
            "store i32 %r, ptr %p",
            [
                '%1 = atomicrmw volatile uinc_wrap ptr addrspace(3) null, i32 %n syncscope("agent") monotonic, align 4',
                "store i32 %1, ptr %p, align 4",
            ],
        ),
        (
            "call void @llvm.dbg.value(metadata i32 %n, metadata !{}, metadata !DIExpression()), !dbg !{null}",
            ["#dbg_value(i32 %n, !0, !DIExpression(), !1)"],
        ),
    ],
)
def test_calls_of_older_intrinsics_are_rewritten(old, new):
    assert body_lines(function(old)) == [*new, "ret void"]


@pytest.mark.parametrize(
    ("stated", "current"),
    [
        ("readnone", "memory(none)"),
        ("argmemonly readonly", "memory(argmem: read)"),
        ("inaccessiblemem_or_argmemonly", "memory(argmem: readwrite, inaccessiblemem: readwrite)"),
        ('"uniform-work-group-size"', '"uniform-work-group-size"="true"'),
        (
            "denormal_fpenv(ieee, float: preservesign|dynamic)",
            '"denormal-fp-math"="ieee,ieee" "denormal-fp-math-f32"="preserve-sign,dynamic"',
        ),
    ],
)
def test_attributes_of_other_releases(stated, current):
    text = reprint(f"declare void @f(ptr nocapture) {stated}")
    assert "@f(ptr captures(none)) #0" in text
    assert f"attributes #0 = {{ {current} }}" in text


def test_a_newer_triple_names_the_processor():
    module = load('target triple = "amdgpu9.0a-amd-amdhsa"')
    assert (module.triple, module.processor) == ("amdgcn-amd-amdhsa", "gfx90a")
