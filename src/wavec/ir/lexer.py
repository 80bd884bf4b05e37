"""Splits LLVM's text format into tokens. Only the current token exists, as fields of the lexer."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32, i64

from wavec.errors import SourceError
from wavec.ir import keywords, limits, ops, types
from wavec.ir.types import Type

# Punctuation is its own byte.
END: Final = 0
BANG: Final = 33
OPEN_PAREN: Final = 40
CLOSE_PAREN: Final = 41
STAR: Final = 42
COMMA: Final = 44
LESS: Final = 60
EQUALS: Final = 61
GREATER: Final = 62
OPEN_BRACKET: Final = 91
CLOSE_BRACKET: Final = 93
CARET: Final = 94
OPEN_BRACE: Final = 123
CLOSE_BRACE: Final = 125

WORD: Final = 256  # in `word`
INTEGER: Final = 257  # in `number`
FLOAT: Final = 258
STRING: Final = 259
# A name is in `name`, with `number` at -1, or it is a number.
LOCAL: Final = 260
GLOBAL: Final = 261
LABEL: Final = 262
METADATA: Final = 263
HASH: Final = 264
COMDAT: Final = 265

_QUOTE: Final = 34
_SEMICOLON: Final = 59
_COLON: Final = 58
_BACKSLASH: Final = 92
_IN_NAME: Final = bytes([c < 128 and (chr(c).isalnum() or chr(c) in "$-._") for c in range(256)])
_PUNCTUATION: Final = bytes([chr(c) in "()*,<=>[]^{|}" for c in range(256)])
_MAX_DIGITS: Final = limits.MAX_INTEGER_BITS // 3
_WORD_SLOTS: Final = 2039  # a prime
_KEY_LETTERS: Final = 8
_KEY_MASK: Final = 0xFF_FFFF_FFFF_FFFF  # seven bits for each


class Word:
    """A bare word, with what it means in each place where it can stand."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spelling = text.encode()
        self.key: i64 = 0  # its last letters, once it is in the table
        self.type: Type | None = None
        self.opcode: i32 = -1
        self.allowed_flags: i32 = 0  # after this opcode
        self.flag: i32 = 0
        self.integer_predicate: i32 = -1
        self.float_predicate: i32 = -1
        self.rmw_operation: i32 = -1
        self.ordering: i32 = -1
        self.is_attribute = False
        self.is_linkage = False
        self.is_convention = False


NO_WORD: Final = Word("")
_WORDS: Final = [NO_WORD] * _WORD_SLOTS  # open addressing: a look-up allocates nothing


def _mix(key: i64, letter: i64) -> i64:
    return (key << 7 | letter) & _KEY_MASK


def _known(text: str) -> Word:
    key: i64 = 0
    for letter in text.encode():
        key = _mix(key, letter)
    slot = key % _WORD_SLOTS
    while _WORDS[slot].text != text:
        if _WORDS[slot] is NO_WORD:
            _WORDS[slot] = Word(text)
            _WORDS[slot].key = key
        else:
            slot = (slot + 1) % _WORD_SLOTS
    return _WORDS[slot]


