"""The examples, run as a user runs them."""

import re

import numpy as np
import pytest
from frontend_support import EXAMPLES, python, require


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_flash_attention(target):
    require("triton")
    assert f"on {target} matches NumPy" in python(EXAMPLES / "triton_attention.py", target)


def test_matmul():
    require("triton")
    assert "matches NumPy" in python(EXAMPLES / "triton_matmul.py", "gfx942", 256)


def test_softmax_under_pytest():
    require("triton")
    assert "5 passed" in python("-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "test_triton_softmax.py")


def test_the_manual(tmp_path):
    require("triton")
    require("tinygrad")
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", (EXAMPLES.parent / "docs/frontends.md").read_text())
    (tmp_path / "test_page.py").write_text("\n".join(blocks))
    assert "5 passed" in python("-m", "pytest", "-p", "no:cacheprovider", tmp_path / "test_page.py")


@pytest.mark.usefixtures("llvm")
@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_hip_and_opencl(target):
    assert python(EXAMPLES / "clang_kernels.py", target, CLANG="clang-22").count("matches NumPy") == 2


@pytest.mark.usefixtures("llvm")
def test_convnet_trains_with_the_losses_of_the_cpu():
    require("tinygrad")
    script = EXAMPLES / "tinygrad_convnet.py"
    on_cpu = f"import runpy; print(*runpy.run_path({str(script)!r})['train']())"
    expected = np.array(python("-c", on_cpu, DEV="CPU:CLANG", CC="clang-22").split(), float)
    assert expected[-1] < expected[0] / 2
    for target in ("gfx942", "gfx1100"):
        losses = np.array(python(script, target).split()[1:], float)
        np.testing.assert_allclose(losses, expected, rtol=1e-4)


@pytest.mark.parametrize("package", ["tinygrad", "triton"])
def test_a_missing_front_end_says_what_to_install(package):
    program = f"""
import sys
sys.modules["{package}"] = None
try:
    import wavec.{package}
except ModuleNotFoundError as error:
    print(error)
"""
    assert f"pip install 'wavec[{package}]'" in python("-c", program)
