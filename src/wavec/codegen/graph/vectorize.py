"""Merges neighbouring loads and stores, then fits every offset to its instruction.

Loads move up to the first of their run and stores down to the last, past accesses that cannot overlap them.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.access_types import ANY_TYPE
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.memory_paths import fit_offset, widest_access
from wavec.codegen.graph.nodes import MemoryNode, Node, NodeBlock
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.graph.uses import resolved
from wavec.codegen.machine import Access

_MOST_OPEN: Final = 24
_MOST_MEMBERS: Final = 64
_LARGEST_GAP: Final = 16  # bytes that a scalar load reads for nothing


class _Run:
    """Accesses that become one: `size` bytes from `members[0]` on, and for LDS perhaps a `second` such run."""

    def __init__(self, members: list[MemoryNode], size: int) -> None:
        self.members = members
        self.size = size
        self.offset = members[0].access.offset
        self.second: _Run | None = None


class _Group:
    """Loads, or stores, from one base that may all move to one another."""

    def __init__(self, first: MemoryNode) -> None:
        self.first = first
        self.members = [first]
        self.passed: list[Access] = []  # the stores to the same base that a later load would move across
        self.needs_type = False  # it has passed a store that only the type of its first load keeps apart


def vectorize(g: Pairs) -> None:
    merger = _Merger(g)
    for block in g.blocks:
        merger.run(block)


class _Merger:
    def __init__(self, g: Pairs) -> None:
        self.g = g
        self.open: list[_Group] = []
        self.runs: dict[Node, _Run | None] = {}  # by the node in whose place it goes; None for the other members

    def run(self, block: NodeBlock) -> None:
        g = self.g
        merges = g.context.options.opt_level > 0
        for node in block.nodes:
            if node.op < n.LOAD or node.visit != g.visits:
                continue
            if (
                isinstance(node, MemoryNode)
                and node.op != n.FENCE
                and node.path != n.BUFFER_PATH
                and (node.op == n.ATOMIC or not node.operation)
            ):
                node.access.base = int(node.args[0].id) << 24 | int(node.args[node.address_words - 1].id)
            if isinstance(node, MemoryNode) and node.op <= n.STORE and node.access.is_plain():
                if merges:
                    self._add(node)
            else:
                self._close_all(False)
        self._close_all(True)
        self._rebuild(block)

    def _add(self, node: MemoryNode) -> None:
        access = node.access
        home: _Group | None = None
        for group in self.open.copy():
            first = group.first
            same_base = access.base >= 0 and first.access.base == access.base
            if first.op == n.STORE:
                blocked = _overlaps(access, group.members) if same_base else access.may_overlap(first.access)
                if not same_base and not blocked:
                    blocked = _overlaps(access, group.members)
            elif node.op == n.STORE:
                blocked = not same_base and access.may_overlap(first.access)
                if same_base:
                    group.passed.append(access)
                elif access.has_other_type(first.access):
                    group.needs_type = True
            else:
                blocked = same_base and any(access.may_overlap(store) for store in group.passed)
            if blocked or max(len(group.members), len(group.passed)) >= _MOST_MEMBERS:
                self._close(group)
            elif same_base and first.op == node.op and first.path == node.path:
                home = group
        if node.operation or access.base < 0 or node.flags & n.GUARDED:
            return
        if home is not None and home.first.access.is_like(access):
            same_type = home.first.access.type_class == access.type_class
            if same_type or not home.needs_type:
                if not same_type:
                    home.first.access.type_class = ANY_TYPE
                home.members.append(node)
                return
        if len(self.open) >= _MOST_OPEN:
            self._close(self.open[0])
        own = _Group(node)
        for group in self.open:
            if node.op == n.LOAD and group.first.op == n.STORE and group.first.access.base == access.base:
                own.passed.extend([store.access for store in group.members])  # they may yet move down past it
        self.open.append(own)

    def _close_all(self, invariant_too: bool) -> None:
        for group in self.open.copy():
            if invariant_too or not group.first.access.invariant:
                self._close(group)

    def _close(self, group: _Group) -> None:
        self.open.remove(group)
        members = group.members
        if len(members) == 1:
            return
        for index in range(1, len(members)):  # nearly sorted already
            moving = members[index]
            while index and members[index - 1].access.offset > moving.access.offset:
                members[index] = members[index - 1]
                index -= 1
            members[index] = moving
        runs: list[_Run] = []
        start = 0
        while start < len(members):
            run = self._longest_run(members, start)
            start += len(run.members)
            if runs and self._pairs_with(runs[-1], run):
                runs[-1].second = run
            else:
                runs.append(run)
        for run in runs:
            all_members = run.members if run.second is None else run.members + run.second.members
            if len(all_members) > 1:
                leader = all_members[0]
                for member in all_members:
                    self.runs[member] = None
                    if (member.id < leader.id) == (member.op == n.LOAD):
                        leader = member
                self.runs[leader] = run

    def _longest_run(self, members: list[MemoryNode], start: int) -> _Run:
        first = members[start]
        access = first.access
        context = self.g.context
        is_scalar = first.path == n.SCALAR_PATH
        best, best_size = start + 1, access.size
        size = access.size
        for index in range(start + 1, len(members)):
            following = members[index].access
            distance = following.offset - access.offset
            if distance > size + (_LARGEST_GAP if is_scalar else 0) or distance & (min(following.size, 4) - 1):
                break
            size = max(size, distance + following.size)
            if size > (64 if is_scalar else 16):
                break
            padded = size
            if is_scalar and widest_access(context, first.path, size, 4) != size:
                # Reading on to the end of an aligned 16 bytes cannot fault.
                padded = 1 << size.bit_length()
                if access.align < 16 or padded - size >= 16:
                    continue
            if widest_access(context, first.path, padded, access.align) == padded:
                if first.path != n.LDS_PATH or access.align >= min(padded, 4):
                    best, best_size = index + 1, padded
        return _Run(members[start:best], best_size)

    def _pairs_with(self, earlier: _Run, run: _Run) -> bool:
        size = run.size
        if run.members[0].path != n.LDS_PATH or earlier.second is not None or earlier.size != size:
            return False
        if (size != 4 and size != 8) or min(earlier.members[0].access.align, run.members[0].access.align) < size:
            return False
        distance = run.offset - earlier.offset
        if distance <= 0 or distance % size or self.g.target.generation == 6:
            return False
        return distance // size < 256 or (distance % (64 * size) == 0 and distance // (64 * size) < 256)

    def _rebuild(self, block: NodeBlock) -> None:
        g = self.g
        old = block.nodes
        block.nodes = []
        g.block = block
        g.forget()
        for node in old:
            if node.visit != g.visits:
                continue
            if isinstance(node, MemoryNode):
                g.position = node.position
                if node in self.runs:
                    run = self.runs[node]
                    if run is not None:
                        self._merge(node, run)
                    continue
                fit_offset(g, node)
            elif node.op == n.PACK or node.op == n.FIELD_S:
                g.position = node.position
                if _simplify_after_merge(g, node):
                    continue
            elif n.AND <= node.op <= n.ASHR and node.args[0].replacement is not None and _shift_piece(g, node):
                continue
            block.nodes.append(node)

    def _merge(self, leader: MemoryNode, run: _Run) -> None:
        g = self.g
        second = run.second
        access = run.members[0].access.copy()
        access.size = run.size if second is None else 2 * run.size
        access.root = leader.access.root
        for member in run.members if second is None else run.members + second.members:
            if member.access.type_class != access.type_class:
                access.type_class = ANY_TYPE
        data: list[Node] = []
        if leader.op == n.STORE:
            data = _stored_words(g, run) if second is None else _stored_words(g, run) + _stored_words(g, second)
        node = g.memory(leader.op, leader.path, leader.args[: leader.address_words], data, access)
        g.block.nodes.pop()  # new address arithmetic must come first
        if second is not None:
            node.second_offset = second.offset
        fit_offset(g, node)
        g.block.nodes.append(node)
        if leader.op == n.LOAD:
            words = g.split(g.assume_below(node, 1 << min(32, 8 * access.size)), access.size >> 2)
            _replace_loads(g, run, words)
            if second is not None:
                _replace_loads(g, second, words[run.size >> 2 :])


def _overlaps(access: Access, members: list[MemoryNode]) -> bool:
    return any(access.may_overlap(member.access) for member in members)


def _stored_words(g: Pairs, run: _Run) -> list[Node]:
    words: list[Node] = []
    pieces: list[Node] = []  # the bytes of the word being filled
    for member in run.members:
        data = [resolved(word) for word in member.args[member.address_words :]]
        size = member.access.size
        if size >= 4:
            words.extend(data)
            continue
        pieces.extend(data if size == 1 else [data[0], g.lshr_by(data[0], 8)])
        if len(pieces) == 4:
            words.append(g.pack(g.pack(pieces[0], pieces[1], 8), g.pack(pieces[2], pieces[3], 8), 16))
            pieces = []
    return words or [g.pack(pieces[0], pieces[1], 8)]


def _replace_loads(g: Pairs, run: _Run, words: list[Node]) -> None:
    for member in run.members:
        distance = member.access.offset - run.offset
        size = member.access.size
        if size < 4:
            member.replacement = g.zero_extend(g.lshr_by(words[distance >> 2], 8 * (distance & 3)), 8 * size)
            continue
        for index, part in enumerate(member.words()):
            word = words[(distance >> 2) + index]
            word.zeros |= part.zeros
            part.replacement = word


def _load_into_halves(g: Pairs, pack: Node) -> bool:
    """The later of two 16-bit loads keeps the earlier's half. With ECC, a register is always written whole."""
    if not g.isa.has("ds_read_u16_d16_hi") or g.target.has("sramecc-support"):
        return False
    for half in pack.args:
        if not isinstance(half, MemoryNode) or half.op != n.LOAD or half.uses != 1 or half.block is not pack.block:
            return False
        if half.access.size != 2 or half.flags or half.operation or half.path == n.SCALAR_PATH:
            return False
    low, high = pack.args[0], pack.args[1]
    earlier, later = (low, high) if low.id < high.id else (high, low)
    high.flags |= n.TO_HIGH_HALF
    if later is low:
        low.flags |= n.TO_LOW_HALF
    later.args = later.args + [earlier]
    high.zeros, high.signs, later.zeros, later.signs = 0, 1, 0, 1
    pack.replacement = later
    return True


