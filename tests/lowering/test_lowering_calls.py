"""Arguments and results of real calls, call targets that differ between lanes, and the stack."""

from functools import reduce

import numpy as np
import pytest
from operations import MAIN_MACHINES, on, run

import wavec
from wavec.cli.llc import main

THREADS = 70
T = np.arange(THREADS)
SOME_MACHINES = [*MAIN_MACHINES[:2], ("gfx803", 64), ("gfx1030", 32)]


def kernel(body):
    """It stores the i32 %r for each %thread. %five is uniform."""
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %five) {{
entry:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
{body}
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %thread
  store i32 %r, ptr addrspace(1) %to
  ret void
}}"""


def _weighted_sum(values):
    """IR that makes %r of these i32 values, in an order that matters."""
    lines = ["%sum0 = add i32 0, 0"]
    for index, value in enumerate(values):
        lines += [f"%tripled{index} = mul i32 %sum{index}, 3", f"%sum{index + 1} = xor i32 %tripled{index}, {value}"]
    return "\n".join([*lines, f"%r = add i32 %sum{len(values)}, 0"])


def _weighted(values):
    return reduce(lambda total, value: (3 * total ^ value) % 2**32, values, 0 * T)


def _many_arguments():
    callee = f"""define i32 @f({", ".join(f"i32 %a{k}" for k in range(33))}) noinline {{
{_weighted_sum([f"%a{k}" for k in range(33)])}
ret i32 %r
}}"""
    arguments = ", ".join("i32 " + ("%thread", "%five", str(k))[k % 3] for k in range(33))
    return callee, f"%r = call i32 @f({arguments})", _weighted([(T, 5, k)[k % 3] for k in range(33)])


def _scalar_arguments():
    callee = f"""define i32 @f({", ".join(f"i32 inreg %a{k}" for k in range(20))}, i32 %own) noinline {{
{_weighted_sum([f"%a{k}" for k in range(20)] + ["%own"])}
ret i32 %r
}}"""
    arguments = ", ".join("i32 inreg " + ("%five", str(k))[k % 2] for k in range(20))
    return callee, f"%r = call i32 @f({arguments}, i32 %thread)", _weighted([(5, k)[k % 2] for k in range(20)] + [T])


_SMALL = "{i1, <3 x i16>, i8, i64}"
# The callees, the body of the kernel, and each thread's result.
CALLS = {
    "many arguments": _many_arguments(),
    "inreg": _scalar_arguments(),
    "small types": (
        f"""define {_SMALL} @f(i1 zeroext %bit, i8 signext %byte, <3 x i16> %halves, <2 x i8> %bytes) noinline {{
%second = extractelement <2 x i8> %bytes, i32 1
%wide = sext i8 %byte to i64
%a = insertvalue {_SMALL} poison, i1 %bit, 0
%b = insertvalue {_SMALL} %a, <3 x i16> %halves, 1
%c = insertvalue {_SMALL} %b, i8 %second, 2
%d = insertvalue {_SMALL} %c, i64 %wide, 3
ret {_SMALL} %d
}}""",
        f"""%bit = trunc i32 %thread to i1
%large = mul i32 %thread, 999
%byte = trunc i32 %large to i8
%short = trunc i32 %large to i16
%halves = insertelement <3 x i16> <i16 1, i16 2, i16 3>, i16 %short, i32 2
%bytes = bitcast i16 %short to <2 x i8>
%all = call {_SMALL} @f(i1 zeroext %bit, i8 signext %byte, <3 x i16> %halves, <2 x i8> %bytes)
%a = extractvalue {_SMALL} %all, 0
%b = extractvalue {_SMALL} %all, 1
%c = extractvalue {_SMALL} %all, 2
%d = extractvalue {_SMALL} %all, 3
%last = extractelement <3 x i16> %b, i32 2
%high = lshr i64 %d, 32
%w = zext i1 %a to i32
%x = zext i16 %last to i32
%y = zext i8 %c to i32
%z = trunc i64 %high to i32
{_weighted_sum(["%w", "%x", "%y", "%z"])}""",
        _weighted([T & 1, T * 999 & 0xFFFF, T * 999 >> 8 & 255, -(T * 999 >> 7 & 1)]),
    ),
    "large result": (
        """define [40 x i32] @f(i32 %x) noinline {
%a = insertvalue [40 x i32] zeroinitializer, i32 %x, 37
%b = insertvalue [40 x i32] %a, i32 9, 2
ret [40 x i32] %b
}""",
        f"""%all = call [40 x i32] @f(i32 %thread)
