"""Damages text and binary files. Many edits keep the form intact, so that they reach past the reader."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Iterable

_TOKEN = re.compile(rb'[%@!#]?"[^"\n]*"|[%@!#-]?[\w.$]+|\s+|.', re.DOTALL)
_EDGES = [
    0,
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    *((1 << n) + d for n in (4, 5, 6, 7, 8, 12, 16, 24, 31, 32, 63, 64) for d in (-1, 0, 1)),
]
_ODD = [b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b'"', b"\\", "é²".encode(), b"9" * 5000, b"1e999", b"0x", b"-"]
_ODD += [opening * 300 for opening in (b"(", b"{", b"[1 x ", b"<", b"!{", b"-", b"|")]
_STAND_INS = [b"undef", b"poison", b"zeroinitializer", b"null", b"0", b"1", b"-1"]
_TYPES = b"i1 i7 i8 i16 i24 i32 i48 i64 i65 i128 i256 half bfloat float double fp128 ptr void {} label".split()
_TYPES += [b"<1 x i32>", b"<3 x i8>", b"<2 x half>", b"<5 x i1>", b"<2 x ptr>", b"[0 x i8]", b"[2 x i32]", b"{i8, i64}"]


def _shape(token: bytes) -> bytes:
    """Tokens of one shape can often stand for each other: `%` values, `v` registers, `s_` opcodes, numbers."""
    if token in _TYPES:
        return b"type"
    found = re.match(rb"[%@!#.\"]|[a-z]+_|[vsa](?=\d)|(?=[-\d])", token)
    return found[0] if found else b"word" if token[:1].isalpha() else b"mark"


class Texts:
    """Samples in one language, which lend each other words and lines."""

    def __init__(self, samples: Iterable[bytes]) -> None:
        self.tokens = {sample: _TOKEN.findall(sample) for sample in samples}
        self.lines = [line for sample in self.tokens for line in sample.splitlines(keepends=True)]
        self.shapes = {token: _shape(token) for tokens in self.tokens.values() for token in tokens}
        self.words: dict[bytes, list[bytes]] = defaultdict(list, {b"type": _TYPES.copy()})
        for token, shape in self.shapes.items():
            self.words[shape].append(token)
        alike: dict[tuple[bytes, ...], dict[bytes, None]] = defaultdict(dict)
        for tokens in self.tokens.values():
            for at, token in enumerate(tokens):
                alike[self._context(tokens, at)][token] = None
        self.alike = {context: list(found) for context, found in alike.items() if len(found) > 1}

    def _context(self, tokens: list[bytes], at: int) -> tuple[bytes, ...]:
        """The shapes of a token and its neighbours. Opcodes that share them often take the same operands."""
        shapes = [(self.shapes.get(token, b"word"), token) for token in tokens[max(at - 2, 0) : at + 7]]
        return tuple(token if shape == b"mark" else shape for shape, token in shapes)

    def mutate(self, rng: random.Random, sample: bytes) -> bytes:
        tokens = self.tokens[sample].copy()
        for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 1, 1, 2, 4])):
            self._edit_token(rng, tokens)
        text = b"".join(tokens)
        while text == sample:
            text = self._edit_lines(rng, text) if rng.random() < 0.8 else mutate_bytes(rng, text)
        return text

    def _edit_token(self, rng: random.Random, tokens: list[bytes]) -> None:
        at, kind = rng.randrange(len(tokens)), rng.random()
        for _ in range(6):
            defines = tokens[at + 2 : at + 3] == [b"="] or tokens[at + 1 : at + 2] == [b":"]
            if tokens[at].isspace() or (kind < 0.85 and (defines or self.shapes.get(tokens[at]) == b"mark")):
                at = rng.randrange(len(tokens))
        old = tokens[at]
        shape = self.shapes.get(old, b"word")
        if kind >= 0.85:
            tokens[at] = rng.choice([b"", old * 2, rng.choice(tokens), old + rng.choice(_ODD), rng.choice(_ODD)])
        elif shape == b"" or (kind < 0.1 and re.search(rb"\d", old)):
            number = rng.choice(_EDGES) * rng.choice([1, 1, 1, -1]) if rng.random() < 0.7 else rng.randrange(70)
            tokens[at] = re.sub(rb"-?\d+", b"%d" % number, old, count=1)
        elif shape in (b"%", b"@", b"v", b"s"):
            near = [token for token in tokens[max(at - 150, 0) : at + 1] if self.shapes.get(token) == shape]
            tokens[at] = rng.choice(near if rng.random() < 0.7 else _STAND_INS)
        elif kind < 0.7 and shape != b"type":
            tokens[at] = rng.choice(self.alike.get(self._context(tokens, at), self.words[shape]))
        else:
            tokens[at] = rng.choice(self.words[shape])
        if rng.random() < {b"type": 0.8, b"": 0.3}.get(shape, 0.05):
            new = tokens[at]
            tokens[:] = [new if token == old else token for token in tokens]

    def _edit_lines(self, rng: random.Random, text: bytes) -> bytes:
        lines = text.splitlines(keepends=True)
        at = rng.randrange(len(lines))
        taken = lines.pop(at) if rng.random() < 0.6 else lines[at]
        lines.insert(rng.choice([at, rng.randint(0, len(lines))]), rng.choice([b"", taken, rng.choice(self.lines)]))
        return b"".join(lines)


def mutate_bytes(rng: random.Random, sample: bytes) -> bytes:
    data = bytearray(sample)
    while data == sample or (data and rng.random() < 0.3):
        at, kind = rng.randrange(len(data)), rng.random()
        for _ in range(8):  # padding is dull
            at = at if any(data[max(at - 7, 0) : at + 8]) else rng.randrange(len(data))
        if kind < 0.5:
            data[at] ^= 1 << rng.randrange(8)
        elif kind < 0.7:
            data[at] = rng.randrange(256)
        elif kind < 0.88:
            size = rng.choice([1, 2, 4, 8])
            at -= at % size
            data[at : at + size] = (rng.choice(_EDGES) * rng.choice([1, -1]) % 256**size).to_bytes(size, "little")
        elif kind < 0.98:
            piece = data[rng.randrange(len(data)) :][: rng.choice([1, 4, 8, 32])]
            data[at : at + rng.choice([0, len(piece), len(piece), len(piece), 2 * len(piece)])] = piece
        else:
            del data[at:]
    return bytes(data)
