"""Code objects and assembly files: what is read from them, their descriptors, and damaged ones."""

import json
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from check_samples import IR, MACHINES, compiled, rules

import wavec
import wavec.compiler
from wavec.cli import llc, main
from wavec.errors import InternalError

trials = runpy.run_path(str(Path(__file__).parents[2] / "scripts/check_mutants.py"))["trials"]
WAIT_FOR_LOADS, NOP = bytes.fromhex("700f8cbf"), bytes.fromhex("000080bf")


def link(llvm, tmp_path, assembly, target):
    (tmp_path / "k.o").write_bytes(
        llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", stdin=assembly)
    )
    llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    return (tmp_path / "k.hsaco").read_bytes()


def with_setting(assembly, name, value):
    changed, count = re.subn(rf"({re.escape(name)} +)\w+", rf"\g<1>{value}", assembly)
    assert count == 1
    return changed


@pytest.mark.parametrize(("target", "wave"), MACHINES)
def test_our_code_is_sound_in_both_forms(target, wave):
    code = compiled(target, wave)
    assert wavec.check(code.hsaco, fences=True) == wavec.check(code.asm, fences=True) == []


@pytest.mark.parametrize("target", ["gfx803", "gfx90a", "gfx942", "gfx1010", "gfx1100", "gfx1201"])
def test_llc_code_is_sound_in_both_forms(llvm, tmp_path, target):
    assembly = llvm("llc", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", stdin=IR)
    assert wavec.check(assembly) == wavec.check(link(llvm, tmp_path, assembly, target)) == []


@pytest.mark.parametrize(("target", "wave"), [("gfx803", 64), ("gfx942", 64), ("gfx1030", 32), ("gfx1201", 32)])
def test_mutants_are_caught(target, wave):
    results = list(trials(compiled(target, wave).asm, random.Random(1), 30))
    assert len(results) > 10
    assert [mutant for mutant, caught in results if not caught] == []


@pytest.mark.parametrize("target", ["gfx900", "gfx942", "gfx1100", "gfx1201"])
def test_barriers_with_no_fence_give_sound_code(target):
    bare = re.sub(r"(?m)^ *fence.*", "", IR)
    assert wavec.check(wavec.compile(bare, target, verify=True).hsaco) == []


def test_a_finding_in_a_code_object_has_both_addresses():
    finding = wavec.check(compiled().hsaco.replace(WAIT_FOR_LOADS, NOP))[0]
    assert finding.first.text.startswith("global_load_dword")
    assert finding.first.address < finding.second.address
    assert f"{finding.second.address:#08x}: {finding.second.text}\n    fix: insert `s_waitcnt vmcnt(0)`" in str(finding)


def test_an_unknown_instruction_is_not_passed_over():
    assert "unchecked-code" in rules(wavec.check(compiled().hsaco.replace(WAIT_FOR_LOADS, b"\xff" * 4)))
    assert rules(wavec.check("s_nop 0\n.long 0xbf810000", "gfx942")) == ["unchecked-code"]


def test_long_branches_are_followed(llvm, tmp_path):
    assembly = """.type f,@function
        f: s_waitcnt 0
        global_load_dword v0, v[8:9], off
        s_getpc_b64 s[4:5]
        .Lhere: s_add_u32 s4, s4, (.Lfar-.Lhere)&4294967295
        s_addc_u32 s5, s5, (.Lfar-.Lhere)>>32
        s_setpc_b64 s[4:5]
        .Lfar: v_mov_b32 v1, v0
        s_endpgm
        .Lend: .size f, .Lend-f"""
    assert rules(wavec.check(assembly, "gfx942")) == ["wait-for-load"]
    assert rules(wavec.check(link(llvm, tmp_path, assembly, "gfx942"))) == ["wait-for-load"]


@pytest.mark.parametrize(
    ("name", "value", "rule"),
    [
        (".amdhsa_next_free_vgpr", 1, "register-count"),
        (".amdhsa_next_free_sgpr", 1, "register-count"),
        (".amdhsa_user_sgpr_count", 1, "descriptor"),
        (".group_segment_fixed_size:", 4, "metadata"),
        (".kernarg_segment_size:", 4, "metadata"),
        (".wavefront_size:", 32, "metadata"),
        (".vgpr_count:", 200, "metadata"),
    ],
)
def test_a_wrong_descriptor_or_metadata_is_found(name, value, rule):
    assert rule in rules(wavec.check(with_setting(compiled("gfx900").asm, name, value)))


def test_a_callee_counts_against_the_descriptor(llvm, tmp_path):
    assembly = compiled("gfx900").asm.replace("\ts_setpc_b64", "\tv_mov_b32 v200, 0\n\ts_setpc_b64")
    for code in (assembly, link(llvm, tmp_path, assembly, "gfx900")):
        (finding,) = wavec.check(code)
        assert (finding.function, finding.problem.partition(",")[0]) == ("k", "v200 is used in scale")


def test_undefined_reads_are_reported_on_request():
    assembly = compiled().asm.replace("\nk:\n", "\nk:\nv_add_u32 v1, v0, v3\nv_add_u32 v1, v0, v1\n")
    assert wavec.check(assembly) == []
    assert wavec.check(assembly, undefined=True)[0].problem == "v3 is read, and no path has written it"


def test_text_as_an_editor_saves_it():
    assembly = compiled().asm.replace("s_waitcnt vmcnt(0)\n", "; wait ünd\n")
    assert wavec.check(b"\xef\xbb\xbf" + assembly.replace("\n", "\r\n").encode()) == wavec.check(assembly) != []


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("s_endpgm", None, "name the processor"),
        ("", "gfx942", "no instructions"),
        ("s_nop 0\nv_frob v0", "gfx942", "<input>:2:1: error: gfx942 has no instruction v_frob"),
        ("s_branch nowhere", "gfx942", "the label nowhere"),
        (".rept 2\ns_nop 0\n.endr", "gfx942", "assemble and link"),
        (".amdgpu_metadata\n[\n.end_amdgpu_metadata", "gfx942", "not YAML"),
        (None, None, "bytes or str"),
    ],
)
def test_bad_input_is_refused(text, target, message):
    with pytest.raises(wavec.Error, match=message):
        wavec.check(text, target)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a limit on the address space")
