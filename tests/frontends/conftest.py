import os

import pytest

# tinygrad reads its settings on import. Without a disk cache, every kernel is really compiled.
os.environ.update(CACHELEVEL="0", PARALLEL="0")


@pytest.fixture(autouse=True)
def fresh_triton_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
