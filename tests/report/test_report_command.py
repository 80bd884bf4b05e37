"""`wavec explain`, as a command and as a gate."""

import json
from pathlib import Path

import pytest
from report_kernels import CALLS, sums

import wavec
from wavec.cli.main import main


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fits.ll").write_text(sums(8, ""))
    Path("spills.ll").write_text(sums(40, '"amdgpu-num-vgpr"="32"'))
    Path("calls.ll").write_text(CALLS)
    Path("none.ll").write_text("define void @f() {\n  ret void\n}\n")
    Path("bad.ll").write_text("define amdgpu_kernel void @k() {\n  jump\n}\n")
    Path("k.hip").write_text("#include <hip/hip_runtime.h>\n")
    Path("fits.hsaco").write_bytes(wavec.compile(sums(8, ""), "gfx900").hsaco)
    Path("cut.hsaco").write_bytes(Path("fits.hsaco").read_bytes()[:300])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fits.ll -t gfx900 --fail-on-spill --min-occupancy 4", ""),
        ("spills.ll -t gfx900", ""),
        ("spills.ll -t gfx900 --fail-on-spill", "spills, and --fail-on-spill allows none"),
        ("calls.ll -t gfx942 -k loose --no-advice --fail-on-spill", "loose on gfx942"),
        ("fits.hsaco --min-occupancy 11", "is below --min-occupancy 11"),
    ],
)
def test_gates(capsys, line, complaint):
    assert main(["explain", *line.split()]) == bool(complaint)
    out, err = capsys.readouterr()
    assert "Occupancy" in out and complaint in err and bool(err) == bool(complaint)


def test_targets_are_compared_in_text_and_json(capsys):
    line = ["explain", "fits.ll", "-t", "gfx942", "-t", "gfx1100", "-O2"]
    assert main(line) == 0
    assert ["wave", "size", "64", "32"] in [row.split() for row in capsys.readouterr().out.split("\n")]
    assert main([*line, "--json", "--html", "page.html"]) == 0
    kernels = json.loads(capsys.readouterr().out)["kernels"]
    assert [(kernel["target"], kernel["most_waves"]) for kernel in kernels] == [("gfx942", 8), ("gfx1100", 16)]
    assert "sums on gfx1100" in Path("page.html").read_text()


def test_long_tables_are_cut_unless_all_is_asked_for(capsys):
    body = "".join(f"  %r{n} = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic\n" for n in range(11))
    Path("many.ll").write_text(f"define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n{body}  ret void\n}}")
    for flags, rows in ([], 8), (["--all"], 11):
        assert main(["explain", "many.ll", "-t", "gfx942", *flags]) == 0
        out = capsys.readouterr().out
        assert out.count("global_atomic_add") == rows and ("and 3 more" in out) == (rows == 8)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("missing.ll -t gfx942", "cannot read missing.ll"),
        ("bad.ll -t gfx942", "bad.ll:2:3: error"),
        ("k.hip -t gfx942", "clang -S -emit-llvm"),
        ("none.ll -t gfx942", "defines no kernel"),
        ("fits.ll", "no target is given"),
        ("fits.ll -t gfx94", "gfx942"),
        ("fits.ll -t gfx942 -k sum", "the kernels are: sums"),
        ("fits.ll -t gfx942 --lds 70000", "at most 65536"),
        ("fits.ll -t gfx942 --lds=-1", "number of bytes"),
        ("fits.ll -t gfx942 --source gone.c", "gone.c does not exist"),
        ("fits.ll -t gfx942 --html fits.ll", "is an input"),
        ("fits.ll -t gfx942 --follow 1", "there is no advice 1"),
        ("calls.ll -t gfx942 --follow 1", "choose them with --kernel"),
        ("spills.ll -t gfx900 --follow 1 --json", "only one of"),
        ("fits.hsaco --sweep", "give its IR"),
        ("fits.hsaco -t gfx942", "is for gfx900"),
        ("cut.hsaco", "damaged"),
    ],
)
def test_bad_input_is_an_error_and_leaves_no_page(capsys, line, complaint):
    assert main(["explain", "--html", "page.html", *line.split()]) == 1
    assert complaint in capsys.readouterr().err and not Path("page.html").exists()


@pytest.mark.parametrize(("ir", "target"), [(object(), "gfx942"), (CALLS, 942), (CALLS, [942])], ids=range(3))
def test_arguments_of_the_wrong_type_are_errors(ir, target):
    with pytest.raises(wavec.Error):
        wavec.explain(ir, target)
