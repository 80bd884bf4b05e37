"""Reads the code generator's output as text."""

import re

import wavec


def kernel(parameters, body, attributes='"amdgpu-flat-work-group-size"="1,256"'):
    return f"""
define amdgpu_kernel void @k({parameters}) {attributes} {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
{body}
  ret void
}}
"""


def lines(ir, target="gfx942", **options):
    """Labels and instructions."""
    text = wavec.compile(ir, target=target, verify=True, **options).asm
    return [line.strip() for line in text.splitlines() if re.match(r"\t[a-z]|\.LBB", line)]


def names(listing):
    """Mnemonics without their encoding, and without waits and hints."""
    found = [re.sub(r"_e(32|64)$", "", line.split()[0]) for line in listing]
    return [name for name in found if not name.startswith((".L", "s_wait", "s_nop", "s_delay", "s_clause"))]


def innermost_loop(listing):
    """The lines from the first label that is jumped back to, up to that jump."""
    for end, line in enumerate(listing):
        label = line.split()[-1] + ":"
        if line.startswith(("s_cbranch", "s_branch")) and label in listing[:end]:
            return listing[listing.index(label) + 1 : end + 1]
    raise AssertionError("there is no loop")
