"""The text of a kernel's printf, against what C's gives. The calls themselves are tested through Triton."""

import struct

import pytest

from wavec.emu.printf import formatted


def word(value):
    if isinstance(value, str):
        data = value.encode() + b"\0"
        return data + b"\xff" * (-len(data) % 8)
    return struct.pack("<d", value) if isinstance(value, float) else (value % 2**64).to_bytes(8, "little")


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (("100%% %d %u %hhd %lld", 2**32 - 1, -1, 200, -(2**40)), "100% -1 4294967295 -56 -1099511627776"),
        (("%#x|%08X|%#o|%-4d|%+.3d", 255, 255, 8, 7, 5), "0xff|000000FF|010|7   |+005"),
        (("%f %.2e %g %8.3f %a", 1.5, 12345.0, 1e-5, -2.0, 0.75), "1.500000 1.23e+04 1e-05   -2.000 0x1.8p-1"),
        (("%s|%5s|%.2s|%c|%p", "eight ch", "é", "cut", 65, 4096), "eight ch|    é|cu|A|0x1000"),
        (("%*d|%*d|%.*f|%.*f", 4, 1, -4, 2, 1, 0.25, -1, 0.5), "   1|2   |0.2|0.500000"),
        (("%d and %d, %q", 1), "1 and %d, %q"),
    ],
)
def test_conversions(message, text):
    assert formatted(b"".join(map(word, message))) == text
