"""Register budgets and occupancy: how registers, LDS and work-group size limit the waves on one SIMD."""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir.metadata import metadata_integers
from wavec.ir.types import align_up
from wavec.ir.values import Function
from wavec.target.machine import Target

MAX_WORKGROUP_SIZE: Final = 1024
NAMED_VGPRS: Final = 256  # that an instruction can name; as many AGPRs where there are any
INIT_BUG_SGPRS: Final = 96  # processors with `sgpr-init-bug` must always allocate this many
_TRAP_SGPRS: Final = 16


class Hardware:
    """The sizes that one target's limits follow from."""

    def __init__(self, target: Target) -> None:
        generation = target.generation
        lanes = 64 // target.wave
        self.unified = target.has("gfx90a-insts")  # VGPRs and AGPRs share one file
        self.vgpr_block = 8 if self.unified else 4 * lanes  # the descriptor's unit
        if self.unified:
            self.max_waves, self.vgpr_file, self.vgpr_granule = 8, 512, 8
        elif generation < 10:
            self.max_waves, self.vgpr_file, self.vgpr_granule = 10, 256, 4
        elif not target.has("gfx10-3-insts"):
            self.max_waves, self.vgpr_file, self.vgpr_granule = 20, 512 * lanes, 4 * lanes
        elif target.has("allocate1_5xvgprs"):
            self.max_waves, self.vgpr_file, self.vgpr_granule = 16, 768 * lanes, 12 * lanes
        else:
            self.max_waves, self.vgpr_file, self.vgpr_granule = 16, 512 * lanes, 8 * lanes
        self.vgprs = 2 * NAMED_VGPRS if self.unified else NAMED_VGPRS  # the most for one wave

        self.sgpr_file = 800 if generation >= 8 else 512
        self.sgpr_granule = 16 if generation >= 8 else 8
        self.trap_sgprs = _TRAP_SGPRS if target.has("trap-handler") else 0
        self.fixed_sgprs = target.has("sgpr-init-bug")
        self.sgprs = (
            INIT_BUG_SGPRS if self.fixed_sgprs else 106 if generation >= 10 else 102 if generation >= 8 else 104
        )

        self.lds = 160 << 10 if target.has("addressablelocalmemorysize163840") else 64 << 10
        if target.has("addressablelocalmemorysize32768"):
            self.lds = 32 << 10
        self.lds_granule = 1280 if self.lds > 64 << 10 else self.lds // 128
        # A work-group's waves share one compute unit, or from gfx10 on a pair of them.
        paired = generation >= 10 and not target.has("cumode")
        self.simds = 2 if generation >= 10 and not paired else 4
        self.shared_lds = 2 * self.lds if paired else self.lds
        self.barriers = 32 if paired else 16

        # Scratch is allocated per wave, in granules that a register field counts.
        self.scratch_granule = 256 if generation >= 11 else 1024
        field_bits = 18 if generation >= 12 else 15 if generation == 11 else 13
        self.scratch = self.scratch_granule * ((1 << field_bits) - 1) // target.wave  # the most bytes per lane


_hardware: Final[dict[Target, Hardware]] = {}


def hardware(target: Target) -> Hardware:
    found = _hardware.get(target)
    if found is None:
        found = _hardware.setdefault(target, Hardware(target))
    return found


def _align_down(value: int, align: int) -> int:
    return value - value % align


def _divide_up(value: int, divisor: int) -> int:
    return (value + divisor - 1) // divisor


def total_vgprs(target: Target, vgprs: int, agprs: int) -> int:
    """What a wave takes from the vector register file."""
    return align_up(vgprs, 4) + agprs if agprs and hardware(target).unified else max(vgprs, agprs)