def _fill_words() -> None:
    for bits in (32, 64, 1, 8, 16):
        _known(f"i{bits}").type = types.integer_type(bits)
    _known("ptr").type = types.PTR
    for type in (types.F32, types.F64, types.HALF, types.BFLOAT, types.FP128, types.X86_FP80, types.PPC_FP128):
        _known(type.name).type = type
    for type in (types.VOID, types.LABEL, types.METADATA, types.TOKEN):
        _known(type.name).type = type
    for text in keywords.words(  # frequent, and with no meaning of their own
        "x to addrspace tail poison undef null zeroinitializer splat define declare distinct attributes "
        "local_unnamed_addr protected dso_local syncscope atomic none read write readwrite"
    ):
        _known(text)
    for number, text in keywords.OPCODES.items():
        _known(text).opcode = number
        _known(text).allowed_flags = keywords.allowed_flags(number)
    for number, text in keywords.OTHER_OPCODES.items():
        _known(text).opcode = ops.OTHER_INSTRUCTION if number == ops.LANDINGPAD else ops.OTHER_TERMINATOR
    for text, number in keywords.FLAGS.items():
        _known(text).flag = number
    for number, text in keywords.INTEGER_PREDICATES.items():
        _known(text).integer_predicate = number
    for number, text in keywords.FLOAT_PREDICATES.items():
        _known(text).float_predicate = number
    for number, text in keywords.RMW_OPERATIONS.items():
        _known(text).rmw_operation = number
    for number, text in keywords.ORDERINGS.items():
        _known(text).ordering = number
    for text in keywords.PLAIN_ATTRIBUTES + keywords.TYPE_ATTRIBUTES:
        _known(text).is_attribute = True
    for text in keywords.VALUE_ATTRIBUTES + keywords.FOREIGN_ATTRIBUTES:
        _known(text).is_attribute = True
    for text in keywords.LINKAGES:
        _known(text).is_linkage = True
    for text in keywords.CONVENTIONS.values():
        _known(text or "ccc").is_convention = True


_fill_words()


def unescape(raw: bytes) -> bytes:
    """The bytes that a string's body stands for. A backslash that starts no escape is itself."""
    made = bytearray()
    done = 0
    while (at := raw.find(b"\\", done)) >= 0:
        made += raw[done:at]
        digits = raw[at + 1 : at + 3]
        if len(digits) == 2 and not digits.strip(b"0123456789abcdefABCDEF"):
            made.append(int(digits, 16))
            done = at + 3
        else:
            made.append(_BACKSLASH)
            done = at + (2 if digits.startswith(b"\\") else 1)
    return bytes(made) + raw[done:]