def _shift_piece(g: Pairs, node: Node) -> bool:
    """A mask or shift of a narrow piece of a merged load can work on the whole word."""
    piece, amount = resolved(node.args[0]), node.args[1]
    if amount.op != n.CONST or (piece.op != n.AND and piece.op != n.LSHR) or node.op == n.OR or node.op == n.XOR:
        return False
    g.position = node.position
    node.replacement = g.and_(piece, amount) if node.op == n.AND else g.shift(node.op, piece, amount)
    return True


def _simplify_after_merge(g: Pairs, node: Node) -> bool:
    """Packing the pieces of a merged load gives the load back, and a narrow load can extend its own sign."""
    first, last = node.args[0], node.args[-1]
    if first.replacement is None and last.replacement is None:
        if node.op == n.FIELD_S and isinstance(first, MemoryNode) and first.op == n.LOAD and first.uses == 1:
            if node.value == 8 * first.access.size << 8 and len(first.args) <= first.address_words + 1:
                first.flags |= n.SIGN_EXTENDS
                first.zeros, first.signs = 0, node.signs
                node.replacement = first
                return True
        return node.op == n.PACK and node.value == 16 and _load_into_halves(g, node)
    if node.op == n.PACK:
        node.replacement = g.pack(resolved(first), resolved(last), node.value)
    else:
        node.replacement = g.sign_extend(g.lshr_by(resolved(first), node.value & 255), node.value >> 8)
    return True
