"""The names that LLVM's releases give to attributes. Inside wavec they are those of the newest."""

from __future__ import annotations

from typing import Final

from wavec.ir.values import Attributes, Module

NEWEST_RELEASE: Final = 22
OLDEST_RELEASE: Final = 20

# Name: the release that brought it, and the one value that had a name before then, with that name.
_NEW_NAMES: Final = {
    "amdgpu-agpr-alloc": (21, "0", "amdgpu-no-agpr"),
    "captures": (21, "none", "nocapture"),
    "dead_on_return": (21, "", ""),
    "amdgpu-no-cluster-id-x": (22, "", ""),
    "amdgpu-no-cluster-id-y": (22, "", ""),
    "amdgpu-no-cluster-id-z": (22, "", ""),
    "nocreateundeforpoison": (22, "", ""),
}


def read_old_names(module: Module) -> None:
    for function in module.functions:
        for name, (_, value, old_name) in _NEW_NAMES.items():
            if old_name and old_name in function.attributes.strings:
                function.attributes = function.attributes.copy()
                del function.attributes.strings[old_name]
                function.attributes.strings.setdefault(name, value)


def _spelled(attributes: Attributes, release: int) -> Attributes:
    for name, (first, value, old_name) in _NEW_NAMES.items():
        if release < first and (name in attributes.strings or name in attributes.keywords):
            attributes = attributes.copy()
            table = attributes.strings if name in attributes.strings else attributes.keywords
            if table.pop(name) == value and old_name:
                table[old_name] = ""
    return attributes


def write_names(module: Module, release: int) -> None:
    """Respell every attribute for an older release, and drop those that it has no name for."""
    for function in module.functions:
        function.attributes = _spelled(function.attributes, release)
        for argument in function.arguments:
            argument.attributes = _spelled(argument.attributes, release)
        for block in function.blocks:
            for instruction in block.instructions:
                call = instruction.call
                if call is not None:
                    call.attributes = _spelled(call.attributes, release)
                    call.argument_attributes = [_spelled(each, release) for each in call.argument_attributes]
