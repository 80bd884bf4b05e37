"""Random control-flow graphs: nested statements, with jumps between any two blocks added afterwards."""

from __future__ import annotations

import random
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    """With no targets it returns. Every edge that leads back either counts a loop's trips, or spends fuel."""

    targets: list[Node] = field(default_factory=list)
    kind: str = "branch"  # or "switch", "latch" (the first target repeats) or "goto" (the first target costs fuel)
    counter: int = -1  # of a latch; a node of another kind sets this counter to zero
    index: int = -1
    loops: tuple[int, ...] = ()  # the counters of those that it lies in, if there are no jumps


class Graph:
    def __init__(self, rng: random.Random, statements: int, jumps: int) -> None:
        self._rng, self._left = rng, statements
        self.nodes: list[Node] = []
        self.counters = 0
        self._loops: tuple[int, ...] = ()
        last = self._add(Node())
        self.spine = [last]  # without jumps, each lane passes each of these once
        while self._left > 0:
            last = self._statement(last, 0)
            self.spine.append(last)
        for _ in range(jumps):
            self._jump()

    def _add(self, node: Node) -> Node:
        node.index, node.loops = len(self.nodes), self._loops
        self.nodes.append(node)
        return node

    def _body(self, first: Node, depth: int) -> Node:
        last = self._add(first)
        while self._left > 0 and depth < 3 and self._rng.random() < 0.45:
            last = self._statement(last, depth + 1)
        return last

    def _statement(self, before: Node, depth: int) -> Node:
        rng, after = self._rng, Node()
        self._left -= 1
        kind = rng.choice(["if", "if", "else", "else", "switch", "loop", "loop", "loop"])
        if kind == "loop":
            header = Node()
            before.targets, before.counter = [header], self.counters
            self.counters += 1
            self._loops += (before.counter,)
            latch = self._body(header, depth)
            if rng.random() < 0.4:
                latch.targets = [self._add(Node())]
                latch = latch.targets[0]
            latch.kind, latch.counter, latch.targets = "latch", before.counter, [header, after]
            self._loops = self._loops[:-1]
            return self._add(after)
        arms = [Node() for _ in range({"if": 1, "else": 2}.get(kind, rng.randint(2, 3)))]
        before.targets = rng.sample([*arms, after][:2], 2)
        if kind == "switch":
            before.kind, before.targets = kind, rng.sample([*arms, *rng.choices([*arms, after], k=2)], len(arms) + 2)
        for place, arm in enumerate(arms):
            self._body(arm, depth).targets = [rng.choice([after, after, after, *arms[place + 1 :]])]
        return self._add(after)

    def _jump(self) -> None:
        rng = self._rng
        sources = [node for node in self.nodes if len(node.targets) == 1]
        if sources:
            source = rng.choice(sources)
            target = self._add(Node()) if rng.random() < 0.2 else rng.choice(self.nodes[1:])
            source.targets.insert(0, target)
            source.kind = "goto" if target.index <= source.index else "branch"
