import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import wavec
from wavec.cli.files import write_atomically
from wavec.cli.main import COMMANDS, main
from wavec.target.processors import PROCESSORS

IR = """define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.ll").write_text(IR)
    Path("bad.ll").write_text("define void @f() {\n  oops\n}\n")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_compile(run):
    assert run("compile k.ll --target gfx1100 --wave 64 -O1") == (0, "", "")
    assert Path("k.hsaco").read_bytes() == wavec.compile(IR, "gfx1100", wave=64, opt_level=1).hsaco
    assert run("compile --target=gfx942 -S k.ll -o -") == (0, wavec.compile(IR, "gfx942").asm, "")


def test_standard_streams():
    command = [sys.executable, "-m", "wavec", "compile", "-", "--target", "gfx942"]
    done = subprocess.run(command, input=IR.encode(), capture_output=True, check=True)
    assert done.stdout == wavec.compile(IR, "gfx942").hsaco


def test_a_failure_leaves_the_old_file(run):
    Path("old").write_text("old")
    status, _, errors = run("compile bad.ll --target gfx942 -o old")
    assert (status, Path("old").read_text()) == (1, "old")
    assert errors.startswith("bad.ll:2:3: error: ")
    assert errors.endswith("\n  oops\n  ^\n")


@pytest.mark.parametrize("jobs", ["-j1", "-j 2"])
def test_many_files(run, jobs):
    Path("größe 2.ll").write_text(IR)
    status, _, errors = run(f"compile bad.ll missing.ll k.ll 'größe 2.ll' --target gfx942 {jobs} -o out/sub")
    assert (status, sorted(os.listdir("out/sub"))) == (1, ["größe 2.hsaco", "k.hsaco"])
    for part in ("[4/4]", "bad.ll:2:3: error", "cannot read missing.ll", "2 of 4 files failed"):
        assert part in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compil k.ll", "nearest known are compile"),
        ("compile", "no input file"),
        ("compile k.ll", "no target is given"),
        ("compile k.ll --traget gfx942", "nearest known are -target"),
        ("compile k.ll --target gfx942 -o ./k.ll", "is an input"),
        ("compile k.ll k.bc --target gfx942", "is also the output for k.ll"),
        ("compile k.ll --target gfx942 -o nowhere/k.hsaco", "cannot write nowhere/k.hsaco"),
        ("compile k.ll bad.ll --target gfx942 -o k.ll", "cannot make the directory"),
        ("disasm k.ll", "not a code object"),
        ("targets gfx943", "unknown processor"),
    ],
)
def test_errors(run, line, message):
    status, _, errors = run(line)
    assert (status, message in errors, Path("k.ll").read_text()) == (1, True, IR), errors


def test_disassembly_assembles_to_the_same_code(run, llvm):
    run("compile k.ll --target gfx1100")
    status, text, _ = run("disasm k.hsaco")
    assembled = llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-filetype=obj", stdin=text)
    words = [word for line in text.splitlines()[1:] for word in line.partition(";")[2].split()[1:]]
    code = b"".join(bytes.fromhex(word)[::-1] for word in words)
    assert (status, "s_cbranch" in text, ".L" in text) == (0, True, True)
    assert code in assembled
    assert code in Path("k.hsaco").read_bytes()


def test_compile_and_run(run):
    run("compile k.ll --target gfx942")
    assert run("run k.hsaco zeros:i32:1 5 --save out")[0] == 0
    assert Path("out/arg0.npy").read_bytes().endswith(b"\4\0\0\0")


def test_targets(run):
    assert [line.split()[0] for line in run("targets")[1].splitlines()[1:]] == list(PROCESSORS)
    assert "mai-insts" in run("targets gfx942")[1]


def test_version(run):
    assert run("--version")[1].startswith(f"wavec {wavec.__version__}, ")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example(command):
    done = subprocess.run([sys.executable, "-m", "wavec", *command.split(), "--help"], capture_output=True, check=True)
    assert f"  wavec {command}" in done.stdout.decode().partition("example")[2]


def test_writing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert ((tmp_path / "file").read_bytes(), (tmp_path / "file").stat().st_mode & 0o777) == (b"new", 0o600)
    assert sorted(os.listdir(tmp_path)) == ["file", "link"]
