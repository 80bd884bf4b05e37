"""One register file while it is being assigned: what each register holds, and how to make room.

There is no separate spiller. When nothing is free, the value whose next use is furthest away is evicted (Belady's
rule). A value is stored at most once, as late as possible in the block that defines it, so its slot is valid
wherever the value is.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64, u8

from wavec.codegen import machine as m
from wavec.codegen.convention import is_callee_saved
from wavec.codegen.machine import Inst, MachineFunction, Reg, Spill
from wavec.codegen.regalloc.distances import Distances
from wavec.errors import InternalError, SourceError
from wavec.isa import instruction as i
from wavec.isa.instruction import NONE, VCC

RESERVED: Final = Reg(m.FIXED, -1, NONE)
TEMPORARY: Final = Reg(m.FIXED, -1, NONE)  # a copy that lasts for one instruction
FOREVER: Final = 1 << 30
_MOST_OWNERS: Final = 8
_GROUP: Final = 4  # dwords that one scratch instruction moves


class RegisterFile:
    def __init__(self, function: MachineFunction, bank: int, first: int, end: int) -> None:
        self.function = function
        self.bank: i32 = bank
        self.first = first
        self.end = end
        self.soft_end = end  # going past it costs occupancy
        self.is_tight = False  # the pressure comes close to `soft_end`
        self.top = first  # one more than the highest register used
        self.lowest_free = first  # or lower
        size = max(end, i.AGPR0)
        self.held: list[Reg | None] = [None] * size
        self.is_taken = vec[u8]([0] * size)  # whether `held` has a value: quicker to search
        self.locked = vec[i32]([-1] * size)  # the position of the last instruction that needed it where it is
        self.promised = vec[i32]([-1] * size)  # the position until which it is kept for a tuple or a phi
        self.used = [False] * size
        self.position: i32 = 0
        self.block: i32 = 0
        self.out: list[Inst] = []
        self.late_stores: dict[int, list[Inst]] = {}  # by block
        self.on_edge = False  # then values only change places: the edge's copies will move them
        self.distances = Distances(function)
        self.move_name = "s_mov_b32" if bank == m.SGPR else "v_mov_b32"

    def hold(self, reg: Reg, code: int) -> None:
        self.held[code] = reg
        self.is_taken[code] = 1

    def take(self, reg: Reg, code: int) -> None:
        self.hold(reg, code)
        if reg.bank == self.bank:
            reg.code = code
        self.note_use(code)

    def lock(self, code: i64, size: i64) -> None:
        for at in range(code, code + size):
            self.locked[at] = self.position

    def note_use(self, code: int) -> None:
        self.used[code] = True
        if code >= self.top and not VCC <= code <= i.VCC_HI:
            self.top = code + 1

    def free(self, code: int) -> None:
        self.held[code] = None
        self.is_taken[code] = 0
        if code < self.lowest_free:
            self.lowest_free = code

    def release(self, reg: Reg) -> None:
        if reg.code != NONE:
            self.free(reg.code)
            reg.code = NONE

    def is_free(self, code: int, size: int) -> bool:
        if code < self.first or (code + size > self.soft_end and not (code >= VCC and code + size <= VCC + 2)):
            return False
        return not any(self.is_taken[at] for at in range(i64(code), i64(code + size)))

    def find(self, size: i64, align: i64, preserved: bool, unlocked: bool = False) -> int:
        """The lowest free registers, by preference ones that are promised to nothing; or NONE."""
        if size > 2 and self.is_tight and not preserved:
            from_top = self._find_from_top(size, unlocked)
            if from_top != NONE:
                return from_top
        is_taken = self.is_taken
        code: i64 = self.lowest_free
        end: i64 = self.soft_end
        while code < end and is_taken[code]:
            code += 1
        self.lowest_free = code
        code += -code & align - 1
        if preserved:
            end = self.end
        position = self.position
        fallback: i64 = NONE
        while code + size <= end:
            promised = False
            for at in range(code, code + size):
                if is_taken[at] or (unlocked and self.locked[at] == position):
                    break
                if preserved and not is_callee_saved(at):
                    break
                until = self.promised[at]
                promised = promised or (until > position and not (preserved and until == FOREVER))
            else:
                if not promised:
                    return code
                if fallback == NONE:
                    fallback = code
            code += align
        return fallback

    def _find_from_top(self, size: int, unlocked: bool) -> int:
        """Wide tuples on a grid of their own size, away from the single values, leave the fewest useless gaps."""
        step = 8 if size > 4 else 4
        best = NONE
        for code in range((self.soft_end - size) // step * step, self.first - 1, -step):
            for at in range(code, code + size):
                if self.is_taken[at] or self.promised[at] > self.position:
                    break
                if unlocked and self.locked[at] == self.position:
                    break
            else:
                if step == 8 or code ^ 4 >= self.soft_end or self.is_taken[code ^ 4]:
                    return code
                best = code if best == NONE else best
        return best

    def make_room(self, size: int, align: int, for_operand: bool) -> int:
        """Free registers: a gap, else by moving neighbours, else by growing, else by evicting."""
        code = self.find(size, align, False, for_operand)
        if code != NONE:
            return code
        spare = self.count_free()
        if spare < size and self.soft_end < self.end:
            self.grow()
            return self.make_room(size, align, for_operand)
        self.evict_furthest(size - spare)
        code = self._cheapest_window(size, align, for_operand)
        if code == NONE:
            if self.soft_end < self.end:
                self.grow()
                return self.make_room(size, align, for_operand)
            kind = "SGPRs" if self.bank == m.SGPR else "VGPRs"
            raise SourceError(
                f"an instruction needs more than the {self.end - self.first} {kind} that the budget allows"
            )
        self.clear(code, size)
        return code

    def count_free(self) -> int:
        is_taken = self.is_taken
        count: i64 = 0
        for code in range(i64(self.first), i64(self.soft_end)):
            count += 1 - i64(is_taken[code])
        return count

    def grow(self) -> None:
        self.soft_end = min(self.end, self.soft_end + 4)

    def _cheapest_window(self, size: i64, align: i64, for_operand: bool) -> int:
        best: i64 = NONE
        least: i64 = FOREVER
        code = i64(self.first) + align - 1 & -align
        while code + size <= self.soft_end and least:
            taken: i64 = 0
            for at in range(code, code + size):
                taken += i64(self.is_taken[at])
            if taken < least:
                cost = self._cost_to_clear(code, size, for_operand)
                if cost < least:
                    best, least = code, cost
            code += align
        return best

    def _cost_to_clear(self, code: i64, size: i64, for_operand: bool) -> i64:
        """At least one for each register that is taken."""
        cost: i64 = 0
        for at in range(code, code + size):
            reg = self.held[at]
            if reg is RESERVED or (self.locked[at] == self.position and (for_operand or reg is not None)):
                return FOREVER
            if reg is not None:
                cost += 1 if reg.web is None else 3
        return cost

    def clear(self, code: int, size: int) -> None:
        """Move whatever these registers hold somewhere else, and lock them."""
        self.lock(code, size)
        for at in range(code, code + size):
            reg = self.held[at]
            if reg is not None:
                self.displace(reg, False)
        if self.on_edge:  # there is no instruction to keep them for
            for at in range(code, code + size):
                self.locked[at] = -1

    def displace(self, reg: Reg, preserved: bool) -> None:
        web = reg.web
        code = NONE
        if web is not None and web.size <= _GROUP:  # its neighbours will probably follow it
            code = web.base + reg.offset
            if web.base < 0 or not self.is_free(code, 1) or self.locked[code] == self.position or preserved:
                web.base = self.find(web.size, web.align, preserved, True)
                code = NONE if web.base == NONE else web.base + reg.offset
            if preserved and code != NONE:
                web.base = -1
        if code == NONE:
            code = self.find(1, 1, preserved, True)
        while code == NONE and not preserved and self.soft_end < self.end:
            self.grow()
            code = self.find(1, 1, False, True)
        if code == NONE and not preserved and self.bank == m.VGPR and self.evict_furthest(1, 2 * self.distance(reg)):
            code = self.find(1, 1, False, True)
        if code == NONE:
            self.evict(reg)
        else:
            self.move(reg, code)

    def move(self, reg: Reg, code: int) -> None:
        """Make `code` the value's register."""
        if not self.on_edge:
            self.copy(reg, code)
        self.release(reg)
        self.take(reg, code)

    def copy(self, reg: Reg, code: int) -> None:
        constant = reg.constant
        if constant is not None:
            if constant.bank == m.LITERAL_BANK:
                self.out.append(self.constant_move(code, constant.code))
        elif reg.code != NONE:
            self.out.append(self.function.make(self.move_name, code, reg.code))
        else:
            self.out.append(reload(code, reg.spill))

    def constant_move(self, code: int, value: int) -> Inst:
        return self.function.with_constant(self.function.make(self.move_name, code), 0, value)

    def evict_furthest(self, wanted: int, beyond: int = -1) -> int:
        """Free so many registers, of values that are not needed within `beyond`. Returns how many it freed."""
        if wanted <= 0:
            return 0
        held = self.held[self.first : self.soft_end]
        distances = vec[i64]([-1] * len(held))
        for index, reg in enumerate(held):
            if reg is not None and reg.bank == self.bank and self.locked[reg.code] != self.position:
                distances[index] = self.distance(reg)
        freed = 0
        while freed < wanted:
            best: i64 = NONE
            furthest: i64 = beyond
            for at in range(len(distances)):
                if distances[at] > furthest:
                    best, furthest = at, distances[at]
            chosen = None if best == NONE else held[best]
            if chosen is None:
                break
            group = self._neighbours(chosen, furthest) if self.bank == m.VGPR and chosen.constant is None else [chosen]
            for member in group:
                distances[member.code - self.first] = -1
            self._evict_together(group)
            freed += len(group)
        return freed

    def _evict_together(self, group: list[Reg]) -> None:
        previous: Spill | None = None
        for reg in group:
            is_new = reg.spill is None
            self.evict(reg)
            spill = reg.spill if is_new and reg.spill is not None and len(reg.spill.owners) == 1 else None
            if spill is not None and previous is not None:
                previous.following = spill
                spill.follows = True
            previous = spill

    def _neighbours(self, reg: Reg, distance: int) -> list[Reg]:
        """The value with those beside it that are needed about as late: one instruction can store them all."""
        start = reg.code - (reg.offset % _GROUP if reg.web is not None else reg.code % _GROUP)
        group: list[Reg] = []
        for code in range(max(start, self.first), min(start + _GROUP, self.soft_end)):
            other = self.held[code]
            if other is not None and other.bank == self.bank and self.locked[code] != self.position:
                if other.constant is None and 4 * self.distance(other) >= 3 * distance:
                    group.append(other)
                    continue
            if code > reg.code:
                break
            group = []
        return group

    def distance(self, reg: Reg) -> int:
        """To the next use, stretched for values that leave at no cost."""
        distance = self.distances.to_next_use(reg, self.block, self.position)
        return 8 * distance if reg.constant is not None else 2 * distance if reg.spill is not None else distance

    def evict(self, reg: Reg) -> None:
        if not self.on_edge:
            self.store(reg)
        self.release(reg)

    def store(self, reg: Reg, at_end: bool = False) -> None:
        if reg.spill is not None or reg.constant is not None:
            return
        home = reg.spill = (self.home_of_phi(reg) if reg.block == self.block else None) or self.function.new_spill()
        home.owners.append(reg)
        if reg.block == self.block and not at_end:
            self.out.append(spill(reg.code, home))
        else:
            self.late_stores.setdefault(reg.block, []).append(spill(reg.exit_code, home))

    def home_of_phi(self, reg: Reg) -> Spill | None:
        """The home of the phi that the value flows into, if nothing else needs it now or while the value does."""
        phi = reg.phi
        home = None if phi is None else phi.reg.spill
        if home is None or len(home.owners) > _MOST_OWNERS:
            return None
        for owner in home.owners:
            if (owner.block == self.block or owner.entered == self.block) and owner.last >= self.position:
                return None
            if owner.block > self.block and reg in self.function.blocks[owner.block].live_in:
                return None
        return home


def spill(code: int, home: Spill | None) -> Inst:
    inst = Inst(m.SPILL)
    inst.src0 = code
    inst.spill = home
    return inst


def reload(code: int, home: Spill | None) -> Inst:
    if home is None:
        raise InternalError("a value is used that is neither in a register nor spilled")
    inst = Inst(m.RELOAD)
    inst.dst = code
    inst.spill = home
    return inst
