"""Settles the target and the code object version from the caller's choices and the module's own statements."""

from __future__ import annotations

from typing import Final

from wavec.analysis.hidden_arguments import stated_version
from wavec.errors import SourceError
from wavec.ir.values import Function, Module
from wavec.ir.verifier import check_triple
from wavec.target.machine import Target
from wavec.target.processors import MODES, find_target, parse_features, stated_wave

_CONVENTIONS: Final = ["", "amdgpu_kernel", "ccc", "fastcc", "coldcc", "spir_kernel", "spir_func"]

_read_features: Final[dict[tuple[Target, str], tuple[int | None, str]]] = {}


def settle_target(module: Module, name: str | None, wave: int | None, features: str) -> Target:
    check_triple(module)
    if any(line.strip() for line in module.assembly):
        raise SourceError("`module asm` is not supported; assemble it separately and link the two objects")
    defined = [function for function in module.functions if function.blocks]
    for function in defined:
        if function.convention not in _CONVENTIONS:
            message = f"the calling convention {function.convention} is not supported; wavec compiles compute code only"
            raise SourceError(message, function.position)
    if not name:
        name = stated_processor(module)
    if not name:
        raise SourceError('no target is given and the IR names no "target-cpu"; give one, such as gfx942')
    chosen = find_target(name, wave, features)
    switches = parse_features(features)
    is_settled = wave is not None or stated_wave(switches) is not None or chosen.generation < 10
    wave = chosen.wave if is_settled else None
    origin = f"{chosen.name} is being compiled for"
    modes = ""
    for function in defined:
        text = function.attributes.strings.get("target-features")
        if text:
            own_wave, own_modes = usable_features(chosen, text)
            if own_wave is not None and wave is None:
                wave = own_wave
                origin = f"@{function.name} states"
            elif own_wave is not None and own_wave != wave:
                message = (
                    f"@{function.name} states wave size {own_wave}, but {origin} wave size {wave}; make them agree"
                )
                raise SourceError(message, function.position)
            if not modes and function.is_kernel():
                modes = own_modes
    return find_target(name, wave, modes + features)


def usable_features(target: Target, text: str) -> tuple[int | None, str]:
    """A function's wave size, and those of its features that choose a mode or give up something on this target."""
    found = _read_features.get((target, text))
    if found is None:
        switches = parse_features(text)
        modes = ""
        for feature, on in switches.items():
            if on and feature in MODES and (not MODES[feature] or target.has(MODES[feature])):
                modes += f"+{feature},"
            elif not on and target.has(feature) and not feature.startswith("wavefrontsize"):
                modes += f"-{feature},"
        found = _read_features.setdefault((target, text), (stated_wave(switches), modes))
    return found


def stated_processor(module: Module) -> str:
    """The processor that the functions name, else the one that the triple names, else ""."""
    first: Function | None = None
    name = ""
    for function in module.functions:
        own = function.attributes.strings.get("target-cpu", "") if function.blocks else ""
        if own and first is None:
            first = function
            name = own
        elif own and first is not None and own != name:
            message = f"@{function.name} is for {own} but @{first.name} is for {name}; give the target explicitly"
            raise SourceError(message, function.position)
    return name or module.processor


def settle_version(module: Module, target: Target, default: int) -> int:
    needs_six = target.has("requires-cov6")
    version = stated_version(module, 6 if needs_six else default)
    if needs_six and version < 6:
        raise SourceError(f"{target.name} needs code object version 6, but the module asks for {version}")
    return version