%x = extractvalue [40 x i32] %all, 37
%y = extractvalue [40 x i32] %all, 2
{_weighted_sum(["%x", "%y"])}""",
        3 * T ^ 9,
    ),
    "byval": (
        """define i32 @f(ptr addrspace(5) byval(i8) %byte,
ptr addrspace(5) byval([3 x i32]) align 8 %own, i32 %k) noinline {
%at = getelementptr i32, ptr addrspace(5) %own, i32 %k
%x = load i32, ptr addrspace(5) %at
store volatile i32 0, ptr addrspace(5) %own
%y = load i8, ptr addrspace(5) %byte
%z = zext i8 %y to i32
%r = add i32 %x, %z
ret i32 %r
}""",
        """%array = alloca [3 x i32], align 8, addrspace(5)
%value = insertvalue [3 x i32] [i32 100, i32 0, i32 300], i32 %thread, 1
store [3 x i32] %value, ptr addrspace(5) %array
%k = urem i32 %thread, 3
%x = call i32 @f(ptr addrspace(5) byval(i8) %array, ptr addrspace(5) byval([3 x i32]) align 8 %array, i32 %k)
%kept = load i32, ptr addrspace(5) %array
%r = add i32 %x, %kept""",
        np.choose(T % 3, [100, T, 300]) + 200,
    ),
    "variadic": (
        f"""define i32 @f(i32 %first, ...) noinline {{
%slot = alloca ptr, addrspace(5)
%list = addrspacecast ptr addrspace(5) %slot to ptr
call void @llvm.va_start(ptr %list)
%next = load ptr, ptr %list
%a = load i32, ptr %next
%after = getelementptr i8, ptr %next, i32 4
%b = load i64, ptr %after, align 4
%c = trunc i64 %b to i32
call void @llvm.va_end(ptr %list)
{_weighted_sum(["%first", "%a", "%c"])}
ret i32 %r
}}""",
        "%r = call i32 (i32, ...) @f(i32 %five, i32 %thread, i64 7)",
        _weighted([5, T, 7]),
    ),
}
OTHER_PROGRAMS = {
    "va_arg": (
        """define i32 @f(...) {
%list = alloca ptr, addrspace(5)
%copy = alloca ptr, addrspace(5)
call void @llvm.va_start(ptr addrspace(5) %list)
%a = va_arg ptr addrspace(5) %list, double
call void @llvm.va_copy(ptr addrspace(5) %copy, ptr addrspace(5) %list)
%r = va_arg ptr addrspace(5) %copy, i32
ret i32 %r
}""",
        "%r = call i32 (...) @f(double 1.0, i32 %thread)",
        T,
    ),
    "divergent target": (
        """define i32 @f(i32 %x, i32 inreg %y) {
%r = add i32 %x, %y
ret i32 %r
}
define i32 @g(i32 %x, i32 inreg %y) {
%r = mul i32 %x, %y
ret i32 %r
}""",
        """%odd = trunc i32 %thread to i1
