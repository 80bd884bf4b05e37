"""What each way of reaching memory can do: access sizes and immediate offsets."""

from __future__ import annotations

from wavec.codegen.context import FunctionContext
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_SECOND, MemoryNode, Node
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.graph.sums import add_term
from wavec.codegen.graph.uses import resolved
from wavec.isa import instruction as i
from wavec.isa.table import InstructionSet, offset_range
from wavec.target.machine import Target


def uses_scratch_instructions(target: Target) -> bool:
    """Else scratch goes through a buffer resource in s[0:3], and stack pointers count bytes of the whole wave."""
    return target.has("architected-flat-scratch")


def widest_access(context: FunctionContext, path: int, size: int, align: int) -> int:
    """The most bytes, up to `size`, that one instruction moves at this alignment."""
    target = context.target
    if path == n.SCALAR_PATH:
        # The result must fit on one side of the address, wherever in a small budget that lies.
        most = 64 if context.max_sgprs >= 48 else 32 if context.max_sgprs >= 28 else 16
        return 12 if size == 12 and target.generation >= 12 else min(most, 1 << (size.bit_length() - 1))
    if align < 4 and size > align and not _allows_unaligned(target, path):
        return align
    if size < 8:
        return 1 << (size.bit_length() - 1)
    if path == n.SCRATCH_PATH and not uses_scratch_instructions(target):
        return 4  # the buffer is swizzled in dwords
    if path == n.LDS_PATH:
        # Below natural alignment, two-address instructions move two aligned halves.
        if align < 4 or (target.generation == 6 and align < 8):
            return 4
        if target.generation == 6 or size < 12 or align < 8 or (size < 16 and align < 16):
            return 8
    return 16 if size >= 16 else 12 if size >= 12 and target.generation > 6 else 8


def _allows_unaligned(target: Target, path: int) -> bool:
    if not target.has("unaligned-access-mode"):
        return False
    if path == n.LDS_PATH:
        return target.has("unaligned-ds-access")
    return path == n.GLOBAL_PATH or target.has("unaligned-scratch-access")


def format_of(isa: InstructionSet, path: int) -> int:
    if path == n.GLOBAL_PATH:
        return i.GLOBAL if isa.has("global_load_dword") else i.FLAT if isa.has("flat_load_dword") else i.MUBUF
    if path == n.SCRATCH_PATH:
        return i.SCRATCH if uses_scratch_instructions(isa.target) else i.MUBUF
    if path == n.SCALAR_PATH:
        return i.SMEM
    return i.DS if path == n.LDS_PATH else i.FLAT if path == n.FLAT_PATH else i.MUBUF


def fit_offset(g: Pairs, node: MemoryNode) -> None:
    """Set `node.immediate`, and add to the address what that cannot hold. Neighbours get the same rest to share."""
    access = node.access
    path = node.path
    offset = access.offset
    if node.op == n.FENCE or node.operation == "lds":
        node.immediate = offset
        return
    count = 1 if path == n.BUFFER_PATH else node.address_words
    base = [resolved(word) for word in node.args[:count]]
    if path == n.SCRATCH_PATH and base[0].op == n.FRAME:
        offset += base[0].value
        base = [g.frame_address(0)]
    if path == n.LDS_PATH and node.second_offset == NO_SECOND and access.size >= 8 and node.op != n.ATOMIC:
        if access.align < access.size and access.size != 12:
            node.second_offset = offset + access.size // 2
    immediate = 0
    if node.second_offset != NO_SECOND:
        immediate = _first_of_two(offset, node.second_offset - offset, access.size // 2, _adds_offset(g, path, base[0]))
    elif path == n.FLAT_PATH:  # the register alone chooses the kind of memory, so it must stay in the object
        least, most = offset_range(g.isa, format_of(g.isa, path))
        immediate = offset - access.inside if least <= offset - access.inside <= most else 0
    elif _adds_offset(g, path, base[0]):
        least, most = offset_range(g.isa, format_of(g.isa, path))
        if least <= offset <= most:
            immediate = offset
        elif offset > 0:
            immediate = offset & ((1 << most.bit_length()) - 1)
    if path == n.SCALAR_PATH:  # each part of its address loses its two low bits
        immediate &= ~3
    node.immediate = immediate
    if offset != immediate:
        base = add_term(g, base, g.const_words(offset - immediate, count))
    node.args[:count] = base


def _adds_offset(g: Pairs, path: int, base: Node) -> bool:
    """Some units check the register's part of an address alone, so it must not be negative."""
    generation = g.target.generation
    checked = (path == n.SCRATCH_PATH and generation < 12) or (path == n.LDS_PATH and generation == 6)
    return not checked or base.zeros & n.SIGN != 0 or base.op == n.SPECIAL


def _first_of_two(offset: int, distance: int, size: int, may_add: bool) -> int:
    """A two-address instruction holds two 8-bit counts of elements, or of 64 elements."""
    if offset < 0 or offset % size or not may_add:
        return 0
    if distance % (64 * size) == 0 and offset % (64 * size) == 0 and offset + distance < 256 * 64 * size:
        return offset
    for window in (256 * size, 128 * size):
        if offset % window + distance < 256 * size:
            return offset % window
    return 0
