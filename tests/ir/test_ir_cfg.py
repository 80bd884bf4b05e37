import random

from wavec.ir.cfg import Dominators, predecessors, reverse_postorder


def reachable(succs, without=-1):
    seen, stack = set(), [0]
    while stack:
        node = stack.pop()
        if node != without and node not in seen:
            seen.add(node)
            stack += succs[node]
    return seen


def test_dominators_meet_their_definition_on_random_graphs():
    generator = random.Random(0)
    for _ in range(500):
        count = generator.randint(1, 14)
        succs = [generator.choices(range(count), k=generator.randint(0, 3)) for _ in range(count)]
        tree = Dominators(succs)
        live = reachable(succs)
        dominated = [live - reachable(succs, node) for node in range(count)]
        assert [{b for b in range(count) if tree.dominates(a, b)} for a in range(count)] == dominated
        assert sorted(tree.order) == sorted(live)
        for node in range(count):
            above = [a for a in range(count) if a != node and node in dominated[a]]
            assert tree.idom[node] == min(above, key=lambda a: len(dominated[a]), default=-1)
            assert tree.children[node] == [child for child in tree.order if tree.idom[child] == node]


def test_order_and_predecessors():
    succs = [[1, 2], [3], [3, 3], [0], [3]]
    assert reverse_postorder(succs) == [0, 2, 1, 3]
    assert predecessors(succs) == [[3], [0], [0], [1, 2, 2, 4], []]


def test_a_deep_nest_of_loops():
    count = 40_000
    succs = [[node + 1] + ([count - node] if node > count // 2 else []) for node in range(count)] + [[]]
    assert Dominators(succs).idom == list(range(-1, count))
