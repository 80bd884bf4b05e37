"""The machine that code is made for: a processor with its wave size and features settled."""

from __future__ import annotations


class Target:
    """`xnack` and `sramecc` are among the features unless they are unsupported or switched off."""

    def __init__(self, name: str, generation: int, wave: int, features: frozenset[str]) -> None:
        self.name = name  # "gfx942"
        self.generation = generation  # 6 to 12
        self.wave = wave
        self.features = features  # by LLVM's names, where LLVM has one
        self.id = name  # with the settings that the code depends on: "gfx90a:xnack-"
        self.elf_flags = 0

    def has(self, feature: str) -> bool:
        return feature in self.features