def waves_for_vgprs(target: Target, count: int) -> int:
    sizes = hardware(target)
    return max(1, min(sizes.max_waves, sizes.vgpr_file // align_up(max(count, 1), sizes.vgpr_granule)))


def vgprs_for_waves(target: Target, waves: int) -> int:
    """The most vector registers that leave room for so many waves; with the AGPRs where the file is unified."""
    sizes = hardware(target)
    return min(sizes.vgprs, _align_down(sizes.vgpr_file // waves, sizes.vgpr_granule))


def vgprs_to_cap_waves(target: Target, waves: int) -> int:
    """The fewest vector registers that keep a SIMD from holding more waves."""
    sizes = hardware(target)
    waves = max(waves, waves_for_vgprs(target, sizes.vgprs))
    most = _align_down(sizes.vgpr_file // waves, sizes.vgpr_granule)
    if waves >= sizes.max_waves or most == vgprs_for_waves(target, sizes.max_waves):
        return 0
    return min(sizes.vgprs, 1 + min(most - sizes.vgpr_granule, vgprs_for_waves(target, waves + 1)))


def vgpr_blocks(target: Target, count: int) -> int:
    return (max(count, 1) - 1) // hardware(target).vgpr_block


def sgpr_blocks(target: Target, count: int) -> int:
    """`count` includes the special SGPRs. From gfx10 on every wave has all SGPRs, and the field is zero."""
    return (max(count, 1) - 1) // 8 if target.generation < 10 else 0


def special_sgprs(target: Target, vcc: bool, flat_scratch: bool) -> int:
    """The SGPRs allocated after the numbered ones. They stack up as VCC, the XNACK mask, FLAT_SCRATCH."""
    if target.generation < 10:
        if flat_scratch or target.has("architected-flat-scratch"):
            return 6 if target.generation >= 8 else 4
        if target.has("xnack"):
            return 4
    return 2 if vcc else 0


def _reserved_sgprs(target: Target) -> int:
    return special_sgprs(target, True, target.has("flat-address-space"))


def _sgprs_per_wave(sizes: Hardware, waves: int) -> int:
    return _align_down(sizes.sgpr_file // waves - sizes.trap_sgprs, sizes.sgpr_granule)


def waves_for_allocated_sgprs(target: Target, count: int) -> int:
    """`count` includes the special SGPRs."""
    sizes = hardware(target)
    if target.generation >= 10:
        return sizes.max_waves
    if target.generation >= 8:
        return max(7, min(sizes.max_waves, sizes.sgpr_file // max(count, 1)))
    return max(5, min(sizes.max_waves, sizes.sgpr_file // align_up(max(count, 1), sizes.sgpr_granule)))


def waves_for_sgprs(target: Target, count: int) -> int:
    """`count` is of numbered SGPRs; all the special ones are taken to be in use."""
    return waves_for_allocated_sgprs(target, count + _reserved_sgprs(target))


def _allocated_sgprs_for_waves(target: Target, waves: int) -> int:
    sizes = hardware(target)
    if target.generation >= 10:
        return sizes.sgprs + 2
    if sizes.fixed_sgprs:
        return INIT_BUG_SGPRS
    return min(_sgprs_per_wave(sizes, waves), 112 if target.generation >= 8 else sizes.sgprs)


def sgprs_for_waves(target: Target, waves: int) -> int:
    """The most numbered SGPRs that leave room for so many waves."""
    return min(hardware(target).sgprs, _allocated_sgprs_for_waves(target, waves) - _reserved_sgprs(target))


def sgprs_to_cap_waves(target: Target, waves: int) -> int:
    """The fewest SGPRs, special ones included, that keep a SIMD from holding more waves."""
    sizes = hardware(target)
    if target.generation >= 10 or waves >= sizes.max_waves:
        return 0
    return min(sizes.sgprs, _sgprs_per_wave(sizes, waves + 1) + 1)


def waves_to_hold_workgroup(target: Target, size: int) -> int:
    """The waves per SIMD that one work-group needs."""
    return _divide_up(_divide_up(size, target.wave), hardware(target).simds)


def _resident_groups(sizes: Hardware, group_waves: int, lds: int) -> int:
    groups = sizes.max_waves * sizes.simds // group_waves
    if group_waves > 1:
        groups = min(groups, sizes.barriers)
    return min(groups, sizes.shared_lds // lds) if lds else groups


def waves_for_workgroups(target: Target, least_size: int, most_size: int, lds: int) -> int:
    """The most waves per SIMD that work-groups in this range of sizes reach, with so many bytes of LDS each."""
    sizes = hardware(target)
    small = _divide_up(least_size, target.wave)
    large = _divide_up(most_size, target.wave)
    groups = _resident_groups(sizes, small, lds)
    waves = large * _resident_groups(sizes, large, lds)
    if small * groups > waves:  # small groups do better, and may grow while as many of them fit
        waves = groups * min(large, sizes.max_waves * sizes.simds // groups)
    return max(1, min(sizes.max_waves, _divide_up(waves, sizes.simds)))


def integers_attribute(function: Function, name: str, least: int, most: int) -> list[int]:
    """The `least` to `most` numbers of an attribute such as "1,256"; none if the function lacks it."""
    text = function.attributes.strings.get(name)
    if text is None:
        return []
    try:
        numbers = [int(part, 0) if "x" in part else int(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if not least <= len(numbers) <= most or min(numbers) < 0 or max(numbers) >> 32:
        count = str(least) if least == most else f"{least} or {most}"
        message = f'"{name}"="{text}" on @{function.name} must be {count} unsigned numbers, with commas between'
        raise SourceError(message, function.position)
    return numbers


class Budget:
    """What one function may use, by its attributes and its LDS. `warnings` names each request that is not met."""

    def __init__(self, target: Target, function: Function, lds: int) -> None:
        self.target = target
        self.function = function
        self.warnings: list[str] = []
        self.least_workgroup_size = 1
        self.workgroup_size = MAX_WORKGROUP_SIZE
        self.required_shape: list[int] = []
        self.least_waves = 1
        self.most_waves = 1
        self.possible_waves = 1  # by work-group size and LDS alone
        self.vector_registers = 0  # VGPRs, with the AGPRs where the file is unified
        self.sgprs = 0  # numbered ones
        self.cause = ""  # of the limit on vector registers, for messages
        self._settle_waves(self._settle_workgroup(), lds)
        self._settle_vgprs()
        self._settle_sgprs()

    def _warn(self, attribute: str, reason: str) -> None:
        self.warnings.append(f'"{attribute}"="{self.function.attributes.strings[attribute]}" {reason}')

    def _settle_workgroup(self) -> bool:
        """Whether the function states its work-group size."""
        shape = metadata_integers(self.function, "reqd_work_group_size")
        if len(shape) == 3 and 0 < shape[0] * shape[1] * shape[2] <= MAX_WORKGROUP_SIZE:
            self.required_shape = shape
        stated = integers_attribute(self.function, "amdgpu-flat-work-group-size", 2, 2)
        if not stated:
            return False
        if not 1 <= stated[0] <= stated[1] <= MAX_WORKGROUP_SIZE:
            self._warn("amdgpu-flat-work-group-size", f"is ignored: it is no range within 1 to {MAX_WORKGROUP_SIZE}")
            return False
        self.least_workgroup_size = stated[0]
        self.workgroup_size = stated[1]
        return True

    def _allow_any_waves(self, lds: int) -> None:
        self.most_waves = waves_for_workgroups(self.target, self.least_workgroup_size, self.workgroup_size, lds)
        self.possible_waves = self.most_waves
        self.least_waves = min(self.most_waves, waves_to_hold_workgroup(self.target, self.workgroup_size))
        self.cause = f"a work-group size of {self.workgroup_size}"

    def _settle_waves(self, size_is_stated: bool, lds: int) -> None:
        name = "amdgpu-waves-per-eu"
        self._allow_any_waves(lds)
        request = integers_attribute(self.function, name, 1, 2)
        if not request or max(request) == 0:
            return
        sizes = hardware(self.target)
        least = request[0]
        most = request[1] if len(request) == 2 and request[1] else sizes.max_waves
        fitting = most * sizes.simds * self.target.wave
        shape = self.required_shape
        if not least <= most <= sizes.max_waves:
            self._warn(
                name, f"is ignored: it is no range within 1 to {sizes.max_waves}, the most on {self.target.name}"
            )
        elif least > self.most_waves:
            limit = f"{lds} bytes of LDS and {self.cause}" if lds else self.cause
            self._warn(name, f"is ignored: with {limit}, at most {self.most_waves} waves fit")
        elif least < self.least_waves and (size_is_stated or (shape and shape[0] * shape[1] * shape[2] > fitting)):
            if most < self.most_waves:
                self._warn(name, f"is ignored: {self.cause} needs at least {self.least_waves} waves")
        else:
            if fitting < self.workgroup_size and not size_is_stated:
                self.workgroup_size = fitting
                self._allow_any_waves(lds)
                self._warn(name, f"lowers the largest work-group from {MAX_WORKGROUP_SIZE} to {fitting} work-items")
            if least > self.least_waves:
                self.least_waves = least
                self.cause = f'"{name}" of at least {least}'
            self.most_waves = min(most, self.most_waves)

    def _settle_vgprs(self) -> None:
        name = "amdgpu-num-vgpr"
        most = vgprs_for_waves(self.target, self.least_waves)
        self.vector_registers = most
        request = integers_attribute(self.function, name, 1, 1)
        if not request or request[0] == 0:
            return
        wanted = request[0] * (2 if hardware(self.target).unified else 1)  # as many AGPRs again
        least = vgprs_to_cap_waves(self.target, self.most_waves)
        if wanted > most:
            self._warn(name, f"is lowered: {self.cause} allows {most} registers")
        elif wanted < least:
            self.vector_registers = least
            self._warn(name, f"is raised: at most {self.most_waves} waves means at least {least} registers")
        else:
            self.vector_registers = wanted
            self.cause = f'"{name}"'

    def _settle_sgprs(self) -> None:
        name = "amdgpu-num-sgpr"
        target = self.target
        self.sgprs = sgprs_for_waves(target, self.least_waves)
        request = integers_attribute(self.function, name, 1, 1)
        if not request or request[0] == 0:
            return
        least = max(_reserved_sgprs(target) + 1, sgprs_to_cap_waves(target, self.most_waves))
        most = _allocated_sgprs_for_waves(target, self.least_waves)
        if hardware(target).fixed_sgprs:
            self._warn(name, f"is ignored: {target.name} always allocates {INIT_BUG_SGPRS} SGPRs")
        elif not least <= request[0] <= most:
            self._warn(name, f"is ignored: {self.least_waves} to {self.most_waves} waves need {least} to {most} SGPRs")
        else:
            self.sgprs = min(self.sgprs, request[0] - _reserved_sgprs(target))


class Allocation:
    """The registers that each wave of a kernel is given, padded to keep its bound on waves, and their occupancy."""

    def __init__(self, budget: Budget, vector_registers: int, sgprs: int) -> None:
        """`sgprs` includes the special ones."""
        target = budget.target
        self.vgprs = max(1, vector_registers, vgprs_to_cap_waves(target, budget.most_waves))
        self.sgprs = max(1, sgprs, sgprs_to_cap_waves(target, budget.most_waves))
        if hardware(target).fixed_sgprs:
            self.sgprs = INIT_BUG_SGPRS
        by_registers = min(waves_for_vgprs(target, self.vgprs), waves_for_allocated_sgprs(target, self.sgprs))
        self.occupancy = min(budget.possible_waves, by_registers)
