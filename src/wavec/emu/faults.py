"""What can go wrong in a launch."""

from __future__ import annotations

from wavec.errors import Error


class LaunchError(Error):
    """The kernel name, grid or arguments do not fit the code object."""


class Fault(Error):
    """The code did something wrong. The scheduler fills in where, as the fault passes through it."""

    def __init__(self, problem: str, row: int = 0, lane: int | None = None, load: int | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.row = row  # which of the waves being stepped
        self.lane = lane
        self.load = load  # the address of the load that was not waited for
        self.kernel = ""
        self.address = 0
        self.instruction = ""
        self.group = (0, 0, 0)
        self.wave = 0  # within its work-group

    def __str__(self) -> str:
        lane = "no active lane" if self.lane is None else f"lane {self.lane}"
        return (
            f"{self.problem}; in kernel {self.kernel}, at {self.address:#x} `{self.instruction}`, "
            f"work-group {self.group}, wave {self.wave}, {lane}"
        )


class MemoryFault(Fault):
    """An access outside every buffer, or outside the lane's scratch."""


class MissingWait(Fault):
    """A load's result was used or overwritten before the wait that covers it."""


class RegisterFault(Fault):
    """A register beyond the count in the kernel descriptor."""


class UnknownInstruction(Fault):
    """Bytes that are no instruction, or an instruction that the emulator has no rule for."""


class BarrierDeadlock(Fault):
    """A barrier that can never complete."""


class StepLimitExceeded(Fault):
    """A wave ran more instructions than allowed, or is in a loop that it can never leave."""


class Trap(Fault):
    """The kernel ran `s_trap`, as a failed assertion does."""
