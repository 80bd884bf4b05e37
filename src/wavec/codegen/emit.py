"""A finished function as bytes, and as assembly text that gives the same bytes."""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter

from wavec.codegen.finish.counters import NO_WAIT, Counters, with_count
from wavec.codegen.finish.roles import make
from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa.encoder import encode

_PRELOAD_ENTRY: Final = 256  # where firmware that preloads arguments starts a wave
_RELOCATION_SUFFIXES: Final = ["", "@rel32@lo", "@rel32@hi", "@gotpcrel32@lo", "@gotpcrel32@hi"]


class EmittedCode:
    def __init__(self, code: bytes, relocations: list[tuple[int, int, str, int]]) -> None:
        self.code = code
        self.relocations = relocations  # the literal's offset, `Inst.relocation`, symbol, addend


def _preload_prologue(function: MachineFunction) -> list[Inst]:
    """Older firmware preloads nothing and starts at byte 0. This loads the arguments for it, and ends in a branch."""
    entry = function.context.entry
    if entry is None or not entry.preload_dwords:
        return []
    isa = function.context.isa
    insts: list[Inst] = []
    loaded = 0
    while loaded < entry.preload_dwords:
        register = entry.preload + loaded
        size = 8
        while size > entry.preload_dwords - loaded or register % min(size, 4):
            size //= 2
        name = f"s_load_dwordx{size}" if size > 1 else "s_load_dword"
        insts.append(make(isa, name, 4 * loaded, register, entry.kernarg_ptr))
        loaded += size
    counters = Counters(isa)
    counters.emit(with_count(NO_WAIT, counters.scalar, 0), insts)
    insts.append(make(isa, "s_branch"))
    return insts


def _aim(out: BytesWriter, branch_end: int, target: int) -> None:
    distance = (target - branch_end) >> 2
    out[branch_end - 4] = distance & 0xFF
    out[branch_end - 3] = distance >> 8 & 0xFF


def emit_function(function: MachineFunction) -> EmittedCode:
    isa = function.context.isa
    out = BytesWriter()
    for inst in _preload_prologue(function):
        encode(isa, inst, out)
    if len(out):
        _aim(out, len(out), _PRELOAD_ENTRY)
        padding = BytesWriter()
        encode(isa, make(isa, "s_nop"), padding)
        out.write(padding.getvalue() * ((_PRELOAD_ENTRY - len(out)) // 4))
    starts: list[int] = []
    branch_ends: list[int] = []
    branch_targets: list[int] = []
    relocations: list[tuple[int, int, str, int]] = []
    for block in function.blocks:
        starts.append(len(out))
        for inst in block.insts:
            encode(isa, inst, out)
            if inst.target is not None:
                branch_ends.append(len(out))
                branch_targets.append(inst.target.index)
            elif inst.relocation:
                relocations.append((len(out) - 4, inst.relocation, inst.symbol, inst.offset))
    for end, target in zip(branch_ends, branch_targets):
        _aim(out, end, starts[target])
    return EmittedCode(out.getvalue(), relocations)


def symbol_text(name: str) -> str:
    """A symbol as the assembler reads it."""
    if name.isascii() and name.replace(".", "_").replace("$", "_").isidentifier():
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def function_text(function: MachineFunction, label_prefix: str) -> list[str]:
    """A block's label is the prefix and its index. The function must start on a multiple of 256 if it preloads."""
    from wavec.isa.text import instruction_text  # a code object needs none of it

    isa = function.context.isa
    labelled = {inst.target.index for block in function.blocks for inst in block.insts if inst.target is not None}
    lines = ["\t" + instruction_text(isa, inst) for inst in _preload_prologue(function)]
    if lines:
        lines[-1] = f"\ts_branch {label_prefix}0"
        lines.append("\t.p2align\t8")
        labelled.add(0)
    for block in function.blocks:
        if block.index in labelled:
            lines.append(f"{label_prefix}{block.index}:")
        for inst in block.insts:
            label = "" if inst.target is None else f"{label_prefix}{inst.target.index}"
            literal = ""
            if inst.relocation:
                literal = f"{symbol_text(inst.symbol)}{_RELOCATION_SUFFIXES[inst.relocation]}{inst.offset:+d}"
            lines.append("\t" + instruction_text(isa, inst, label, literal))
    return lines