%target = select i1 %odd, ptr @f, ptr @g
%third = urem i32 %thread, 3
%x = call i32 %target(i32 %thread, i32 inreg %five)
%r = call i32 @f(i32 %x, i32 inreg %third)""",
        np.where(T & 1, T + 5, T * 5) + T % 3,
    ),
    "invoke": (
        "define i32 @f(i32 %x) noinline {\nret i32 %x\n}",
        "%r = invoke i32 @f(i32 %thread) to label %next unwind label %thrown\n"
        "thrown:\n%caught = landingpad i32 cleanup\nunreachable\nnext:",
        T,
    ),
    "dynamic alloca": (
        """define i32 @f(i32 %count) noinline {
entry:
br label %loop
loop:
%trip = phi i32 [0, %entry], [%next, %loop]
%top = call ptr addrspace(5) @llvm.stacksave()
%a = alloca i32, i32 %count, align 64, addrspace(5)
%b = alloca i32, i32 %count, addrspace(5)
%last = sub i32 %count, 1
%end = getelementptr i32, ptr addrspace(5) %a, i32 %last
store volatile i32 %count, ptr addrspace(5) %end
store volatile i32 0, ptr addrspace(5) %b
%x = load volatile i32, ptr addrspace(5) %end
call void @llvm.stackrestore(ptr addrspace(5) %top)
%next = add i32 %trip, 1
%again = icmp ult i32 %next, 200
br i1 %again, label %loop, label %done
done:
%address = ptrtoint ptr addrspace(5) %a to i32
%low = and i32 %address, 63
%r = add i32 %x, %low
ret i32 %r
}""",
        "%count = add i32 %thread, %five\n%r = call i32 @f(i32 %count)",
        T + 5,
    ),
}


def assert_results(out, wanted):
    assert out.tolist() == [int(each) % 2**32 for each in wanted]


@pytest.mark.parametrize("name", CALLS | OTHER_PROGRAMS)
@on(SOME_MACHINES)
def test_calls(machine, name):
    callees, body, wanted = (CALLS | OTHER_PROGRAMS)[name]
    out = np.zeros(THREADS, np.uint32)
    run(callees + kernel(body), machine, [out, np.int32(5)], block=THREADS)
    assert_results(out, wanted)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("target", "ours"), [("gfx942", "caller"), ("gfx900", "callee")])
def test_calls_between_compilers(llvm, tmp_path, target, ours, name):
    callee, body, wanted = CALLS[name]
    ours = "caller" if name == "inreg" else ours  # on gfx900, llc's callers disagree with its callees
    declaration = callee.partition("noinline")[0].replace("define", "declare hidden")
    modules = {"callee": callee.replace("define", "define hidden"), "caller": declaration + kernel(body)}
    for role, text in modules.items():
        source = tmp_path / f"{role}.ll"
        source.write_text(text)
        flags = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", str(source), "-o", f"{source}.o"]
        assert main(flags) == 0 if role == ours else llvm("llc", *flags) == b""
    llvm("ld.lld", "-shared", *sorted(tmp_path.glob("*.o")), "-o", tmp_path / "linked")
    out = np.zeros(THREADS, np.uint32)
    wavec.emulate(
        (tmp_path / "linked").read_bytes(), "k", grid=(1, 1, 1), block=(THREADS, 1, 1), args=[out, np.int32(5)]
    )
    assert_results(out, wanted)


@pytest.mark.parametrize("target", ["gfx90a", "gfx942"])
def test_a_callee_preserves_the_upper_accumulation_registers(target):
    ir = """
define void @clobber(i32 %x) noinline {
  call void asm sideeffect "v_accvgpr_write_b32 a32, $0\\0Av_accvgpr_write_b32 a37, $0", "v,~{a32},~{a37}"(i32 %x)
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "v_accvgpr_write_b32 a32, $0\\0Av_accvgpr_write_b32 a37, 5", "v,~{a32},~{a37}"(i32 %tid)
  call void @clobber(i32 1000)
  %low = call i32 asm sideeffect "v_accvgpr_read_b32 $0, a32", "=v"()
  %high = call i32 asm sideeffect "v_accvgpr_read_b32 $0, a37", "=v"()
  %sum = add i32 %low, %high
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %sum, ptr addrspace(1) %to
  ret void
}"""
    code = wavec.compile(ir, target=target, verify=True)
    out = np.zeros(64, np.int32)
    wavec.emulate(code.hsaco, "k", grid=(1, 1, 1), block=(64, 1, 1), args=[out])
    np.testing.assert_array_equal(out, np.arange(64) + 5)
    assert wavec.check(code.hsaco) == []
