"""Kernel interfaces, LDS, global data and resource totals."""

import struct

import numpy as np
import pytest

import wavec
from wavec.objfile.loader import load_code_object

HSA = "amdgcn-amd-amdhsa"
ARGUMENTS = r"""
@dynamic = external addrspace(3) global [0 x i32], align 16
define amdgpu_kernel void @"a kernel; \22é\22"(
    i8 %"a: b", <3 x i32> %true, ptr addrspace(4) byref([5 x i8]) align 64 %n, ptr addrspace(3) align 8 %"1e3",
    ptr noalias readonly %"// x", {} %empty, i1 %"'", ptr addrspace(8) %.end_amdgpu_metadata
  ) "amdgpu-max-num-workgroups"="4,1,4294967295" "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="8,8"
  !vec_type_hint !1 !reqd_work_group_size !2 !kernel_arg_type !3 !kernel_arg_type_qual !4 !kernel_arg_access_qual !5 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  store volatile ptr addrspace(4) %hidden, ptr addrspace(3) @dynamic
  ret void
}
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
!opencl.ocl.version = !{!6}
!llvm.printf.fmts = !{!7}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
!1 = !{<4 x i32> poison, i32 0}
!2 = !{i32 4, i32 2, i32 1}
!3 = !{!"char", !"int3", !"struct S", !"float*", !"nan(1)", !"", !"bool", !"x"}
!4 = !{!"", !"", !"", !"volatile", !"const restrict", !"", !"", !""}
!5 = !{!"none", !"none", !"none", !"none", !"read_only", !"none", !"none", !"none"}
!6 = !{i32 2, i32 0}
!7 = !{!"1:1:4:%d\5Cn"}
"""
DATA = """
%pair = type { i8, double }
@pairs = addrspace(4) constant [2 x %pair] [%pair { i8 -1, double 1.5 }, %pair zeroinitializer]
@bits = addrspace(1) global <10 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>
@wide = addrspace(1) global i128 -2
@zeros = addrspace(1) global [100000 x i32] zeroinitializer, align 8192
@null = addrspace(1) global ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))
@0 = private addrspace(4) constant [3 x i8] c"hi\\00"
@"the table" = addrspace(4) constant { i32, ptr addrspace(4), i8 }
  { i32 9, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @0, i64 1), i8 3 }
@unused = internal addrspace(1) global i32 5
@other = alias i128, ptr addrspace(1) @wide
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i) {
  %field = getelementptr i8, ptr addrspace(4) @"the table", i32 %i
  %text = load ptr addrspace(4), ptr addrspace(4) %field
  %letter = load i8, ptr addrspace(4) %text
  store i8 %letter, ptr addrspace(1) %out
  ret void
}
"""
SHARED_LDS = """
@shared = addrspace(3) global i32 poison
@own = addrspace(3) global [5 x i32] poison
@large = addrspace(3) global [1000 x i32] poison
@dynamic = external addrspace(3) global [0 x i32], align 16
define internal void @fill(i32 %x) noinline {
  store volatile i32 %x, ptr addrspace(3) @shared
  store volatile i32 5, ptr addrspace(3) @dynamic
  ret void
}
define amdgpu_kernel void @with_own(ptr addrspace(1) %out) {
  store volatile <5 x i32> splat (i32 100), ptr addrspace(3) @own, align 4
  call void @fill(i32 20)
  %own = load volatile <5 x i32>, ptr addrspace(3) @own, align 4
  %a = call i32 @llvm.vector.reduce.add.v5i32(<5 x i32> %own)
  %b = load volatile i32, ptr addrspace(3) @shared
  %c = load volatile i32, ptr addrspace(3) @dynamic
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @without(ptr addrspace(1) %out) {
  call void @fill(i32 30)
  %b = load volatile i32, ptr addrspace(3) @shared
  %c = load volatile i32, ptr addrspace(3) @dynamic
  %sum = add i32 %b, %c
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @apart() {
  store volatile i32 1, ptr addrspace(3) @large
  ret void
}
declare i32 @llvm.vector.reduce.add.v5i32(<5 x i32>)
"""
CALLS = """
define internal void @leaf() noinline {
  %frame = alloca <56 x i32>, addrspace(5)
  %many = load volatile <56 x i32>, ptr addrspace(5) %frame
  store volatile <56 x i32> %many, ptr addrspace(1) null
  ret void
}
define internal void @again(i32 %n) noinline {
  store volatile i32 %n, ptr addrspace(1) null
  call void @again(i32 %n)
  ret void
}
define amdgpu_kernel void @direct() { call void @leaf()  ret void }
define amdgpu_kernel void @recursive() { call void @again(i32 1)  ret void }
define amdgpu_kernel void @indirect(ptr %f) { call void %f()  ret void }
define amdgpu_kernel void @alone(ptr addrspace(1) %out) { store ptr @leaf, ptr addrspace(1) %out  ret void }
"""


def link(llvm, folder, relocatable):
    (folder / "k.o").write_bytes(relocatable)
    return llvm("ld.lld", "-shared", folder / "k.o", "-o", "-")


def assemble(llvm, folder, code):
    flags = (f"-triple={HSA}", f"-mcpu={code.target}", "-filetype=obj")
    return link(llvm, folder, llvm("llvm-mc", *flags, stdin=code.asm))


