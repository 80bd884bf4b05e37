"""The machine that code is made for: a processor with its wave size and features settled."""

from __future__ import annotations


class Target:
    def __init__(self, name: str, generation: int, wave: int, features: frozenset[str]) -> None:
        self.name = name  # "gfx942"
        self.generation = generation  # 6 to 12
        self.wave = wave
        self.features = features  # by LLVM's names, where LLVM has one

    def has(self, feature: str) -> bool:
        return feature in self.features
