"""The target of each function under `wavec-opt`, from the flags and from the module."""

from __future__ import annotations

from wavec.cli.flags import CommandLine
from wavec.codegen.module.settings import usable_features
from wavec.errors import Error, SourceError
from wavec.ir.values import Attributes, Module
from wavec.ir.verifier import check_triple
from wavec.passes.options import PassOptions
from wavec.target.machine import Target
from wavec.target.processors import find_target


def retarget(module: Module, line: CommandLine) -> None:
    """Write the triple, processor and features into the module, so that later tools need no flags."""
    triple = line.value("mtriple")
    if triple and not triple.startswith("amdgcn"):
        raise Error(f"the triple '{triple}' is not for AMD GPUs; use amdgcn-amd-amdhsa")
    module.triple = triple or module.triple
    processor = line.value("mcpu")
    features = [word for word in ",".join(line.values("mattr")).split(",") if word]
    added = ",".join(word if word[0] in "+-" else f"+{word}" for word in features)
    changed: dict[Attributes, Attributes] = {}
    for function in module.functions if processor or added else []:
        if function.attributes not in changed:
            made = changed[function.attributes] = function.attributes.copy()
            if processor:
                made.strings.setdefault("target-cpu", processor)
            if added:
                made.strings["target-features"] = f"{made.strings.get('target-features', '')},{added}".lstrip(",")
        function.attributes = changed[function.attributes]


def find_targets(module: Module, line: CommandLine, options: PassOptions) -> None:
    check_triple(module)
    is_hsa = "amdhsa" in module.triple.split("-")
    default = line.value("mcpu") or module.processor or ("generic-hsa" if is_hsa else "generic")
    implied = "" if is_hsa else "-flat-for-global,"
    options.target = _target(default, implied + ",".join(line.values("mattr")))
    for function in module.functions:
        strings = function.attributes.strings
        try:
            target = _target(strings.get("target-cpu") or default, implied + strings.get("target-features", ""))
        except Error as error:
            raise SourceError(f"@{function.name}: {error}", function.position) from None
        options.function_targets[function] = target


def _target(processor: str, features: str) -> Target:
    """Front ends list many features that only restate the processor; those are passed over."""
    plain = find_target(processor)
    wave, modes = usable_features(plain, features)
    return find_target(processor, wave if plain.generation >= 10 else None, modes)