class Lexer:
    def __init__(self, source: bytes) -> None:
        self.source = source + b"\0\0"  # scans stop at these, so none needs to test for the end
        self.text = self.source.decode("latin-1").replace("\r", "\n")  # the same offsets; one slice makes a name
        self.length: i64 = len(source)
        self.token: i64 = END
        self.start: i64 = 0
        self.end: i64 = 3 if source.startswith(b"\xef\xbb\xbf") else 0
        self.word = NO_WORD
        self.name = ""
        self.number = 0
        self.plain = True  # whether the last string was ASCII without escapes
        self.depth: i64 = 0

    def advance(self) -> None:
        source = self.source
        at = self.end
        c: i64 = source[at]
        while c == 32 or c == 10 or c == _SEMICOLON or c == 9 or c == 13:
            at = self._line_end(at) if c == _SEMICOLON else at + 1
            c = source[at]
        self.start = at
        self.word = NO_WORD
        if 97 <= c <= 122:
            self._scan_word(at)
        elif _PUNCTUATION[c]:
            self.token = c
            self.end = at + 1
        elif c == 37:
            self._scan_name(LOCAL, at + 1)
        elif 48 <= c <= 57 or c == 45 or c == 43:
            self._scan_number(at)
        elif c == BANG:
            if _IN_NAME[source[at + 1]] or source[at + 1] == _BACKSLASH:
                self._scan_name(METADATA, at + 1)
            else:
                self.token = BANG
                self.end = at + 1
        elif c == _QUOTE:
            self._scan_string(at)
            self.token = STRING
            if source[self.end] == _COLON:
                self._scan_name(LABEL, at)
                self.end += 1
        elif c == 64 or c == 35 or c == 36:
            self._scan_name(GLOBAL if c == 64 else HASH if c == 35 else COMDAT, at + 1)
        else:
            self._scan_rare(at)

    def seek(self, position: i64) -> None:
        self.end = position
        self.advance()

    def _line_end(self, at: i64) -> i64:
        end: i64 = self.text.find("\n", at)
        return self.length if end < 0 else end

    def _name_end(self, at: i64) -> i64:
        source = self.source
        while _IN_NAME[source[at]]:
            at += 1
        return at

    def _scan_rare(self, at: i64) -> None:
        c = self.source[at]
        if _IN_NAME[c]:
            self._scan_word(at)
        elif at >= self.length:
            self.token = END
            self.end = at
        elif self.text.startswith("/*", at):
            while self.text.startswith("/*", at):
                close: i64 = self.text.find("*/", at + 2)
                if close < 0:
                    raise self.error("this comment is never closed")
                at = close + 2
                while self.text[at] in " \t\n;":
                    at = self._line_end(at) if self.source[at] == _SEMICOLON else at + 1
            self.seek(at)
        elif 0xC2 <= c <= 0xF4:
            raise self.error("unexpected character outside ASCII; a name that holds one must be in double quotes")
        elif 32 < c < 127:
            raise self.error(f"unexpected character '{chr(c)}'")
        else:
            raise self.error(f"unexpected byte 0x{c:02X}; the input must be LLVM IR, as UTF-8 text or bitcode")

    def _scan_word(self, start: i64) -> None:
        source = self.source
        at = start
        key: i64 = 0
        c: i64 = source[at]
        while 97 <= c <= 122 or _IN_NAME[c]:
            key = _mix(key, c)
            at += 1
            c = source[at]
        if c == _COLON:
            self._take_label(start, at)
            return
        self.token = WORD
        self.end = at
        slot = key % _WORD_SLOTS
        while True:
            word = _WORDS[slot]
            if word.key == key and len(word.spelling) == at - start:
                same = start
                while same < at - _KEY_LETTERS and word.spelling[same - start] == source[same]:
                    same += 1
                if same >= at - _KEY_LETTERS:
                    self.word = word
                    return
            elif word is NO_WORD:
                self.word = Word(self.text[start:at])
                return
            slot = (slot + 1) % _WORD_SLOTS

    def _take_label(self, start: i64, colon: i64) -> None:
        self.token = LABEL
        self.name = self.text[start:colon]
        self.number = -1
        self.end = colon + 1

    def _scan_digits(self, start: i64) -> i64:
        source = self.source
        at = start
        number: i64 = 0
        c: i64 = source[at]
        while 48 <= c <= 57:
            if at - start < 18:
                number = number * 10 + c - 48
            at += 1
            c = source[at]
        if at - start > 18:
            limits.check_limit(at - start, _MAX_DIGITS, "the number's count of digits", start)
            self.number = int(self.text[start:at])
        else:
            self.number = number
        return at

    def _scan_name(self, token: i64, at: i64) -> None:
        c: i64 = self.source[at]
        self.token = token
        if 48 <= c <= 57:
            self.end = self._scan_digits(at)
            return
        self.number = -1
        if c == _QUOTE:
            self._scan_string(at)
            self.name = self._decode(at)
        else:
            self.end = self._name_end(at)
            self.name = self.text[at : self.end]
            if token == METADATA and self.source[self.end] == _BACKSLASH:
                while self.source[self.end] == _BACKSLASH:
                    self.end = self._name_end(self.end + 1)
                self.name = unescape(self.source[at : self.end]).decode("utf-8", "surrogateescape")
        if not self.name or (c == _QUOTE and "\0" in self.name):
            raise self.error("a name must not be empty or hold a zero byte")

    def _scan_number(self, start: i64) -> None:
        source = self.source
        sign: i64 = source[start]
        first = start + 1 if sign < 48 else start
        digits_end = self._scan_digits(first)
        at = self._name_end(digits_end)
        if source[at] == _COLON:
            if at == digits_end and first == start:
                self.token = LABEL
                self.end = at + 1
            else:
                self._take_label(start, at)
        elif digits_end > first and (at == digits_end or (at == digits_end + 1 and source[digits_end] == 120)):
            self.token = INTEGER
            self.end = digits_end
            if sign == 45:
                self.number = -self.number
        else:
            if source[at] == 43:  # the exponent's sign
                at = self._name_end(at + 1)
            elif source[at] == OPEN_PAREN and source[at - 1] == 110:  # a NaN's payload
                at = min(self._name_end(at + 1) + 1, self.length)
            self.token = FLOAT
            self.end = at

    def _scan_string(self, quote: i64) -> None:
        source = self.source
        at = quote + 1
        plain = True
        c: i64 = source[at]
        while c != _QUOTE:
            if c == _BACKSLASH or c >= 128:
                plain = False
            elif c == 0 and at >= self.length:
                raise SourceError("this string is never closed", quote)
            at += 1
            c = source[at]
        self.plain = plain
        self.end = at + 1

    def _decode(self, quote: i64, errors: str = "strict") -> str:
        if self.plain:
            return self.text[quote + 1 : self.end - 1]
        try:
            return unescape(self.source[quote + 1 : self.end - 1]).decode("utf-8", errors)
        except UnicodeDecodeError:
            raise self.error("this string must be valid UTF-8") from None

    def error(self, message: str) -> SourceError:
        return SourceError(message, self.start)

    def spelling(self) -> str:
        """The current token as it is written, shortened for a message."""
        return self.source[self.start : min(self.end, self.start + 60)].decode(errors="replace").partition("\n")[0]

    def expected(self, what: str) -> SourceError:
        found = "the end of the file" if self.token == END else f"'{self.spelling()}'"
        return self.error(f"expected {what}, found {found}")

    def accept(self, token: i64) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, punctuation: i64) -> None:
        if self.token != punctuation:
            raise self.expected(f"'{chr(punctuation)}'")
        self.advance()

    def accept_word(self, text: str) -> bool:
        if self.token != WORD or self.word.text != text:
            return False
        self.advance()
        return True

    def expect_word(self, text: str) -> None:
        if not self.accept_word(text):
            raise self.expected(f"'{text}'")

    def take_word(self) -> str:
        if self.token != WORD:
            raise self.expected("a keyword")
        text = self.word.text
        self.advance()
        return text

    def take_integer(self) -> int:
        if self.token != INTEGER:
            raise self.expected("an integer")
        number = self.number
        self.advance()
        return number

    def take_count(self) -> int:
        if self.token != INTEGER or self.number < 0:
            raise self.expected("a number that is not negative")
        return self.take_integer()

    def take_alignment(self) -> int:
        position = self.start
        return limits.check_alignment(self.take_count(), position)

    def take_string(self, errors: str = "strict") -> str:
        if self.token != STRING:
            raise self.expected("a string")
        text = self._decode(self.start, errors)
        self.advance()
        return text

    def take_bytes(self) -> bytes:
        if self.token != STRING:
            raise self.expected("a string")
        data = unescape(self.source[self.start + 1 : self.end - 1])
        self.advance()
        return data

    def take_parenthesized(self, references: list[int] | None = None) -> str:
        """The text between balanced parentheses. Adds the offset and number of each `!N` to `references`."""
        if self.token != OPEN_PAREN:
            raise self.expected("'('")
        source = self.source
        start = self.end
        at = start
        depth: i64 = 1
        before_comments = ""
        plain = True
        while depth:
            c: i64 = source[at]
            at += 1
            if 44 <= c < 128 and c != _SEMICOLON:
                continue
            if c == OPEN_PAREN:
                depth += 1
            elif c == CLOSE_PAREN:
                depth -= 1
            elif c == _QUOTE:
                self._scan_string(at - 1)
                plain = plain and self.plain
                at = self.end
            elif c == BANG and references is not None and 48 <= source[at] <= 57:
                references.append(at - 1)
                at = self._scan_digits(at)
                references.append(self.number)
            elif c == _SEMICOLON:
                before_comments += self.text[start : at - 1]
                at = start = self._line_end(at)
            elif c == 0 or c >= 128:
                raise self.error("this '(' is never closed")
        text = before_comments + self.text[start : at - 1]
        self.seek(at)
        return text if plain else text.encode("latin-1").decode(errors="replace")

    def descend(self) -> None:
        """Count a level of recursion. The caller takes one from `depth` when it is done."""
        self.depth += 1
        if self.depth > limits.MAX_NESTING:
            limits.check_limit(self.depth, limits.MAX_NESTING, "the nesting depth", self.start)
