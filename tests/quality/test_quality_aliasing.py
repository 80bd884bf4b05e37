"""What `!tbaa` lets move, and what it does not."""

import numpy as np
import pytest

import wavec

TYPES = """
!0 = !{!"Simple C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"a kind of int", !2, i64 0}
!5 = !{!"another language"}
!6 = !{!"bytes", !5, i64 0}
!7 = !{!"number", !6, i64 0}
!8 = !{!"int", !1, i64 0}
!11 = !{!1, !1, i64 0}
!12 = !{!2, !2, i64 0}
!13 = !{!3, !3, i64 0}
!14 = !{!4, !4, i64 0}
!17 = !{!7, !7, i64 0}
!18 = !{!8, !8, i64 0}
"""
TAGS = {"char": 11, "int": 12, "float": 13, "int's child": 14, "foreign": 17, "int again": 18}


def run(first, stored, second, index):
    """Loads data[0], stores 100 to data[index], and loads data[1]. Gives the sum of the loads, and the assembly."""
    ir = f"""
define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %index, ptr addrspace(1) %out) {{
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %here = getelementptr i32, ptr addrspace(1) %data, i32 %tid
  %a = load i32, ptr addrspace(1) %here, !tbaa !{TAGS[first]}
  %to = getelementptr i32, ptr addrspace(1) %data, i32 %index
  store i32 100, ptr addrspace(1) %to, !tbaa !{TAGS[stored]}
  %beside = getelementptr i32, ptr addrspace(1) %here, i32 1
  %b = load i32, ptr addrspace(1) %beside, !tbaa !{TAGS[second]}
  %shared = getelementptr i32, ptr addrspace(1) %data, i32 1
  %c = load i32, ptr addrspace(1) %shared, !tbaa !{TAGS[second]}
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  store i32 %sum, ptr addrspace(1) %out
  ret void
}}{TYPES}"""
    code = wavec.compile(ir, target="gfx942", verify=True)
    data, out = np.array([1, 2, 3], np.int32), np.zeros(1, np.int32)
    wavec.emulate(code.hsaco, "k", grid=(1, 1, 1), block=(1, 1, 1), args=[data, np.int32(index), out])
    return out[0], code.asm


def test_loads_pass_a_store_of_another_type():
    total, asm = run("int", "float", "int", 2)
    assert total == 5
    assert (asm.count("global_load_dwordx2"), asm.count("global_load")) == (1, 1)


@pytest.mark.parametrize(
    ("first", "stored", "second"),
    [
        ("int", "int", "int"),
        ("int", "char", "int"),
        ("char", "int", "char"),
        ("int", "int's child", "int"),
        ("int", "foreign", "int"),
        ("int", "int again", "int"),
        ("float", "int", "int"),
        ("float", "int", "char"),
    ],
)
def test_a_load_sees_a_store_that_may_have_its_type(first, stored, second):
    total, asm = run(first, stored, second, 1)
    assert total == 201
    assert asm.count("global_load") == 3
