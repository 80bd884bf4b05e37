"""The pieces of assembly text: numbers, registers and symbolic immediates. Faults raise Error."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from wavec.errors import Error
from wavec.isa import symbols
from wavec.isa.instruction import AGPR0, M0, TTMP0, VGPR0
from wavec.isa.table import InstructionSet
from wavec.isa.text import NAMED_OPERANDS, REGISTER_PAIRS
from wavec.isa.waits import EXP_MAXIMUM, lgkm_maximum, pack_waitcnt, vm_maximum

# With their ranks, which are an assembler's and not C's.
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "+": (1, operator.add),
    "-": (1, operator.sub),
    "&": (2, operator.and_),
    "|": (2, operator.or_),
    "^": (2, operator.xor),
    "*": (3, operator.mul),
    "/": (3, lambda left, right: int(Fraction(left, right))),
    "<<": (3, lambda left, right: left << (right & 63)),
    ">>": (3, lambda left, right: left % (1 << 64) >> (right & 63)),
}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
_UNARY_RANK = 4

# Name: code and dwords; 0 for one that suits any size.
_NAMED_REGISTERS = {name: (code, 1 if code == M0 else 0) for code, name in NAMED_OPERANDS.items()}
_NAMED_REGISTERS |= {name.removeprefix("src_"): found for name, found in _NAMED_REGISTERS.items()}
for _code, _name in REGISTER_PAIRS.items():
    _NAMED_REGISTERS |= {_name: (_code, 2), f"{_name}_lo": (_code, 1), f"{_name}_hi": (_code + 1, 1)}


def _evaluate(tokens: list[str], rank: int) -> int:
    """Takes an expression whose operators have at least this rank from the end of the reversed tokens."""
    token = tokens.pop()
    if token in _UNARY:
        value = _UNARY[token](_evaluate(tokens, _UNARY_RANK))
    elif token == "(":
        value = _evaluate(tokens, 1)
        if tokens.pop() != ")":
            raise ValueError
    else:
        value = int(token, 8 if token.isdigit() and token[0] == "0" else 0)
    while tokens and tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= rank:
        own_rank, apply = _BINARY[tokens.pop()]
        value = apply(value, _evaluate(tokens, own_rank + 1))
    return value


def integer(text: str, least: int = -(1 << 63), greatest: int = (1 << 64) - 1) -> int:
    """The value of a constant expression."""
    tokens = re.findall(r"\w+|<<|>>|\S", text)[::-1]
    try:
        value = _evaluate(tokens, 1)
        if tokens:
            raise ValueError
    except (IndexError, ValueError, ZeroDivisionError):
        raise Error(f"expected a register or a number, not '{text}'") from None
    if not least <= value <= greatest:
        raise Error(f"{text} is not from {least} to {greatest}")
    return value


def choice(text: str, names: Sequence[str]) -> int:
    if text not in names:
        raise Error(f"'{text}' is none of {', '.join(name for name in names if name)}")
    return names.index(text)


def integer_list(text: str, width: int, most: int) -> int:
    """`[a,b,...]`, packed with `width` bits for each."""
    items = text[1:-1].split(",")
    if text[:1] + text[-1:] != "[]" or len(items) > most:
        raise Error(f"expected up to {most} numbers in brackets, not '{text}'")
    return sum(integer(item, 0, (1 << width) - 1) << width * at for at, item in enumerate(items))


def register(isa: InstructionSet, text: str) -> tuple[int, int] | None:
    """The code and the dwords, which are 0 if any size will do; None if the text names no register."""
    if text in _NAMED_REGISTERS:
        return _NAMED_REGISTERS[text]
    match = re.fullmatch(r"(v|s|a|acc|ttmp)(?:(\d+)|\[([^:]+)(?::(.+))?\])", text)
    if not match:
        return None
    banks = {"v": (VGPR0, 256), "s": (0, isa.sgprs), "ttmp": (TTMP0, 16)}
    base, count = banks.get(match[1], (AGPR0, 256))
    first = int(match[2]) if match[2] else integer(match[3])
    last = integer(match[4]) if match[4] else first
    if not 0 <= first <= last < count:
        raise Error(f"{isa.target.name} has no register {text}")
    return base + first, last - first + 1


def _calls(text: str) -> list[tuple[str, list[str]]]:
    """`name(a, b) & name(c) ...`"""
    call = r"(\w+)\s*\(([^()]*)\)"
    if re.sub(call, "", text).strip(" \t&|,"):
        raise Error(f"cannot read '{text}'")
    return [(name, [each.strip() for each in arguments.split(",")]) for name, arguments in re.findall(call, text)]


def _named_number(text: str, names: dict[int, str], greatest: int) -> int:
    numbers = {name: number for number, name in names.items()}
    numbers |= {name.replace("_WAVE_", "_"): number for name, number in numbers.items()}
    return numbers[text] if text in numbers else integer(text, 0, greatest)


def _waitcnt(isa: InstructionSet, calls: list[tuple[str, list[str]]]) -> int:
    counts = [vm_maximum(isa.generation), EXP_MAXIMUM, lgkm_maximum(isa.generation)]
    maxima = counts.copy()
    for name, (count, *_) in calls:
        at = choice(name.removesuffix("_sat"), ["vmcnt", "expcnt", "lgkmcnt"])
        counts[at] = integer(count, 0, 0xFFFF if name.endswith("_sat") else maxima[at])
    return pack_waitcnt(isa.generation, *counts)


def _dependencies(isa: InstructionSet, calls: list[tuple[str, list[str]]]) -> int:
    fields = symbols.dependency_counters(isa)
    value = sum(maximum << shift for _, shift, maximum in fields)
    for name, (count, *_) in calls:
        _, shift, maximum = fields[choice(name, [f"depctr_{field[0]}" for field in fields])]
        value = value & ~(maximum << shift) | integer(count, 0, maximum) << shift
    return value


def _delay(calls: list[tuple[str, list[str]]]) -> int:
    value = 0
    for name, (argument, *_) in calls:
        at = choice(name, ["instid0", "instskip", "instid1"])
        value |= choice(argument, symbols.DELAY_SKIPS if at == 1 else symbols.DELAYS) << (0, 4, 7)[at]
    return value


def immediate(isa: InstructionSet, spelling: str, text: str) -> int:
    """The inverse of `symbols.immediate_text`."""
    if not re.match(r"[a-z]\w*\s*\(", text):
        return integer(text, -0x8000, 0xFFFF)
    calls = _calls(text)
    if spelling == "vmcnt":
        return _waitcnt(isa, calls)
    if spelling == "depctr":
        return _dependencies(isa, calls)
    if spelling == "delay":
        return _delay(calls)
    name, arguments = calls[0]
    if name == spelling and len(calls) == 1:
        if name == "gpr_idx":
            return sum({1 << choice(mode, symbols.INDEX_MODES) for mode in arguments if mode})
        if name == "hwreg" and len(arguments) in (1, 3):
            number, first, count = (*arguments, "0", "32")[:3]
            field = integer(first, 0, 31) << 6 | integer(count, 1, 32) - 1 << 11
            return _named_number(number, symbols.hardware_registers(isa), 63) | field
        if name == "sendmsg" and len(arguments) <= 3:
            number, operation, stream = (*arguments, "0", "0")[:3]
            detail = integer(operation, 0, 7) << 4 | integer(stream, 0, 3) << 8
            return _named_number(number, symbols.messages(isa), 255) | detail
    raise Error(f"the instruction does not take '{text}'")


def swizzle(text: str) -> int:
    """The inverse of `symbols.swizzle_text`."""
    mode, *arguments = _calls(text)[0][1]
    if mode == "BITMASK_PERM" and re.fullmatch('"[01pi]{5}"', ",".join(arguments)):
        effects = {"0": 0, "1": 1 << 5, "p": 1, "i": 1 | 1 << 10}
        return sum(effects[letter] << bit for bit, letter in enumerate(reversed(arguments[0][1:-1])))
    match mode, [integer(argument, 0, 32) for argument in arguments]:
        case "QUAD_PERM", [_, _, _, _]:
            return 0x8000 | integer_list(f"[{','.join(arguments)}]", 2, 4)
        case "SWAP", [1 | 2 | 4 | 8 | 16 as group]:
            return 31 | group << 10
        case "REVERSE", [2 | 4 | 8 | 16 | 32 as group]:
            return 31 | group - 1 << 10
        case "BROADCAST", [2 | 4 | 8 | 16 | 32 as group, lane] if lane < group:
            return 32 - group | lane << 5
        case "FFT", [pattern] if pattern < 32:
            return 0xE000 | pattern
        case "ROTATE", [0 | 1 as direction, amount] if amount < 32:
            return 0xC000 | direction << 10 | amount << 5
    raise Error(f"'{text}' is no swizzle")


def inverse(spell: Callable[[int], str], count: int, text: str) -> int:
    """The value below `count` that is spelled so."""
    for value in range(count):
        if spell(value) == text:
            return value
    raise Error(f"the instruction does not take '{text}' on this processor")
