import argparse

import numpy as np
import pytest
from emu_kernels import BUFFER, code_object

import wavec
from wavec.cli import run

SCALE = """
    s_load_dwordx4 s[8:11], s[0:1], 0
    s_load_dword s12, s[0:1], 16
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt 0
    global_load_dword v2, v1, s[8:9]
    s_waitcnt 0
    v_mul_f32 v2, s12, v2
    global_store_dword v1, v2, s[10:11]
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.hsaco").write_bytes(code_object(SCALE, parameters=[BUFFER, BUFFER, ("by_value", 4)]))

    def call(line):
        parser = argparse.ArgumentParser()
        run.add_arguments(parser)
        assert run.run(parser.parse_args(line.split())) == 0
        return capsys.readouterr().out

    return call


def test_results_are_summarised(command):
    assert command("k.hsaco --block 4 arange:f32:4 zeros:f32:2x2 -1.5").splitlines() == [
        "k on emulated gfx942: 9 wave-instructions",
        "argument 0, 4 float32: unchanged",
        "argument 1, 2x2 float32: [-0.0 -1.5 -3.0 -4.5]",
    ]


def test_long_results_are_shortened(command):
    assert "[2.0 2.0 2.0 2.0 2.0 2.0 ... 2.0 2.0], min 2.0, max 2.0, mean 2" in command(
        "k.hsaco ones:f32:64 random:f32:64 hex:00000040"
    )


def test_files_are_read_in_index_order_and_results_saved(command):
    x = np.arange(6, dtype=">f4").reshape(2, 3).T
    np.save("x.npy", x)
    command("k.hsaco x.npy f32:0,0,0,0,0,0 f32:2 --kernel k --block 6 --save out")
    assert np.load("out/arg1.npy").tolist() == (2 * x).ravel().tolist()


def test_ir_is_compiled_first(command, tmp_path):
    source = "define amdgpu_kernel void @put(ptr addrspace(1) %to, i64 %x) {\n  store i64 %x, ptr addrspace(1) %to\n"
    (tmp_path / "k.ll").write_text(source + "  ret void\n}\n")
    assert "1 int64: [-5]" in command("k.ll --target gfx1100 zeros:i64:1 -5")
    (tmp_path / "k.ll").write_text(source + "  ret nothing\n}\n")
    with pytest.raises(wavec.Error, match=r"^k\.ll:3:"):
        command("k.ll --target gfx1100 null 1")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("k.hsaco", "takes 3 arguments"),
        ("k.hsaco null null 1 -k other", "no kernel 'other'"),
        ("k.hsaco null null 1 --target gfx1100", "already compiled, for gfx942"),
        ("k.hsaco 5 null 1", "argument 0 cannot be '5': it is a buffer"),
        ("k.hsaco missing.npy null 1", "cannot read missing.npy"),
        ("k.hsaco text.npy null 1", "cannot be 'text.npy'"),
        ("k.hsaco zeros:f31:4 null 1", "'f31' is not a type"),
        ("k.hsaco zeros:f32 null 1", "is not a size"),
        ("k.hsaco zeros:f32:99999999999999 null 1", "at most"),
        ("k.hsaco null null f64:1", "has 4 bytes"),
        ("k.hsaco null null 99999999999", "cannot be '99999999999'"),
        ("k.hsaco null null 1e60", "cannot be '1e60'"),
        ("k.hsaco null null 1", "null pointer"),
    ],
)
def test_errors(command, tmp_path, line, words):
    (tmp_path / "text.npy").write_text("1, 2, 3\n")
    with pytest.raises(wavec.Error, match=words):
        command(line)
