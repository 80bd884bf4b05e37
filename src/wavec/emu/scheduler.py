"""Decides which waves run next.

Work-groups run in batches. Within a batch, the waves at the lowest address run together, so that those that fell
behind at a branch catch up with the others. Waves that seem to wait for another wave step aside at their next jump
back, and a batch that keeps doing so steps aside for further batches.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.dispatch import Dispatch
from wavec.emu.faults import BarrierDeadlock, Fault, MissingWait, StepLimitExceeded
from wavec.emu.operands import register_name
from wavec.emu.program import Operation
from wavec.emu.races import Race, RaceWatcher
from wavec.emu.waves import GPR_INDEXING, Signal
from wavec.isa.instruction import M0

Progress = Callable[[int, int], object]  # takes the number of finished work-groups, and of all
Races = dict[object, Race] | None  # collects one for each pair of instructions; None if they are not wanted

READY, STEPPED_ASIDE, AT_BARRIER, ENDED = range(4)
NEVER = 1 << 62
JUMPS_PER_TURN = 256  # back, before a loop that shows no sign of waiting steps aside anyway
ROUNDS_PER_TURN = 16  # times that all of a batch's waves step aside, before the batch does
RESIDENT_BYTES = 512 << 20
RESIDENT_BATCHES = 16


class Outcome(Enum):
    DONE = auto()
    BUSY = auto()
    STUCK = auto()  # nothing will change until another batch writes to memory


class Batch:
    """Work-groups that are resident together."""

    def __init__(self, dispatch: Dispatch, first_group: int, groups: int, max_steps: int, races: Races) -> None:
        self.dispatch, self.program = dispatch, dispatch.program
        self.first_group, self.groups, self.max_steps = first_group, groups, max_steps
        self.waves = waves = dispatch.start(first_group, groups)
        self.addresses = np.full(waves.count, dispatch.entry)
        self.states = np.full(waves.count, READY)
        self.steps = np.zeros(waves.count, np.int64)
        self.signals = np.zeros(waves.count, np.int64)  # barriers that each wave has signalled
        self.awaited = np.zeros(waves.count, np.int64)  # and those that it has begun to wait for
        self.jumps = 0  # backwards, since waves last stepped aside; a barrier in a loop does not reset it
        self.polled = np.zeros(waves.count, bool)  # since the wave last stepped aside
        self.modes_differ = False
        self.polls = 0
        self.watcher = None
        if races is not None and waves.group_waves > 1:
            self.watcher = RaceWatcher(waves, self.program, first_group, (self.signals, self.awaited), races)
            waves.lds.region.watcher = self.watcher

    @property
    def size(self) -> int:
        return self.waves.vectors.nbytes + self.waves.lds.region.data.size + self.waves.scratch.region.data.size

    def take_turn(self) -> Outcome:
        for _ in range(ROUNDS_PER_TURN):
            if not self._round():
                return Outcome.DONE
        before = [part.copy() for part in self._snapshot()]
        if not self._round():
            return Outcome.DONE
        return Outcome.STUCK if all(map(np.array_equal, before, self._snapshot())) else Outcome.BUSY

    def _snapshot(self) -> list[Array]:
        waves = self.waves
        return [np.array(waves.changes), self.addresses, self.states, waves.scc, waves.scalars, waves.vectors]

    def _round(self) -> bool:
        """Runs until every wave has ended, waits at a barrier or has stepped aside. False if all have ended."""
        self.states[self.states == STEPPED_ASIDE] = READY
        while True:
            ready = np.where(self.states == READY, self.addresses, NEVER)
            address = int(ready.min())
            if address == NEVER:
                if not (self.states == STEPPED_ASIDE).any() and (self.states == AT_BARRIER).any():
                    raise self.deadlock()
                return bool((self.states != ENDED).any())
            chosen = ready == address
            if self.modes_differ:
                chosen &= self.waves.modes[:, 0] == self.waves.modes[chosen.argmax()]
            numbers = np.flatnonzero(chosen)
            ready[numbers] = NEVER
            self.waves.select(numbers)
            self._run(address, int(ready.min()))
            self.polls += self.waves.polled
            self.polled[numbers] |= self.waves.polled & (self.states[numbers] != STEPPED_ASIDE)

    def _run(self, address: int, horizon: int) -> None:
        """Steps the selected waves until they part, stop, or reach other waves at `horizon`."""
        waves, program, watcher = self.waves, self.program, self.watcher
        operations = program.indexed_operations if waves.mode & GPR_INDEXING else program.operations
        in_flight, start, last = waves.in_flight, waves.clock, address
        deadline = start + self.max_steps - int(self.steps[waves.rows].max())
        waves.polled = False
        try:
            while True:
                operation = operations[address]
                last = address
                if operation.variant:
                    m0 = waves.scalars[M0, waves.rows, 0]
                    operation = operation.variant(int(m0[0]))
                    if (m0 != m0[0]).any():
                        self._leave(address, start)
                        waves.select(waves.numbers[m0 == m0[0]])
                        start, horizon = waves.clock, address
                if operation.touches & in_flight.registers:
                    self._check_waits(operation)
                if waves.clock >= deadline:
                    raise self._step_limit()
                waves.clock += 1
                if watcher:
                    watcher.address = address
                outcome = operation.step(waves)
                if outcome is None:
                    address = operation.next_address
                elif isinstance(outcome, int):
                    if outcome <= address:
                        self.jumps += 1
                        if self.polled[waves.rows].any() or waves.polled or self.jumps >= JUMPS_PER_TURN:
                            self._step_aside(waves.numbers)
                            horizon = 0
                    address = outcome
                elif isinstance(outcome, Signal):
                    self._leave(operation.next_address, start)
                    return self._obey(outcome)
                else:
                    if self.polled[waves.rows].any() or waves.polled:
                        self._step_aside(waves.numbers[outcome <= address])
                    return self._leave(outcome, start)
                if address >= horizon:
                    return self._leave(address, start)
        except Fault as fault:
            self._locate(fault, address if program.has_code_at(address) else last)
            raise

    def _step_aside(self, numbers: Array) -> None:
        self.states[numbers] = STEPPED_ASIDE
        self.polled[numbers] = False
        self.jumps = 0

    def _leave(self, address: int | Array, start: int) -> None:
        self.addresses[self.waves.rows] = address
        self.steps[self.waves.rows] += self.waves.clock - start

    def _obey(self, signal: Signal) -> None:
        waves, rows = self.waves, self.waves.rows
        if signal is Signal.MODE_CHANGED:
            self.modes_differ = True
            return
        if signal is Signal.BARRIER_SIGNAL_IS_FIRST:
            groups = waves.groups[:, 0]
            most = np.where(self.states == ENDED, 0, self.signals).reshape(self.groups, -1).max(axis=1)
            waves.scc[rows, 0] = (self.signals[rows] == most[groups]) & (np.diff(groups, prepend=-1) != 0)
        if signal is Signal.END:
            self.states[rows], self.signals[rows] = ENDED, NEVER  # a barrier does not wait for waves that ended
        elif signal is not Signal.BARRIER_WAIT:
            self.signals[rows] += 1
        if signal in (Signal.BARRIER, Signal.BARRIER_WAIT) and waves.group_waves > 1:
            self.states[rows] = AT_BARRIER
            self.awaited[rows] += 1
        completed = self.signals.reshape(self.groups, -1).min(axis=1).repeat(waves.group_waves)
        self.states[(self.states == AT_BARRIER) & (self.awaited <= completed)] = READY

    def _check_waits(self, operation: Operation) -> None:
        for row, request in self.waves.in_flight.writing(operation.touches):
            is_read = request.registers & operation.reads
            if is_read or request.counter != operation.follows:
                register = register_name(is_read or request.registers & operation.touches, self.program.counts)
                problem = f"{register} is {'used' if is_read else 'overwritten'} before a wait on {request.counter}"
                raise MissingWait(problem, row, load=request.address)

    def _step_limit(self) -> Fault:
        problem = f"the wave ran {self.max_steps} instructions without ending; if that is right, raise max_steps"
        return StepLimitExceeded(problem, int(self.steps[self.waves.rows].argmax()))

    def deadlock(self) -> Fault:
        """The error for a batch in which nothing will ever change."""
        blocked = np.flatnonzero(self.states == AT_BARRIER)
        number = int(blocked[0] if len(blocked) else np.argmax(self.states != ENDED))
        address, size = int(self.addresses[number]), self.waves.group_waves
        fault: Fault = StepLimitExceeded("the wave is in a loop that it can never leave")
        if len(blocked):
            first = number - number % size
            absent = first + int(self.signals[first : first + size].argmin())
            reason = f"loops for ever at {self.program.describe(int(self.addresses[absent]))}"
            reason = reason if self.states[absent] != AT_BARRIER else "waits for it without having signalled it"
            fault = BarrierDeadlock(f"the barrier can never complete: wave {absent - first} {reason}")
            address -= 4
        self.waves.select(np.array([number]))
        self._locate(fault, address)
        return fault

    def _locate(self, fault: Fault, address: int) -> None:
        waves, program = self.waves, self.program
        group, fault.wave = divmod(int(waves.numbers[fault.row]), waves.group_waves)
        x, y, z = map(int, self.dispatch.group_id(np.array(self.first_group + group)))
        fault.group = x, y, z
        fault.kernel, fault.address, fault.instruction = (
            program.kernel.name,
            address - program.base,
            program.text(address),
        )
        if fault.load is not None:
            fault.problem += f" for {program.describe(fault.load)}"
        if fault.lane is None and waves.active[fault.row].any():
            fault.lane = int(waves.active[fault.row].argmax())


def run(dispatch: Dispatch, max_steps: int, progress: Progress | None, races: Races) -> int:
    """Runs every work-group to its end. Returns the number of wave-instructions executed."""
    batch_groups = dispatch.batch_groups()
    resident: deque[Batch] = deque()
    started = finished = instructions = stuck = waiting = 0
    while finished < dispatch.groups:
        has_room = len(resident) < RESIDENT_BATCHES and sum(batch.size for batch in resident) < RESIDENT_BYTES
        if started < dispatch.groups and (not resident or (waiting >= len(resident) and has_room)):
            resident.appendleft(
                Batch(dispatch, started, min(batch_groups, dispatch.groups - started), max_steps, races)
            )
            started, stuck, waiting = started + resident[0].groups, 0, 0
        batch = resident.popleft()
        changes, polls = batch.waves.changes, batch.polls
        outcome = batch.take_turn()
        if outcome is Outcome.DONE:
            finished += batch.groups
            instructions += int(batch.steps.sum())
        else:
            resident.append(batch)
        quiet = outcome is not Outcome.DONE and batch.waves.changes == changes
        stuck = stuck + 1 if quiet and outcome is Outcome.STUCK else 0
        waiting = waiting + 1 if stuck or (quiet and batch.polls != polls) else 0
        if stuck > len(resident):
            raise resident[0].deadlock()
        if progress:
            progress(finished, dispatch.groups)
    return instructions
