"""A walk backwards from an instruction along every path, for hazards that fade with distance."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.machine import Inst, MachineBlock

STOP: Final = -1
_MOST_BLOCKS: Final = 400


def _skips_last(block: MachineBlock, successor: MachineBlock) -> int:
    """1 if the edge is the first of two branches."""
    return int(len(block.insts) > 1 and block.insts[-2].target is successor)


class Lookback:
    def step(self, earlier: Inst, state: i64) -> i64:
        """The state before `earlier`, or STOP. A path starts in state 0."""
        raise NotImplementedError

    def at_entry(self) -> None:
        """A path has reached the start of the function."""

    def walk(self, block: MachineBlock, before: list[Inst]) -> bool:
        """`before` is the part of `block` above the start. False if there were too many paths to follow them all."""
        state = self._through(before, len(before), 0)
        if state == STOP:
            return True
        blocks = [block]
        states: list[int] = [state]
        seen: set[int] = set()
        while blocks:
            start = states.pop()
            successor = blocks.pop()
            if successor.index == 0:
                self.at_entry()
            for pred in successor.preds:
                key = (int(pred.index) << 24 | start) << 1 | _skips_last(pred, successor)
                if key not in seen:
                    if len(seen) > _MOST_BLOCKS:
                        return False
                    seen.add(key)
                    state = self._through(pred.insts, len(pred.insts) - (key & 1), start)
                    if state != STOP:
                        blocks.append(pred)
                        states.append(state)
        return True

    def _through(self, insts: list[Inst], position: i64, state: i64) -> i64:
        while position and state != STOP:
            position -= 1
            state = self.step(insts[position], state)
        return state