@pytest.mark.parametrize(("target", "version"), [("gfx803", "400"), ("gfx803", "500"), ("gfx1100", "600")])
def test_metadata_equals_that_of_llc(llvm, tmp_path, target, version):
    ir = ARGUMENTS.replace("VERSION", version)
    code = wavec.compile(ir, target)
    ours = load_code_object(code.hsaco).metadata
    assert load_code_object(assemble(llvm, tmp_path, code)).metadata == ours
    compiled = llvm("llc", f"-mtriple={HSA}", f"-mcpu={target}", "-filetype=obj", stdin=ir)
    theirs = load_code_object(link(llvm, tmp_path, compiled)).metadata
    for metadata in (ours, theirs):
        metadata["amdhsa.kernels"][0] |= {".sgpr_count": 0, ".vgpr_count": 0}
    assert ours == theirs


@pytest.mark.parametrize("name", ["v0", "1st", "a b", "x; s_endpgm", "größe", ".text2", r"q\22", r"back\5Cslash"])
def test_odd_names_stay_names(llvm, tmp_path, name):
    ir = f'''@"{name}_" = addrspace(1) global i32 7
    define amdgpu_kernel void @"{name}"(ptr addrspace(1) %out) {{
      %value = load i32, ptr addrspace(1) @"{name}_"
      store i32 %value, ptr addrspace(1) %out
      ret void
    }}'''
    code = wavec.compile(ir, "gfx942")
    for hsaco in (code.hsaco, assemble(llvm, tmp_path, code)):
        out = np.zeros(1, np.int32)
        wavec.emulate(hsaco, name.replace(r"\22", '"').replace("5C", ""), args=[out])
        assert out[0] == 7


def check_data(hsaco):
    code = load_code_object(hsaco)
    image = code.relocated(0)
    contents = {name: image[symbol.address :][: symbol.size] for name, symbol in code.symbols.items()}
    assert contents["pairs"] == struct.pack("bd", -1, 1.5) + bytes(16)
    assert contents["bits"] == b"\x05\x02"
    assert contents["wide"] == b"\xfe" + b"\xff" * 15
    assert contents["null"] == b"\xff" * 4
    assert contents["zeros"] == bytes(400000)
    assert code.symbols["zeros"].address % 8192 == 0
    assert code.symbols["other"].address == code.symbols["wide"].address
    assert "unused" not in contents
    assert len(hsaco) < 40000
    out = np.zeros(1, np.uint8)
    wavec.emulate(hsaco, "k", args=[out, np.int32(8)])
    assert out.tobytes() == b"i"


def test_global_data():
    check_data(wavec.compile(DATA, "gfx942").hsaco)


def test_global_data_in_assembly(llvm, tmp_path):
    check_data(assemble(llvm, tmp_path, wavec.compile(DATA, "gfx1100")))


@pytest.mark.parametrize("target", ["gfx900", "gfx1100"])
def test_lds_of_called_functions(target):
    code = wavec.compile(SHARED_LDS, target)
    assert {name: kernel.lds for name, kernel in code.kernels.items()} == {"with_own": 48, "without": 48, "apart": 4000}
    for name, expected in [("with_own", 525), ("without", 35)]:
        out = np.zeros(1, np.int32)
        wavec.emulate(code.hsaco, name, args=[out], lds=4)
        assert out[0] == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [("[16385 x i32] poison", "65540 bytes of LDS, but gfx942 has 65536"), ("i32 1", "cannot have a value")],
)
def test_bad_lds(value, message):
    body = "store volatile i32 1, ptr addrspace(3) @v\nret void"
    with pytest.raises(wavec.Error, match=message):
        wavec.compile(f"@v = addrspace(3) global {value}\ndefine amdgpu_kernel void @k() {{ {body} }}", "gfx942")


def test_totals_cover_the_call_graph():
    code = wavec.compile(CALLS, "gfx942")
    needs = {
        name: (kernel.descriptor.vgprs >= 56, kernel.descriptor.scratch_size >= 200, kernel.descriptor.dynamic_stack)
        for name, kernel in load_code_object(code.hsaco).kernels.items()
    }
    assert needs == {
        "direct": (True, True, False),
        "recursive": (False, False, True),
        "indirect": (True, True, True),
        "alone": (False, False, False),
    }


def test_undefined_symbols_are_left_to_the_loader():
    code = wavec.compile("declare void @f()\ndefine amdgpu_kernel void @k() { call void @f()  ret void }", "gfx942")
    assert "@f: is used but not defined" in code.warnings[0]
    with pytest.raises(wavec.Error, match="needs 'f'"):
        load_code_object(code.hsaco).relocated(0)


@pytest.mark.parametrize(("target", "dwords"), [("gfx942", 14), ("gfx90a", 10), ("gfx1100", 0)])
def test_preloaded_arguments(target, dwords):
    values = ", ".join(f"i32 inreg %a{number}" for number in range(14))
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, {values}) {{
      %sum = add i32 %a1, %a13
      store i32 %sum, ptr addrspace(1) %out
      ret void
    }}"""
    hsaco = wavec.compile(ir, target).hsaco
    assert load_code_object(hsaco).kernel("k").descriptor.preload_length == dwords
    out = np.zeros(1, np.int32)
    wavec.emulate(hsaco, "k", args=[out, *np.arange(14, dtype=np.int32)])
    assert out[0] == 14
