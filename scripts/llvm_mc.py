"""Asks llvm-mc about many instructions in one run."""

import re
import struct
import subprocess

import opcode_rules as rules

WAVE64 = "-mattr=+wavefrontsize64"


def generation_of(processor: str) -> int:
    return int(re.match(r"gfx(1\d|\d)", processor)[1])


def all_processors() -> list[str]:
    listed = subprocess.run(["llc-22", "-mtriple=amdgcn", "-mcpu=help"], capture_output=True, text=True, input="")
    return re.findall(r"^  (gfx(?!125)\S+) +- Select", listed.stderr, re.MULTILINE)


def _run(processor: str, text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={processor}", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def disassemble(processor: str, encodings: list[list[int]], *flags: str) -> list[str]:
    """Empty for an encoding that is no valid instruction."""
    separator = "[0x77,0x77,0x80,0xbf]\n"
    text = "".join(f"{list(struct.pack(f'<{len(words)}I', *words))}\n{separator}" for words in encodings)
    parts = _run(processor, text, "--disassemble", *flags).stdout.split("\ts_nop 0x7777\n")[:-1]
    assert len(parts) == len(encodings), processor
    return ["" if "/*" in part else part.strip().partition("\n")[0] for part in parts]


def assemble(processor: str, lines: set[str]) -> dict[str, tuple[str, int, int]]:
    """The printed mnemonic and first two words of each line that is accepted."""
    halves = {line for line in lines if rules.ONLY_HALVES.match(line)}
    if halves and halves != lines:
        return assemble(processor, halves) | assemble(processor, lines - halves)
    ordered = sorted(lines)
    flags = ["-mattr=+real-true16"] if halves and generation_of(processor) >= 11 else []
    done = _run(processor, "\n".join(ordered) + "\n", "-show-encoding", WAVE64, *flags)
    refused = {int(line) for line in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.MULTILINE)}
    accepted = [line for number, line in enumerate(ordered, 1) if number not in refused]
    printed = re.findall(r"^\t(\w+)(.*); encoding: \[(.*)\]", done.stdout, re.MULTILINE)
    return {
        line: (mnemonic, *struct.unpack_from("<II", bytes.fromhex(re.sub("0x|,", "", code)) + bytes(4)))
        for line, (mnemonic, operands, code) in zip(accepted, printed, strict=True)
        if "/*" not in operands  # the printer's complaint
    }
