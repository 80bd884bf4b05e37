"""The host's side of the calls by which AMD's device library prints.

A wave takes a packet from the free stack, fills eight words for each active lane, pushes it on the ready stack, and
sleeps until the host clears the packet's flag. A message is sent in pieces, each led by a descriptor word.
"""

from __future__ import annotations

import sys
from itertools import count

import numpy as np

from wavec.emu.faults import Fault
from wavec.emu.memory import GlobalMemory
from wavec.emu.printf import formatted

_HEADER = np.dtype([("next", "u8"), ("lanes", "u8"), ("service", "u4"), ("ready", "u4")])
_READY_STACK = 4  # among the buffer's words
_MOST_PACKETS = 1 << 15  # more than the waves that are ever resident
_PRINTF = 2
_BEGIN, _END = 1, 2  # bits of a descriptor, which has its length in bits 5 to 7 and the message's number above


class HostCalls:
    def __init__(self, memory: GlobalMemory, waves: int) -> None:
        packets = min(1 << waves.bit_length(), _MOST_PACKETS)
        self.headers = np.zeros(packets, _HEADER)
        self.headers["next"][:-1] = packets + np.arange(1, packets)  # a tag above the index, since 0 ends a stack
        self.payloads = np.zeros((packets, 64, 8), np.uint64)
        parts = self.headers, self.payloads, np.zeros(8, np.uint64)  # the last is a signal that wakes nobody
        places = [memory.add("the buffer for host calls", part.reshape(-1).view(np.uint8)) for part in parts]
        self.words = np.array([*places, packets, 0, packets - 1], np.uint64)
        self.address = memory.add("the buffer for host calls", self.words.view(np.uint8))
        self.messages: dict[int, bytes] = {}
        self.numbers = count()
        self.last_error = ""

    def serve(self) -> bool:
        """Returns whether any wave was waiting."""
        stack: list[int] = []
        top, self.words[_READY_STACK] = int(self.words[_READY_STACK]), 0
        while top and len(stack) < len(self.headers):
            stack.append(top % len(self.headers))
            top = int(self.headers["next"][stack[-1]])
        for packet in reversed(stack):
            _, lanes, service, _ = self.headers[packet].item()
            if service != _PRINTF:
                raise Fault(f"the kernel asks the host for service {service}, and the emulator can only print")
            for lane in range(64):
                if lanes >> lane & 1:
                    words = self.payloads[packet, lane]
                    words[0] = self._receive(int(words[0]), words[1:].tobytes())
            self.headers["ready"][packet] = 0
        return bool(stack)

    def _receive(self, descriptor: int, piece: bytes) -> int:
        """The descriptor for the next piece, or after the last what `printf` returns."""
        number = next(self.numbers) if descriptor & _BEGIN else descriptor >> 8
        message = self.messages.pop(number, b"") + piece[: 8 * (descriptor >> 5 & 7)]
        if not descriptor & _END:
            self.messages[number] = message
            return number << 8
        text = formatted(message[8:])
        if message.startswith(b"\1"):
            self.last_error = text.strip()
            sys.stderr.write(text)
        else:
            sys.stdout.write(text)
        return len(text.encode())
