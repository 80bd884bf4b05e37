"""The state of a wave outside its ordinary registers: floating-point modes, clocks, the stack pointer."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_NODES, Node
from wavec.codegen.lower import layout, memory
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.values import Instruction, MetadataNode, MetadataOperand, MetadataString

NAMES: Final = frozenset(
    "get.rounding set.rounding get.fpenv set.fpenv readcyclecounter readsteadycounter stacksave stackrestore "
    "read_register read_volatile_register".split()
)
_MODE: Final = 1
_TRAP_STATUS: Final = 3
_CYCLES: Final = 29  # from gfx12 on, the high word is next
_GET_REALTIME: Final = 131
_EXEC_WORDS: Final = {"exec": (0, 2), "exec_lo": (0, 1), "exec_hi": (1, 2)}


def _field(register: int, width: int) -> int:
    return register | (width - 1) << 11


def _read(g: Lowering, register: int, width: int) -> Node:
    return g.assume_below(g.instruction("s_getreg_b32", NO_NODES, _field(register, width)), 1 << width)


def _write(g: Lowering, register: int, width: int, value: Node) -> None:
    g.instruction("s_setreg_b32", [g.uniform(value)], _field(register, width))


def _rounding_numbers() -> list[int]:
    """By MODE's four rounding bits: C's FLT_ROUNDS where float and double agree, else LLVM's number less four."""
    return [
        (single + 1) & 3 if single == double else 4 + 3 * single + double - int(double > single)
        for double in range(4)
        for single in range(4)
    ]


def _look_up(g: Lowering, table: list[int], index: Node) -> Node:
    nibbles = sum([entry << 4 * place for place, entry in enumerate(table)])
    return g.mask(g.shift64(n.LSHR64, g.const_words(nibbles, 2), g.shl_by(index, 2))[0], 15)


def environment_intrinsic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    if name == "get.rounding":
        number = _look_up(g, _rounding_numbers(), _read(g, _MODE, 4))
        return [g.select(g.icmp(ops.ULT, number, g.const(4)), number, g.add(number, g.const(4)))]
    if name == "readcyclecounter":
        return _cycles(g)
    if name == "readsteadycounter":
        if g.isa.has("s_sendmsg_rtn_b64"):
            return g.instruction("s_sendmsg_rtn_b64", NO_NODES, _GET_REALTIME).words()
        return g.instruction("s_memrealtime", NO_NODES).words()
    if name.endswith("register"):
        return _named_register(g, call)
    if name == "get.fpenv":
        return _sized(call, [_read(g, _MODE, 23), _read(g, _TRAP_STATUS, 5)])
    if name == "stacksave":
        return _sized(call, [memory.grow_stack(g, g.zero)])
    words = g.get(call.operands[0])
    if len(words) != (2 if name == "set.fpenv" else 1):
        raise SourceError(f"llvm.{name} is not supported on this type")
    if name == "stackrestore":
        memory.grow_stack(g, g.sub(g.uniform(words[0]), memory.grow_stack(g, g.zero)))
    elif name == "set.fpenv":
        _write(g, _MODE, 23, words[0])
        _write(g, _TRAP_STATUS, 5, words[1])
    else:
        numbers = _rounding_numbers()
        index = g.extreme(n.UMIN, words[0], g.sub(words[0], g.const(4)))
        _write(g, _MODE, 4, _look_up(g, [numbers.index(number) for number in range(16)], index))
    return NO_NODES


def _sized(call: Instruction, words: list[Node]) -> list[Node]:
    if call.type.bits != 32 * len(words) or layout.word_count(call.type) != len(words):
        raise SourceError(f"llvm.{call.intrinsic()} gives {32 * len(words)} bits here")
    return words


def _cycles(g: Lowering) -> list[Node]:
    if g.target.generation >= 12:  # if the low word wraps meanwhile, the moment at which it did is the answer
        before, low, high = _read(g, _CYCLES + 1, 32), _read(g, _CYCLES, 32), _read(g, _CYCLES + 1, 32)
        return [g.select(g.icmp(ops.EQ, before, high), low, g.zero), high]
    if g.isa.has("s_memtime"):
        return g.instruction("s_memtime", NO_NODES).words()
    return [_read(g, _CYCLES, 20), g.zero]


def _named_register(g: Lowering, call: Instruction) -> list[Node]:
    operand = call.operands[0]
    node = operand.metadata if isinstance(operand, MetadataOperand) else None
    name = node.operands[0] if isinstance(node, MetadataNode) and node.operands else None
    if not isinstance(name, MetadataString) or name.text not in _EXEC_WORDS:
        raise SourceError("only exec, exec_lo and exec_hi can be read by name; use inline assembly for others")
    start, end = _EXEC_WORDS[name.text]
    return _sized(call, (memory.ballot(g, g.ones) + [g.zero])[start:end])
