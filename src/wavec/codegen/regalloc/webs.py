"""Groups values into webs, so that the allocator can put a tuple's dwords side by side from the start."""

from __future__ import annotations

from wavec.codegen.machine import SGPR, Inst, Reg, Web


def tuple_alignment(bank: int, size: int, even_vectors: bool) -> int:
    if size == 1:
        return 1
    if bank == SGPR:
        return 2 if size == 2 else 4
    return 2 if even_vectors else 1


def join(web: Web, reg: Reg, offset: int) -> None:
    reg.web = web
    reg.offset = offset
    web.members.append(reg)
    web.size = max(web.size, offset + 1)
    web.occupied |= 1 << offset
    if reg.uses > 1:
        web.lasting |= 1 << offset


def is_tied(parts: list[Reg], align: int) -> bool:
    """Whether the parts already lie in one web as the tuple needs them."""
    first = parts[0]
    web = first.web
    if web is None or first.offset % align:
        return False
    for index, part in enumerate(parts):
        if part.web is not web or part.offset != first.offset + index:
            return False
    web.align = max(web.align, align)
    return True


def find_host(parts: list[Reg], bank: int, align: int) -> tuple[Web, int]:
    """A web of one of the parts that has room for the others, or a new one; and the tuple's offset in it.

    A VGPR with one use is taken to be gone by the time another wants its place.
    """
    size = len(parts)
    for index, part in enumerate(parts):
        web = part.web
        start = part.offset - index
        if web is None or part.bank != bank or start < 0 or start % align or start + size > max(web.size, size):
            continue
        blocked = (web.occupied if bank == SGPR else web.lasting) >> start
        for other in range(size):
            if blocked >> other & 1 and not (parts[other].web is web and parts[other].offset == start + other):
                break
        else:
            web.align = max(web.align, align)
            return web, start
    return Web(align), 0


def try_to_join(host: Web, reg: Reg, offset: int, end: int) -> bool:
    """Put a value at an offset, with the rest of its web, unless that would collide or reach past `end`."""
    web = reg.web
    if web is None:
        join(host, reg, offset)
        return True
    if web is host:
        return reg.offset == offset
    shift = offset - reg.offset
    if (
        shift < 0
        or shift % web.align
        or shift + web.size > max(host.size, end)
        or web.occupied << shift & host.occupied
    ):
        return False
    host.align = max(host.align, web.align)
    for member in web.members:
        join(host, member, member.offset + shift)
    return True


def tie_accumulators(matrices: list[Inst]) -> None:
    """Sums that a loop rescales before it adds to them stay in one tuple: their phis join the rescaled values' web."""
    origins: dict[Reg, list[Reg]] = {}  # by a first result: what its chain of instructions started from
    for inst in matrices:
        start = inst.sizes[0] + inst.sizes[1]
        sums = origins.get(inst.uses[start]) or inst.uses[start : start + len(inst.defs)]
        origins[inst.defs[0]] = sums
        if inst.defs[0].phi is None:
            continue
        for result, origin in zip(inst.defs, sums):
            phi, web = result.phi, origin.web
            if phi is not None and web is not None and phi.reg.web is not web and phi.reg.block <= origin.block:
                join(web, phi.reg, origin.offset)
