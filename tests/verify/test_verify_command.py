import pytest

import wavec
from wavec.cli.main import main

KERNEL = """\
define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %y, float %a) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %x, i32 %tid
  %to = getelementptr float, ptr addrspace(1) %y, i32 %tid
  %in = load float, ptr addrspace(1) %from
  %out = fmul float %in, %a
  store float %out, ptr addrspace(1) %to
  store float 1.0, ptr addrspace(1) %from
  ret void
}
"""
APPROXIMATE = KERNEL.replace("fmul float %in, %a", "call float @llvm.exp.f32(float %in)")
ARGUMENTS = "--block 4 arange:f32:4 zeros:f32:4 f32:2"
REVERSAL = """\
@tile = addrspace(3) global [128 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %other = sub i32 127, %tid
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other
  store i32 %tid, ptr addrspace(3) %mine
  BETWEEN
  %seen = load i32, ptr addrspace(3) %theirs
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  store i32 %seen, ptr addrspace(1) %to
  AFTER
  ret void
}
"""
BARRIER = """fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(ir, flags="", built_from=None, name="verify"):
        (tmp_path / "k.ll").write_text(ir)
        if built_from:
            (tmp_path / "k.hsaco").write_bytes(wavec.compile(built_from, "gfx942").hsaco)
        status = main([name, "k.ll", *flags.split(), *(["--code", "k.hsaco"] if built_from else ["--target=gfx942"])])
        return status, "".join(capsys.readouterr())

    return call


def test_generated_arguments(command):
    assert command(KERNEL) == (0, "k on emulated gfx942 agrees with its IR: of the bytes stored, 512 are equal\n")


def test_the_first_differing_store_is_named(command):
    status, output = command(KERNEL, ARGUMENTS, KERNEL.replace("fmul", "fadd").replace("1.0", "3.0"))
    assert status == 1
    assert output.splitlines()[:2] == [
        "k.ll:7:3: error: the IR stores 0 (0x0) at byte 0 of argument 1 (y), but the code leaves 2 (0x40000000); "
        "work-item (0, 0, 0) of work-group (0, 0, 0); 11 bytes differ in all",
        "  store float %out, ptr addrspace(1) %to",
    ]


def test_debug_information_gives_the_front_end_s_line(command):
    ir = KERNEL.replace("%a) {", "%a) !dbg !2 {").replace("%to\n", "%to, !dbg !3\n")
    ir += """!llvm.module.flags = !{!0}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = !DIFile(filename: "scale.py", directory: "")
    !2 = distinct !DISubprogram(name: "k", file: !1, line: 3)
    !3 = !DILocation(line: 12, column: 4, scope: !2)"""
    assert "from scale.py:12;" in command(ir, ARGUMENTS, KERNEL.replace("fmul", "fadd"))[1]


def test_a_store_that_the_ir_lacks(command):
    ir = KERNEL.replace("  store float 1.0, ptr addrspace(1) %from\n", "")
    assert "of argument 0 (x), where the IR stores nothing" in command(ir, ARGUMENTS, KERNEL)[1]


def test_a_fault_of_the_code(command):
    status, output = command(
        KERNEL, ARGUMENTS, KERNEL.replace("float, ptr addrspace(1) %y", "i64, ptr addrspace(1) %y")
    )
    assert status == 1 and "the IR runs to its end, but the code does not: 4-byte write outside argument 1" in output


def test_approximate_results_get_a_tolerance_but_no_more(command):
    assert "256 are equal, 256 are within tolerance" in command(APPROXIMATE)[1]
    assert command(APPROXIMATE, "", APPROXIMATE.replace("llvm.exp", "llvm.exp2"))[0] == 1


def test_flushed_operands_count_as_zero(command):
    ir = KERNEL.replace("fmul", "fdiv").replace("%a) {", '%a) "denormal-fp-math-f32"="preserve-sign" {')
    assert command(ir, "--block 2 f32:1e-45,1 zeros:f32:2 f32:1e-45")[0] == 0


def test_undefined_bytes_are_not_compared(command):
    ir = KERNEL.replace("float 1.0", "float poison")
    assert "16 are equal, 16 are undefined" in command(ir, ARGUMENTS, KERNEL)[1]


@pytest.mark.parametrize(
    ("flags", "built_from", "message"),
    [
        ("--block 8 ones:f32:4 ones:f32:8 1.0", None, "k.ll:5:3: error: in the IR, 4-byte access outside argument 0"),
        ("--grid 0", None, "stores nothing that can be compared"),
        ("--block 2000", None, "more than the 1024 work-items"),
        ("ones:f32:4", None, "takes 3 arguments"),
        ("", KERNEL.replace("float %a)", "float %a, i32 %b)"), "other arguments in the code object"),
        ("", KERNEL.replace("@k(", "@other("), "no kernel named other"),
    ],
)
def test_errors(command, flags, built_from, message):
    status, output = command(KERNEL, flags, built_from)
    assert status == 1 and message in output


@pytest.mark.parametrize(
    ("between", "after", "race"),
    [
        (BARRIER, "", None),
        ("", "", "read after write"),
        (BARRIER, "store volatile i32 -1, ptr addrspace(3) %mine", "write after read"),
        (BARRIER, "store volatile i32 %tid, ptr addrspace(3) %mine", None),
        (BARRIER, f"{BARRIER}\nstore volatile i32 %tid, ptr addrspace(3) @tile", "write after write"),
        (BARRIER, f"{BARRIER}\nstore volatile i32 9, ptr addrspace(3) @tile", None),
        (BARRIER, "%old = atomicrmw add ptr addrspace(3) @tile, i32 1 monotonic", None),
    ],
    ids=range(7),
)
def test_lds_races(command, between, after, race):
    ir = REVERSAL.replace("BETWEEN", between).replace("AFTER", after)
    status, output = command(ir, "--races --block 128 zeros:i32:128", name="run")
    assert status == bool(race)
    assert f"LDS race, {race}" in output if race else "race" not in output


def test_verify_warns_of_races(command):
    assert "k.ll: warning: LDS race" in command(REVERSAL.replace("BETWEEN", "").replace("AFTER", ""), "--block 128")[1]


def test_code_that_never_ends(command):
    endless = KERNEL.replace(
        "  ret void", "  br label %again\nagain:\n  store volatile float %a, ptr addrspace(1) %to\n  br label %again"
    )
    status, output = command(KERNEL, "--max-steps 500", endless)
    assert status == 1 and "the IR runs to its end, but the code does not: the wave ran 500 instructions" in output
