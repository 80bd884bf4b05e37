from pathlib import Path

from wavec.ir.metadata import location_fields
from wavec.ir.printer import print_module
from wavec.ir.reader import read_module
from wavec.ir.values import find_metadata
from wavec.ir.verifier import verify_module

# One of nearly everything that the format has, exactly as `opt -S` prints it.
BREADTH = (Path(__file__).parent / "breadth.sample").read_text()


def load(source):
    module = read_module(source.encode() if isinstance(source, str) else source, "k.ll")
    verify_module(module)
    return module


def reprint(source):
    return print_module(load(source))


def function(body, parameters="i32 %n, ptr %p, float %x"):
    return f"define void @f({parameters}) {{\n{body}\nret void\n}}\n"


def body_lines(source):
    """The instructions of the printed module."""
    return [line.strip() for line in reprint(source).splitlines() if line.startswith("  ")]


def debug_location(instruction):
    location = find_metadata(instruction.metadata, "dbg")
    return location and location_fields(location)
