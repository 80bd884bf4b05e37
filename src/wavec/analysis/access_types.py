"""Sorts the `!tbaa` tags of loads and stores into classes, such that accesses of different classes never overlap."""

from __future__ import annotations

from typing import Final

from wavec.ir.values import MetadataNode, MetadataString

ANY_TYPE: Final = 0
_MOST_CLASSES: Final = 30  # so that a set of them is a small number
_DEEPEST_TYPE: Final = 16


class AccessTypes:
    """Types form a tree whose root has `char` below it. A class is one branch of `char`, numbered from 1."""

    def __init__(self) -> None:
        self._of_tag: dict[MetadataNode, int] = {}
        self._of_branch: dict[str, int] = {}  # by name: two nodes that are written alike are one type
        self._root: str | None = None  # nothing is known between the types of different trees

    def class_of(self, tag: MetadataNode) -> int:
        found = self._of_tag.get(tag)
        if found is None:
            found = self._of_tag[tag] = self._classify(tag)
        return found

    def _classify(self, tag: MetadataNode) -> int:
        if len(tag.operands) < 3 or not isinstance(tag.operands[0], MetadataNode):
            return ANY_TYPE
        path: list[str] = []
        type = tag.operands[1]
        while isinstance(type, MetadataNode):
            size = len(type.operands)
            name = type.operands[0] if 1 <= size <= 3 else None
            if not isinstance(name, MetadataString) or len(path) > _DEEPEST_TYPE:
                return ANY_TYPE
            path.append(name.text)
            type = type.operands[1] if size > 1 else None
        if len(path) < 3 or len(self._of_branch) >= _MOST_CLASSES:
            return ANY_TYPE
        if self._root is None:
            self._root = path[-1]
        return self._of_branch.setdefault(path[-3], len(self._of_branch) + 1) if path[-1] == self._root else ANY_TYPE
