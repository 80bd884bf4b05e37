"""The manual's examples do what it shows, and its links, lists and figures are current."""

import ctypes
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hip_stand_in import Hip

import wavec
from wavec.cli import llc, opt
from wavec.cli.main import COMMANDS, main
from wavec.target.processors import PROCESSORS

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / page).read_text())
    assert found
    return found


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working directory with the examples, and this Python's commands on the path."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def run_session(session):
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", session):
        done = subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"{command}\n{done.stdout}"


@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in "usage explain check llc opt".split())])
def test_commands(page):
    run_session("".join(block for block in blocks(page, "console") if "-22 " not in block))


@pytest.mark.usefixtures("clone", "llvm")
@pytest.mark.parametrize("page", ["docs/llc.md", "docs/frontends.md"])
def test_commands_that_need_llvm(page):
    (session,) = (block for block in blocks(page, "console") if "-22 " in block)
    run_session(session)


@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("page", ["README.md", "docs/usage.md", "docs/explain.md"])
def test_python(page):
    Path("script.py").write_text("\n".join(blocks(page, "python")))
    subprocess.run([sys.executable, "script.py"], check=True)


@pytest.mark.usefixtures("clone")
def test_hip_launch(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: {"libamdhip64.so": Hip()}[name])
    names = {}
    exec(*blocks("docs/hip.md", "python"), names)
    assert names["y"][-1] == 2047


@pytest.mark.usefixtures("clone")
def test_the_first_command_of_the_readme():
    _, command = runpy.run_path(ROOT / "scripts/dev.py")["JOBS"]["example"]
    run_session(f"$ {command}\n...max 2047.0...\n")


@pytest.mark.parametrize("name", ["", *COMMANDS, "-llc", "-opt"])
def test_help_has_an_example(name, capsys):
    tool = {"-llc": llc.main, "-opt": opt.main}.get(name)
    try:
        status = tool(["--help"]) if tool else main([*name.split(), "--help"])
    except SystemExit as leaving:
        status = leaving.code
    assert status == 0
    assert re.search(rf"(?i)examples?:\s+wavec ?{name}", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"(?s)(`+).*?\1", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_table_of_targets_has_every_processor():
    table = (ROOT / "docs/supported.md").read_text().split("## IR")[0]
    listed = set(re.findall(r"gfx\w+", table))
    for first, last in re.findall(r"gfx(\d+) to gfx(\d+)", table):
        listed.update(f"gfx{number}" for number in range(int(first), int(last)))
    assert listed == {name for name in PROCESSORS if "generic" not in name}


def in_kernel(*lines, after=""):
    return "\n".join(["define amdgpu_kernel void @k(ptr addrspace(1) %p) {", *lines, "ret void", "}", after])


def on_loaded(type, operation):
    pointer = "ptr addrspace(1) %p"
    return in_kernel(f"%x = load {type}, {pointer}", f"%y = {operation}", f"store {type} %y, {pointer}")


@pytest.mark.parametrize(
    ("ir", "message"),
    [
        (in_kernel("store i32 1, ptr addrspace(2) null"), "address space 2"),
        (on_loaded("fp128", "fadd fp128 %x, %x"), "fp128"),
        *[(on_loaded("double", f"call double @llvm.{f}.f64(double %x)"), "library") for f in ("sin", "exp", "log")],
        (in_kernel("atomicrmw add ptr addrspace(1) %p, i128 1 monotonic"), "16 bytes"),
        (in_kernel("atomicrmw add ptr addrspace(1) %p, i32 1 monotonic, align 2"), "align"),
        (in_kernel("indirectbr ptr null, [label %next]", "next:"), "terminator"),
        (in_kernel("call amdgpu_kernel void @k(ptr addrspace(1) %p)"), "kernel"),
        (in_kernel("store i32 1, ptr addrspace(3) @v", after="@v = addrspace(3) global i32 7"), "poison"),
        (in_kernel(after='module asm "s_nop 0"'), "module asm"),
        (in_kernel('call void asm sideeffect "", "*m"(ptr addrspace(1) elementtype(i32) %p)'), "in memory"),
    ],
)
def test_what_is_refused(ir, message):
    with pytest.raises(wavec.Error, match=rf"<input>:\d+:\d+: error: .*{message}|error: `{message}`"):
        wavec.compile(ir, "gfx942")


def test_figures_come_from_the_results_file():
    report = runpy.run_path(ROOT / "benchmarks/report.py")
    results = json.loads(report["RESULTS"].read_text())
    assert report["TABLES"].read_text() == report["tables"](results)
    assert report["CHART"].read_text() == report["chart"](results)
