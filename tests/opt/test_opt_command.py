"""wavec-opt as a command, and beside LLVM's opt."""

import re
from pathlib import Path

import pytest

from wavec.cli.opt import main
from wavec.passes.registry import pass_names

LIT = Path(__file__).parent.parent / "lit"


def test_a_failure_leaves_the_old_output(tmp_path, capsys):
    source, output = tmp_path / "in.ll", tmp_path / "out.ll"
    source.write_text('define void @f() "amdgpu-waves-per-eu"="many" {\n  ret void\n}\n')
    output.write_text("old")
    assert main(["-passes=amdgpu-attributor", str(source), "-o", str(output)]) == 1
    assert re.match(r".*in\.ll:1:\d+: error: .*amdgpu-waves-per-eu", capsys.readouterr().err)
    assert output.read_text() == "old"


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-mtriple=x86_64-linux", "not for AMD GPUs"),
        ("-mcpu=gfx943", "gfx942"),
        ("-llvm-version=7", "use one of 20, 21, 22"),
        ("-amdgpu-atomic-optimizer-strategy=fast", "use one of iterative"),
        ("-amdgpu-indirect-call-specialization-threshold=-1", "whole number"),
        ("-o", "needs a value"),
        ("second.ll", "more than one input"),
    ],
)
def test_bad_flags_are_explained(flag, message, capsys):
    assert main([str(LIT / "opt/flags.ll"), flag]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", pass_names())
def test_every_pass_runs_alone(name, capsys):
    assert main(["-mcpu=gfx942", f"-passes={name}", str(LIT / "atomics/auto.ll")]) == 0
    assert "define void @global(" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "passes"),
    [
        *((f"attributor/{name}.ll", "amdgpu-attributor") for name in ("inputs", "ranges", "pointers")),
        *(
            (f"sinking/{name}.ll", "require<profile-summary>,function(codegenprepare)")
            for name in ("operands", "addresses")
        ),
        *(("atomics/strategies.ll", f"amdgpu-atomic-optimizer<strategy={name}>") for name in ("dpp", "iterative")),
    ],
)
@pytest.mark.parametrize("processor", ["gfx803", "gfx1100"])
def test_the_output_is_llvms(file, passes, processor, llvm, capsys):
    def as_llvm_reads(text):
        return re.sub(rb"(?m) *; preds.*|^(;|source_filename).*", b"", llvm("opt", "-S", stdin=text)).split()

    flags = ["-S", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-passes={passes}", str(LIT / file)]
    assert main(flags) == 0
    assert as_llvm_reads(capsys.readouterr().out) == as_llvm_reads(llvm("opt", *flags))
