"""Respells the attributes of older and newer LLVM releases as LLVM 22 has them."""

from __future__ import annotations

from typing import Final

from wavec.ir.values import Attributes

_OLD_ACCESSES: Final = {"readnone": "none", "readonly": "read", "writeonly": "write"}
_OLD_LOCATIONS: Final = {
    "argmemonly": "argmem: {0}",
    "inaccessiblememonly": "inaccessiblemem: {0}",
    "inaccessiblemem_or_argmemonly": "argmem: {0}, inaccessiblemem: {0}",
}


def upgrade_parameter_attributes(attributes: Attributes) -> None:
    if "nocapture" in attributes.keywords:
        del attributes.keywords["nocapture"]
        attributes.keywords["captures"] = "none"


def upgrade_function_attributes(attributes: Attributes) -> None:
    words = attributes.keywords
    access = ""
    for old, new in _OLD_ACCESSES.items():
        if old in words:
            del words[old]
            access = "none" if access else new
    memory = access
    for old, new in _OLD_LOCATIONS.items():
        if old in words:
            del words[old]
            memory = "none" if access == "none" else new.format(access or "readwrite")
    if memory:
        words["memory"] = memory
    if "denormal_fpenv" in words:
        _upgrade_denormal_modes(attributes, words.pop("denormal_fpenv"))
    if attributes.strings.get("uniform-work-group-size") == "":
        attributes.strings["uniform-work-group-size"] = "true"


def _upgrade_denormal_modes(attributes: Attributes, text: str) -> None:
    """From `ieee|ieee, float: preservesign`: modes for results and operands, and those that differ for float."""
    for part in text.replace("preservesign", "preserve-sign").replace("positivezero", "positive-zero").split(","):
        type, _, modes = part.replace(" ", "").rpartition(":")
        results, _, operands = modes.partition("|")
        attributes.strings["denormal-fp-math-f32" if type else "denormal-fp-math"] = f"{results},{operands or results}"
