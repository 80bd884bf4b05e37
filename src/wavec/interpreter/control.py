"""Branches, calls and barriers.

All waves of a batch start as one cohort, which runs in lockstep. Waves that must wait for others, at a barrier or in a
loop that polls memory, split off as a cohort of their own.
"""

from __future__ import annotations

from collections import deque
from copy import copy

import numpy as np

from wavec.emu.arrays import Array
from wavec.errors import SourceError
from wavec.interpreter import constants, inline_assembly, instructions, intrinsics
from wavec.interpreter.lanes import Lanes, Undefined, Unsupported, choose, filled
from wavec.interpreter.schedule import Repeat, Schedule
from wavec.interpreter.state import State
from wavec.ir import ops
from wavec.ir.types import PRIVATE_SPACE
from wavec.ir.values import Block, Function, InlineAsm, Instruction, Value

POLLS_PER_TURN = 8
DEEPEST_CALLS = 1000
_ENDED = 1 << 62
_BARRIERS = {"amdgcn.s.barrier": (1, 1), "amdgcn.s.barrier.signal": (1, 0), "amdgcn.s.barrier.wait": (0, 1)}


class Frame:
    """One call of a function by some lanes."""

    def __init__(self, schedule: Schedule, arguments: list[Lanes], lanes: Array, stack_top: Array) -> None:
        self.schedule = schedule
        self.values: list[Lanes | None] = [*arguments, *[None] * (schedule.size - len(arguments))]
        self.lanes, self.stack_top = lanes, stack_top.copy()
        self.waiting = {schedule.function.blocks[0]: lanes}
        self.step = 0  # in the schedule
        self.place = 0  # in the block, if `active` is running it
        self.active: Array | None = None
        self.uncalled: Array | None = None  # lanes that have yet to make the current call
        self.result: Lanes | None = None

    def only(self, lanes: Array) -> Frame:
        frame = copy(self)
        frame.values, frame.lanes = self.values.copy(), self.lanes & lanes
        frame.waiting = {block: mask & lanes for block, mask in self.waiting.items() if (mask & lanes).any()}
        frame.uncalled = None if self.uncalled is None else self.uncalled & lanes
        frame.active = None if self.active is None else self.active & lanes
        if frame.active is not None and not frame.active.any():
            frame.active, frame.uncalled, frame.step = None, None, frame.step + 1
        return frame

    def assign(self, value: Value, new: Lanes, lanes: Array) -> None:
        old = self.values[value.id]
        self.values[value.id] = new if old is None or lanes.all() else choose(lanes[:, None], new, old)


Cohort = list[Frame]


