"""The installed build, which may be compiled, gives the bytes that the checkout gives when interpreted."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HASHES = """
import hashlib, wavec
from fuzz.kernels import Module
for seed in range(150):
    kernel = Module(seed)
    code = wavec.compile(kernel.text, kernel.setting.target, wave=kernel.setting.wave)
    print(seed, hashlib.sha256(code.hsaco).hexdigest())
"""


def hashes(hash_seed, *path):
    path = os.pathsep.join(map(str, filter(None, [*path, ROOT / "scripts"])))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": hash_seed}
    return subprocess.check_output([sys.executable, "-c", HASHES], env=environment, text=True).splitlines()


def test_both_builds_give_the_same_bytes():
    installed = hashes("1", os.environ.get("PYTHONPATH"))
    assert len(installed) == 150
    assert installed == hashes("2", ROOT / "src")