def test_a_huge_segment_takes_memory_only_in_a_launch():
    data = bytearray(compiled().hsaco)
    headers = range(64, 64 + 56 * data[56], 56)
    load = next(at for at in headers if data[at] == 1)
    data[load + 40 : load + 48] = (3 << 29).to_bytes(8, "little")
    script = "import resource as r, wavec.cli.main as m; r.setrlimit(r.RLIMIT_AS, (1 << 30,) * 2); m.main()"
    command = [sys.executable, "-c", script]
    assert (
        b"no findings" in subprocess.run([*command, "check", "-"], input=data, capture_output=True, check=True).stdout
    )
    done = subprocess.run([*command, "run", "-", "null", "null", "1"], input=data, capture_output=True, check=True)
    assert b"do not fit in memory" in done.stderr
    data[load + 16 : load + 24] = (1 << 28).to_bytes(8, "little")
    with pytest.raises(wavec.Error, match="bytes apart"):
        wavec.check(data)


def test_the_command(tmp_path, capsys):
    good, bad = tmp_path / "good.hsaco", tmp_path / "bad.s"
    good.write_bytes(compiled().hsaco)
    bad.write_text("ds_read_b32 v0, v1\nv_mov_b32 v2, v0\ns_endpgm\n")
    assert main.main(["check", str(good)]) == 0
    assert capsys.readouterr().out == f"{good}: no findings\n"
    assert main.main(["check", str(good), str(bad), "--target", "gfx942"]) == 1
    assert f"{bad}:2: <text>: v0 is read while its load may be in flight" in capsys.readouterr().out
    assert main.main(["check", str(bad), "-t", "gfx942", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["first"]["line"] == 1
    assert main.main(["check", str(tmp_path / "absent"), str(good)]) == 1
    assert "cannot read" in capsys.readouterr().err


def test_verify_runs_the_checker(tmp_path, monkeypatch):
    """The fault is put into the finished bytes, so this holds for the compiled build too."""
    build = wavec.compiler.CompiledModule

    def without_waits(*arguments):
        module = build(*arguments)
        text = module.output.file.text
        text.parts = [text.contents().replace(WAIT_FOR_LOADS, NOP)]
        return module

    monkeypatch.setattr(wavec.compiler, "CompiledModule", without_waits)
    assert wavec.check(wavec.compile(IR, "gfx942").hsaco)
    with pytest.raises(InternalError, match="wait-for-load"):
        wavec.compile(IR, "gfx942", verify=True)
    (tmp_path / "k.ll").write_text(IR)
    with pytest.raises(InternalError, match="wait-for-load"):
        llc.main(["-mcpu=gfx942", "-verify-machineinstrs", str(tmp_path / "k.ll")])
