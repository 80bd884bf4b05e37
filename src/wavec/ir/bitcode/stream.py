"""The bitstream container: nested blocks of records, each a code and a list of numbers."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.errors import SourceError
from wavec.ir import limits

TYPE_CHECKING = False
if TYPE_CHECKING:  # `typing` takes longer to load than most kernels take to compile
    from typing import TypeVar

    T = TypeVar("T")

_END_BLOCK: Final = 0
_ENTER_BLOCK: Final = 1
_DEFINE_ABBREVIATION: Final = 2
_UNABBREVIATED: Final = 3

_LITERAL: Final = 0
_FIXED: Final = 1
_VARIABLE: Final = 2
_ARRAY: Final = 3
_CHAR6: Final = 4
_BLOB: Final = 5

_BLOCK_INFO: Final = 0
_CHAR6_ALPHABET: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


def damaged(problem: str) -> SourceError:
    return SourceError(f"this bitcode is damaged, or not from LLVM 15 to 22: {problem}")


def checked_name(name: str) -> str:
    if "\0" in name:
        raise damaged("a name holds a zero byte")
    return name


def unsupported(what: str) -> SourceError:
    return SourceError(f"this bitcode holds {what}, which wavec cannot read; convert it to text with llvm-dis")


def entry(table: list[T], index: int, what: str) -> T:
    if not 0 <= index < len(table):
        raise damaged(f"it names {what} that does not exist")
    return table[index]


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise SourceError("a name or string in this bitcode is not valid UTF-8") from None


def signed(number: int) -> int:
    """The sign is in the lowest bit."""
    if not number & 1:
        return number >> 1
    return -(number >> 1) if number > 1 else -(1 << 63)


class Record:
    """A record, with a cursor over its fields."""

    def __init__(self, code: int, fields: list[int], blob: bytes) -> None:
        self.code = code
        self.fields = fields
        self.blob = blob
        self.at = 0

    def left(self) -> int:
        return len(self.fields) - self.at

    def take(self) -> int:
        if self.at >= len(self.fields):
            raise damaged("a record is too short")
        self.at += 1
        return self.fields[self.at - 1]

    def optional(self) -> int:
        """A field that older releases lack; 0 if it is absent."""
        return self.take() if self.at < len(self.fields) else 0

    def take_list(self, count: int = -1) -> list[int]:
        """So many fields, or all that are left."""
        if count > self.left():
            raise damaged("a record is too short")
        start = self.at
        self.at = len(self.fields) if count < 0 else start + count
        return self.fields[start : self.at]

    def take_bytes(self, count: int = -1) -> bytes:
        return bytes([field & 255 for field in self.take_list(count)])

    def take_text(self, count: int = -1) -> str:
        return decode(self.take_bytes(count))

    def take_wide(self, count: int = -1) -> int:
        """An unsigned number made of 64-bit words."""
        words = self.take_list(count)
        limits.check_limit(len(words) * 64, limits.MAX_INTEGER_BITS, "an integer's width in bits", -1)
        return sum([(signed(word) & ((1 << 64) - 1)) << (64 * index) for index, word in enumerate(words)])


class Section:
    """What the format calls a block; here that word is kept for basic blocks."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.items: list[Record | Section] = []

    def records(self) -> list[Record]:
        return [item for item in self.items if isinstance(item, Record)]

    def sections(self, kind: int) -> list[Section]:
        return [item for item in self.items if isinstance(item, Section) and item.kind == kind]


class Bits:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at: i64 = 0
        self.size: i64 = len(data) * 8

    def fixed(self, width: i64) -> i64:
        """At most 32 bits."""
        end = self.at + width
        if end > self.size:
            raise damaged("it ends too early")
        number: i64 = 0
        index = (end + 7) >> 3
        while index > self.at >> 3:
            index -= 1
            number = (number << 8) | self.data[index]
        number = (number >> (self.at & 7)) & ((1 << width) - 1)
        self.at = end
        return number

    def variable(self, width: i64) -> int:
        more: i64 = 1 << (width - 1)
        chunk = self.fixed(width)
        number = int(chunk & (more - 1))
        shift = 0
        while chunk & more:
            shift += int(width) - 1
            if shift >= 64:
                raise damaged("a number is too long")
            chunk = self.fixed(width)
            number |= int(chunk & (more - 1)) << shift
        return number & ((1 << 64) - 1) if shift > 32 else number

    def count(self, width: i64) -> int:
        """The length of something that follows."""
        number = self.variable(width)
        if number > int(self.size - self.at):
            raise damaged("it ends too early")
        return number

    def align(self) -> None:
        self.at = (self.at + 31) & ~31


