"""What a report states. These classes are also the layout of its JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Place:
    """An IR instruction. `ir_line` is 0 for what the compiler added, and `line` is 0 without debug information."""

    ir_line: int = 0
    name: str = ""
    operation: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Usage:
    """The figures of the code object's metadata, and what follows from them. `vgprs` includes the AGPRs."""

    vgprs: int
    agprs: int
    sgprs: int
    lds: int
    scratch: int
    vgpr_spills: int
    sgpr_spills: int
    callee_spills: int
    dynamic_lds: int
    occupancy: int
    instructions: int
    compare_and_swaps: int

    @property
    def spills(self) -> int:
        return self.vgpr_spills + self.sgpr_spills + self.callee_spills


@dataclass(frozen=True)
class Limit:
    """How many waves one resource allows. `next_step` is the most of it that allows more than the kernel has."""

    resource: str
    used: int
    waves: int
    is_binding: bool
    next_step: int | None = None


@dataclass(frozen=True)
class Budget:
    vgprs: int
    agprs: int
    sgprs: int
    cause: str


@dataclass(frozen=True)
class Value:
    place: Place
    registers: int


@dataclass(frozen=True)
class Group:
    """Values from one source line; without debug information, those of one IR block that are made alike."""

    registers: int
    role: str
    values: list[Value]


@dataclass(frozen=True)
class Peak:
    """Where a function would need the most registers if nothing were spilled."""

    function: str
    bank: str
    registers: int
    budget: int
    place: Place
    loop_depth: int
    groups: list[Group]


@dataclass(frozen=True)
class Transfer:
    place: Place
    loop_depth: int
    registers: int


@dataclass(frozen=True)
class Spill:
    """An IR value that leaves its registers. Values with the same `group` have the same origin, as in `Group`."""

    function: str
    bank: str
    home: str
    value: Place
    group: int
    stores: list[Transfer]
    reloads: list[Transfer]


@dataclass(frozen=True)
class Variable:
    """One that lives in memory. `size` is in bytes, and 0 where the IR does not state it."""

    space: str
    size: int
    place: Place


@dataclass(frozen=True)
class Input:
    name: str
    cost: str
    calls: list[str]  # from the kernel to the function that needs it
    reason: str
    place: Place


@dataclass(frozen=True)
class Atomic:
    function: str
    place: Place
    decisions: list[str]
    instructions: list[str]
    is_loop: bool


@dataclass(frozen=True)
class Loop:
    """A loop of the machine code. Its counts include the loops inside it."""

    function: str
    depth: int
    start: int  # the number of instructions before it in the function
    place: Place
    instructions: int
    mix: dict[str, int]
    waits: dict[str, int]


@dataclass(frozen=True)
class Callee:
    name: str
    vgprs: int
    sgprs: int
    frame: int
    spills: int
    budget: Budget


@dataclass(frozen=True)
class Trial:
    """A change, and what compiling with it gave: `usage`, or else `error`."""

    change: str
    usage: Usage | None
    error: str = ""


@dataclass(frozen=True)
class SweepRow:
    waves_per_eu: int
    budget: int
    usage: Usage | None
    error: str = ""


@dataclass
class Kernel:
    name: str
    target: str
    wave: int
    usage: Usage
    most_waves: int  # that the hardware holds
    limits: list[Limit]
    inputs: list[Input]
    loops: list[Loop]
    budget: Budget | None = None  # a code object tells nothing of this or the rest
    least_vgprs: int | None = None  # that are live at once before the scheduler uses spare ones to hide latency
    peaks: list[Peak] = field(default_factory=list)
    spills: list[Spill] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    callees: list[Callee] = field(default_factory=list)
    atomics: list[Atomic] = field(default_factory=list)
    advice: list[Trial] = field(default_factory=list)
    rejected: list[Trial] = field(default_factory=list)
    sweep: list[SweepRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def as_json(facts: object) -> dict[str, Any]:
    """For the `default` of `json.dumps`, which is several times quicker than `dataclasses.asdict`."""
    return vars(facts)