class Runner:
    def __init__(self, state: State, schedules: dict[Function, Schedule], max_steps: int) -> None:
        self.state, self.schedules, self.steps_left, self.max_steps = state, schedules, max_steps, max_steps
        self.constants: dict[Value, Lanes] = {}
        self.functions = {at: value for value, at in state.launch.addresses.items() if isinstance(value, Function)}
        self.queue: deque[Cohort] = deque()
        self.signals, self.awaited = (np.zeros(state.size // state.wave, np.int64) for _ in range(2))
        self.polls = 0
        self.inst: Instruction  # the one being run

    def run(self, kernel: Function, arguments: list[Lanes]) -> None:
        self.queue.append([self._frame(kernel, arguments)])
        idle = 0
        try:
            while self.queue:
                cohort = self.queue.popleft()
                blocked = cohort[0].lanes & self._blocked()
                if not (cohort[0].lanes & ~blocked).any():
                    self.queue.append(cohort)
                    if (idle := idle + 1) > len(self.queue):
                        raise Undefined("some waves of a work-group never reach the barrier that the others wait at")
                    continue
                idle = 0
                self._set_aside(cohort, blocked)
                self._advance(cohort)
        except SourceError as error:
            raise type(error)(error.message, self.inst.position) from None

    def _frame(self, function: Function, arguments: list[Lanes]) -> Frame:
        if function not in self.schedules:
            self.schedules[function] = Schedule(function)
        return Frame(self.schedules[function], arguments, self.state.active, self.state.stack_top)

    def _waves(self, lanes: Array) -> Array:
        waves: Array = np.logical_or.reduce(lanes.reshape(-1, self.state.wave), axis=1)
        return waves

    def _blocked(self) -> Array:
        """The lanes of the waves that wait at a barrier."""
        per_group = self.state.launch.group_lanes // self.state.wave
        completed = self.signals.reshape(-1, per_group).min(axis=1).repeat(per_group)
        blocked: Array = (self.awaited > completed).repeat(self.state.wave)
        return blocked

    def _set_aside(self, cohort: Cohort, lanes: Array) -> None:
        """Moves whole waves to a cohort at the back of the queue."""
        if (cohort[0].lanes & lanes).any():
            parts = [[frame.only(side) for frame in cohort if (frame.lanes & side).any()] for side in (lanes, ~lanes)]
            self.queue.append(parts[0])
            cohort[:] = parts[1]

    def _advance(self, cohort: Cohort) -> None:
        while cohort:
            frame = cohort[-1]
            if frame.step == len(frame.schedule.steps):
                self._return(cohort)
                continue
            step = frame.schedule.steps[frame.step]
            if isinstance(step, Repeat):
                self._repeat(cohort, frame, step)
                continue
            if frame.active is None and step in frame.waiting:
                frame.active, frame.place = frame.waiting.pop(step), len(frame.schedule.phis[step])
                self.steps_left -= len(step.instructions)
                if self.steps_left < 0:
                    raise Undefined(
                        f"the kernel has not ended after {self.max_steps} steps; if that is right, raise max_steps"
                    )
            if frame.active is None:
                frame.step += 1
            else:
                self._run_block(cohort, frame, step, frame.active)

    def _repeat(self, cohort: Cohort, frame: Frame, step: Repeat) -> None:
        looping = [lanes for block, lanes in frame.waiting.items() if block in step.blocks]
        frame.step = step.start if looping else frame.step + 1
        if looping:
            self.polls += self.state.polled
            self.state.polled = False
            if self.polls >= POLLS_PER_TURN:
                self.polls = 0
                self._set_aside(cohort, self._waves(np.logical_or.reduce(looping)).repeat(self.state.wave))

    def _return(self, cohort: Cohort) -> None:
        frame = cohort.pop()
        self.state.stack_top[frame.lanes] = frame.stack_top[frame.lanes]
        if not cohort:
            self.signals[self._waves(frame.lanes)] = _ENDED  # a barrier does not wait for waves that have ended
            return
        caller = cohort[-1]
        block = caller.schedule.steps[caller.step]
        assert isinstance(block, Block)
        if frame.result is not None:
            caller.assign(block.instructions[caller.place], frame.result, frame.lanes)

    def _value(self, frame: Frame, value: Value) -> Lanes:
        if value.id >= 0 and value.op >= ops.ARGUMENT:
            return frame.values[value.id] or Lanes()
        if value not in self.constants:
            self.constants[value] = constants.evaluate(self.state, value)
        return self.constants[value]

    def _run_block(self, cohort: Cohort, frame: Frame, block: Block, active: Array) -> None:
        """Runs to the block's end, to a call or to a barrier."""
        state, schedule = self.state, frame.schedule
        state.active, state.function = active, schedule.function
        for place in range(frame.place, len(block.instructions) - 1):
            self.inst = inst = block.instructions[place]
            operands, name = inst.operands, inst.intrinsic()
            if name in _BARRIERS:
                frame.place = place + 1
                return self._barrier(cohort, *_BARRIERS[name])
            if name and (callee := inst.callee()):
                rule, operands = intrinsics.find_rule(callee), operands[:-1]
            elif inst.op == ops.CALL and isinstance(operands[-1], InlineAsm):
                rule, operands = inline_assembly.find_rule(operands[-1]), operands[:-1]
            elif inst.op == ops.CALL:
                frame.place = place
                return self._call(cohort, frame, inst)
            elif inst.op in instructions.RULES:
                rule = instructions.RULES[inst.op]
            else:
                raise Unsupported("the interpreter has no rule for this instruction")
            result = rule(state, inst, *[self._value(frame, operand) for operand in operands])
            if result is not None and inst.id in schedule.used:
                if inst.op in (ops.ATOMICRMW, ops.CMPXCHG) or ".atomic." in name:
                    state.launch.ordered_atomic = state.launch.ordered_atomic or inst
                if inst.id in schedule.escaping:
                    frame.assign(inst, result, active)
                else:
                    frame.values[inst.id] = result
        self.inst = block.instructions[-1]
        self._leave(frame, block, self.inst, active)
        frame.active = None
        frame.step += 1
        return None

    def _barrier(self, cohort: Cohort, signals: int, waits: int) -> None:
        waves = self._waves(self.state.active)
        self.signals[waves] += signals
        self.awaited[waves] += waits
        self._set_aside(cohort, self._blocked())

    def _call(self, cohort: Cohort, frame: Frame, inst: Instruction) -> None:
        """Enters the next function that some lane calls, or goes on once there is none."""
        state = self.state
        lanes = state.active if frame.uncalled is None else frame.uncalled
        if not lanes.any():
            frame.uncalled = None
            frame.place += 1
            return
        targets = state.certain(inst, self._value(frame, inst.operands[-1]), "the function pointer")
        address = targets[lanes.argmax()]
        callee = self.functions.get(int(address))
        if callee is None or len(callee.arguments) > len(inst.operands) - 1:
            raise Undefined("the pointer does not lead to a function of this type")
        if not callee.blocks:
            raise Unsupported(f"@{callee.name} is only declared; link its definition into the module")
        if len(cohort) > DEEPEST_CALLS:
            raise Unsupported(f"calls are nested more than {DEEPEST_CALLS} deep")
        state.active = lanes & (targets == address)
        frame.uncalled = lanes & ~state.active
        entered = self._frame(callee, [self._value(frame, given) for given in inst.operands[: len(callee.arguments)]])
        for argument in callee.arguments:
            if "byval" in argument.attributes.keywords and (type := argument.attributes.pointee):
                data = state.locate(inst, self._value(entered, argument), argument.type.addrspace, type.size).read()
                align = max(type.align, int(argument.attributes.keywords.get("align", 1)))
                entered.values[argument.id] = own = instructions.allocate(state, np.full(state.size, type.size), align)
                state.locate(inst, own, PRIVATE_SPACE, type.size).write(data)
        cohort.append(entered)

    def _leave(self, frame: Frame, block: Block, inst: Instruction, active: Array) -> None:
        operands = [self._value(frame, operand) for operand in inst.operands]
        if inst.op == ops.RET:
            if operands:
                frame.result = choose(
                    active[:, None], operands[0], frame.result or filled(inst.operands[0].type, len(active))
                )
            return
        if inst.op == ops.UNREACHABLE:
            raise Undefined("the kernel reaches `unreachable`")
        if inst.op not in (ops.BR, ops.SWITCH):
            raise Unsupported("the interpreter has no rule for this instruction")
        ways = [active]
        if operands:
            chooser = self.state.certain(inst, operands[0], "the condition")
            cases = [case.bits[0, 0] for case in operands[1:]] if inst.op == ops.SWITCH else [0]
            ways += [active & (chooser == case) for case in cases]
            ways[0] = active & ~np.logical_or.reduce(ways[1:], initial=False)
        for target, lanes in zip(inst.targets, ways):
            if lanes.any():
                phis = frame.schedule.phis[target]
                incoming = [self._value(frame, phi.operands[phi.targets.index(block)]) for phi in phis]
                for phi, value in zip(phis, incoming):
                    frame.assign(phi, value, lanes)
                frame.waiting[target] = lanes | frame.waiting.get(target, False)