class _Parser(Bits):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.shared: dict[int, list[list[tuple[int, int]]]] = {}  # abbreviations for each kind of section
        self.fields = limits.Allowance(limits.MAX_BITCODE_FIELDS, "the number of fields in the bitcode")

    def section(self, depth: int) -> Section:
        limits.check_limit(depth, limits.MAX_NESTING, "the nesting depth", -1)
        made = Section(self.variable(8))
        width = self.variable(4)
        if not 2 <= width <= 32:
            raise damaged("a block has a bad header")
        self.align()
        self.fixed(32)
        shared = self.shared.get(made.kind, [])
        shared_count = len(shared)
        own: list[list[tuple[int, int]]] = []
        defined = own
        while (kind := int(self.fixed(width))) != _END_BLOCK:
            self.fields.spend(16)
            if kind == _ENTER_BLOCK:
                made.items.append(self.section(depth + 1))
            elif kind == _DEFINE_ABBREVIATION:
                defined.append(self._abbreviation())
            else:
                if kind == _UNABBREVIATED:
                    record = Record(self.variable(6), self._array(_VARIABLE, 6), b"")
                elif kind - 4 < shared_count:
                    record = self._abbreviated(shared[kind - 4])
                else:
                    record = self._abbreviated(entry(own, kind - 4 - shared_count, "an abbreviation"))
                made.items.append(record)
                if made.kind == _BLOCK_INFO and record.code == 1:
                    defined = self.shared.setdefault(record.take(), [])
        self.align()
        return made

    def _abbreviation(self) -> list[tuple[int, int]]:
        steps: list[tuple[int, int]] = []
        for _ in range(self.count(5)):
            if self.fixed(1):
                steps.append((_LITERAL, self.variable(8)))
                continue
            encoding = int(self.fixed(3))
            has_width = encoding == _FIXED or encoding == _VARIABLE
            width = self.variable(5) if has_width else 0
            if not _FIXED <= encoding <= _BLOB or width > 32 or (encoding == _VARIABLE and width == 1):
                raise damaged("an abbreviation is not valid")
            steps.append((_LITERAL if has_width and not width else encoding, width))
        return steps

    def _scalar(self, encoding: int, argument: int) -> int:
        if encoding == _FIXED:
            return int(self.fixed(argument))
        if encoding == _VARIABLE:
            return self.variable(argument)
        if encoding == _CHAR6:
            return _CHAR6_ALPHABET[self.fixed(6)]
        if encoding != _LITERAL:
            raise damaged("an abbreviation is not valid")
        return argument

    def _array(self, encoding: int, argument: int) -> list[int]:
        count = self.count(6)
        self.fields.spend(count)
        return [self._scalar(encoding, argument) for _ in range(count)]

    def _abbreviated(self, steps: list[tuple[int, int]]) -> Record:
        self.fields.spend(len(steps))
        fields: list[int] = []
        blob = b""
        for index, (encoding, argument) in enumerate(steps):
            if encoding == _ARRAY:
                element = entry(steps, index + 1, "an array's encoding")
                fields += self._array(element[0], element[1])
                break
            if encoding == _BLOB:
                length = self.count(6)
                self.align()
                blob = self.data[self.at >> 3 : (self.at >> 3) + length]
                self.at += length * 8
                self.align()
            else:
                fields.append(self._scalar(encoding, argument))
        return Record(entry(fields, 0, "a record's code"), fields[1:], blob)


def parse_stream(data: bytes) -> Section:
    """A section that holds those of the top level."""
    if not data.startswith(b"BC"):  # a wrapper gives the stream's offset and size
        offset = int.from_bytes(data[8:12], "little")
        data = data[offset : offset + int.from_bytes(data[12:16], "little")]
    parser = _Parser(data)
    parser.fixed(32)
    top = Section(-1)
    while parser.size - parser.at >= 64 and parser.fixed(2) == _ENTER_BLOCK:
        top.items.append(parser.section(0))
    return top
