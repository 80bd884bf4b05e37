"""Derives the opcode tables in src/wavec/isa/tables from the behaviour of llvm-mc.

Disassembling every opcode number of every format finds the mnemonics and their operands. Assembling variants of
each then shows which forms, operand kinds and modifiers it takes. llvm-mc cannot disassemble gfx6 and gfx7, so
they are offered the instructions of later generations. `table.py` describes the files.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import opcode_rules as rules
from llvm_mc import WAVE64, all_processors, assemble, disassemble, generation_of

from wavec.isa import instruction as isa
from wavec.isa.formats import FORMAT_NAMES, VOPD_PREFIX, identify, layouts
from wavec.isa.table import FAMILIES

TABLES = Path(__file__).parent.parent / "src/wavec/isa/tables"
VECTOR_ALU = (isa.VOP1, isa.VOP2, isa.VOPC, isa.VOP3, isa.VOP3P)
REGISTER = re.compile(r"([vsa])(?:\d+|\[(\d+):(\d+)\])(\.l)?|vcc|exec")
DST, DST2, SRC0 = 0, 1, 2
DATA_IN_AGPRS = ("gfx90a", "gfx942", "gfx950", "gfx9-4-generic")


def operand_fields(format: int, generation: int) -> list[list[int]]:
    """Words without prefix and opcode, of which at least one suits each opcode of the format."""
    vgpr, null = 256, 125 if generation == 10 else 124
    sources = [vgpr | vgpr << 9 | vgpr << 18, vgpr | vgpr << 9, vgpr, 0]
    if format == isa.SMEM:
        return [[1 << 17, 0], [0, 0]] if generation < 10 else [[0, null << 25], [0, 0]]
    if format in (isa.VOP1, isa.VOP2, isa.VOPC):
        return [[vgpr], [vgpr, 0x1234], [0]]
    if format == isa.VOP3:
        return [[dst, source] for source in sources for dst in (0, isa.EXEC)]
    if format == isa.VOP3P:
        return [[high << 14, source | high * 3 << 27] for source in sources for high in (0, 1)]
    if format == isa.DS:
        return [[0, 0], [1 << (16 if generation < 10 else 17), 0]]
    if format < isa.SMEM:
        return [[0], [0, 0x12345678]]
    # Atomics are asked to return their result.
    if generation == 12:
        return [[base, returns << 20, 0] for returns in (1, 0) for base in (0, null)]
    if format in (isa.MUBUF, isa.MTBUF):
        return [[1 << 14, 0], [0, 0]] + ([[0, 1 << 21]] if (format, generation) == (isa.MTBUF, 10) else [])
    glc = 1 << (14 if generation == 11 else 16)
    return [[returns, base << 16] for returns in (glc, 0) for base in (0, null)]


def stem(mnemonic: str) -> str:
    return re.sub("_e(32|64)$", "", mnemonic)


def discover(processor: str, *flags: str) -> dict[str, str]:
    """The text of some valid operands, by mnemonic."""
    generation = generation_of(processor)
    if generation <= 7:
        later = discover("gfx1010", *flags) | discover("gfx803", *flags)
        early = {re.sub(*rule, mnemonic): text for mnemonic, text in later.items() for rule in rules.EARLY_MNEMONICS}
        return early | later | {name: "v[0:1], v[0:1], v0" for name in early if re.match("v_..h._.64", name)}
    encodings = [
        [layout.prefix | number << layout.shift | first, *rest]
        for format, layout in sorted(enumerate(layouts(generation)), key=lambda item: item[0] != isa.VOP3)
        if layout.width
        for number in range(1 << layout.width)
        for first, *rest in operand_fields(format, generation)
    ]
    found: dict[str, str] = {}
    for line in disassemble(processor, encodings, "-mattr=+real-true16" if generation >= 11 else "-mattr=", *flags):
        mnemonic, _, operands = line.partition(" ")
        if line and not rules.LEFT_OUT.match(mnemonic):
            found.setdefault(stem(mnemonic), re.sub(r" (op_sel_hi|format|abid):\S+", "", operands))
    return found


def dual_numbers(processor: str) -> dict[str, int]:
    if generation_of(processor) < 11:
        return {}
    move = VOPD_PREFIX | 8 << 22 | 256
    encodings = [[move | number << 17, 257, *literal] for literal in ([], [0x1234]) for number in range(32)]
    lines = disassemble(processor, encodings)
    return {"v_" + re.search(r":: v_dual_(\w+)", line)[1]: at % 32 for at, line in enumerate(lines) if "::" in line}


def split_operands(text: str) -> list[str]:
    return [operand.split()[0] for operand in re.sub(r"\(.*\)", "()", text).split(", ") if operand]


@dataclass(frozen=True)
class Operand:
    bank: str  # v, a or s; l for a literal
    size: int
    half: bool = False
    type: str = "b32"

    @staticmethod
    def parse(text: str) -> "Operand":
        match = REGISTER.fullmatch(text)
        if not match:
            return Operand("l", 1)
        if not match[1]:
            return Operand("s", 2)
        return Operand(match[1], int(match[3]) - int(match[2]) + 1 if match[2] else 1, bool(match[4]))

    def text(self, bank: str, first: int, true16: bool) -> str:
        if bank in "kl":
            return "1" if bank == "k" else "0x1234"
        if self.type == "mask" and bank == "s":
            return "vcc"
        name = f"{bank}{first}" if self.size == 1 else f"{bank}[{first}:{first + self.size - 1}]"
        return name + (".l" if self.half and true16 and bank == "v" else "")


@dataclass
class Row:
    name: str
    mnemonic: str
    format: int = isa.PSEUDO
    number: int = -1
    long_number: int = -1
    suffix: str = ""  # selects its longest form
    operands: dict[int, Operand] = field(default_factory=dict)  # by slot: dst, dst2, then the sources
    kinds: dict[int, str] = field(default_factory=dict)
    traits: list[str] = field(default_factory=list)


def place_alu_operands(row: Row, texts: list[str]) -> None:
    no_dst = r"s_(cmpk?_|bitcmp|set(pc|reg|vskip|_gpr)|rfe|cbranch|waitcnt_|barrier_|alloc|sleep)|v_mfma_ld"
    sources_only = re.match(no_dst, row.name) or (re.match("v_cmps?x", row.name) and len(texts) == 2)
    slots = [] if sources_only else [DST, DST2] if rules.HAS_CARRY_OUT.match(row.name) else [DST]
    types = rules.operand_types(row.name)
    for slot, text in zip([*slots, SRC0, SRC0 + 1, SRC0 + 2], texts):
        operand = Operand.parse(text)
        type = "mask" if slot == DST2 else types[max(slot - 1, 0)]
        if type != "mask" and "matrix" not in row.traits:
            if operand.size == 2 and type not in ("f64", "pf32"):
                type = "b64"
            elif operand.size > 2 or (operand.size == 1 and type in ("b64", "f64")):
                type = "b32"
            elif operand.half and type == "b32":
                type = "b16"
        row.operands[slot] = Operand("s", 2, type=type) if type == "mask" else replace(operand, type=type)


def place_scalar_operands(row: Row, text: str) -> None:
    texts = split_operands(text)
    special = re.search(r"hwreg|sendmsg|gpr_idx|depctr|vmcnt|UC_VERSION", text)
    if special or row.format in (isa.SOPK, isa.SOPP):
        spelling = "delay" if row.name == "s_delay_alu" else "hex" if "0x" in text else "decimal"
        if text:
            row.traits.append(f"immediate={special[0].lower() if special else spelling}")
        texts = [each for each in texts if REGISTER.fullmatch(each) or each == "0x12345678"]
    place_alu_operands(row, texts)


def place_memory_operands(row: Row, text: str, generation: int) -> None:
    sizes = [Operand.parse(each).size for each in split_operands(text) if REGISTER.fullmatch(each)]
    loads, stores = "loads" in row.traits, "stores" in row.traits
    if "atomic" in row.name:
        loads = bool(re.search("glc|sc0|RETURN", text))
    dst, sources, banks = 0, [0, 0, 0, 0], "vvss"
    if row.format == isa.SMEM:
        banks = "ssss"
        if loads or re.match("s_(mem|get)", row.name):
            dst = sizes.pop(0)
        elif stores:
            sources[2] = sizes.pop(0)
        sources[0] = 0 if "pc_rel" in row.name or not sizes else sizes[0]
        sources[1] = int(bool(sources[0]) or "prefetch" in row.name)
    elif row.format == isa.DS:
        banks = "vvvv"
        if re.search("read|_rtn|swizzle|permute|append|consume|ordered", row.name):
            dst = sizes.pop(0)
        sources = ([0] * ("write_addtid" in row.name) + sizes + sources)[:4]
    elif row.format in (isa.MUBUF, isa.MTBUF) and sizes:
        dst = loads * sizes[0] // (2 if "cmpswap" in row.name else 1)
        sources = [1, stores * sizes[0], 4, 1]
    elif sizes:
        dst = sizes.pop(0) if loads and "_lds_" not in row.name else 0
        vector = [Operand.parse(each).size for each in split_operands(text) if each.startswith("v")]
        address = 1 if row.format == isa.SCRATCH else 2
        base = 0 if row.format == isa.FLAT else address
        sources = [0 if "addtid" in row.name else address, vector[-1] if stores else 0, base, 0]
    slots = {DST: (banks[0], dst)} | {SRC0 + at: each for at, each in enumerate(zip(banks, sources))}
    row.operands = {slot: Operand(bank, size) for slot, (bank, size) in slots.items() if size}
    row.kinds = {slot: operand.bank for slot, operand in row.operands.items()}


def alu_line(row: Row, suffix: str, true16: bool, banks: dict[int, str], negated: int = -1) -> str:
    texts = []
    for slot, operand in row.operands.items():
        text = operand.text(banks.get(slot, operand.bank), 64 if slot == DST else 0, true16)
        texts.append(f"neg({text})" if slot == negated else text)
    return f"{row.mnemonic}{suffix} {', '.join(texts)}"


def names_halves(processor: str, row: Row) -> bool:
    return generation_of(processor) == 11 or bool(rules.ONLY_HALVES.match(row.mnemonic))


def probes(row: Row, true16: bool) -> Iterator[tuple[tuple[str, int | str], str]]:
    """Lines that llvm-mc accepts if the opcode has some trait, or if some slot takes some kind of operand."""
    suffix = row.suffix
    plain = alu_line(row, suffix, true16, {})
    tied = "matrix" in row.traits and not re.match("v_s", row.name)
    for slot, operand in row.operands.items():
        kinds = "vas" if slot == DST else "vaskl"
        for kind in "" if operand.bank == "l" or operand.type == "mask" else kinds:
            banks = {DST: kind, SRC0 + 2: kind} if tied and slot in (DST, SRC0 + 2) and kind in "va" else {slot: kind}
            yield (kind, slot), alu_line(row, suffix, true16, banks)
        if row.format == isa.SOP1 and operand.size == 1:
            yield ("s", slot), plain.replace("s0", "m0")
        if (slot >= SRC0 and row.format in VECTOR_ALU and row.format != isa.VOP3P) or "_mix" in row.name:
            yield ("neg", slot - SRC0), alu_line(row, suffix, true16, {}, slot)
    if row.format not in VECTOR_ALU:
        return
    yield ("trait", "has_clamp"), f"{plain} clamp"
    yield ("trait", "has_omod"), f"{plain} mul:2"
    yield ("trait", "has_sdwa"), alu_line(row, "_sdwa", true16, {})
    dpp = "_dpp" if row.format < isa.VOP3 else "_e64_dpp"
    for pattern in ("row_shl:1", "row_newbcast:1"):
        yield ("trait", "has_dpp"), f"{alu_line(row, dpp, true16, {})} {pattern}"
    for bit in range(4):
        selected = str([int(at == bit) for at in range(4)]).replace(" ", "")
        yield ("op_sel", bit), f"{plain} op_sel:{selected}"
        yield ("op_sel", bit), f"{plain} byte_sel:{bit}"
        if row.format == isa.VOP3P and bit + SRC0 in row.operands:
            yield ("neg", bit), f"{plain} neg_lo:{selected}"
    if "swmmac" in row.name:
        yield ("op_sel", 0), f"{plain} index_key:1"
        yield ("op_sel", 1), f"{plain} index_key:2"


def find_rows(processor: str, samples: dict[str, str]) -> list[Row]:
    """The opcodes with their numbers and operands."""
    generation = generation_of(processor)
    by_format = layouts(generation)
    spellings: list[tuple[Row, str, list[str]]] = []
    for mnemonic, text in samples.items():
        size = Operand.parse(split_operands(text)[0]).size if text else 0
        row = Row(rules.common_name(mnemonic, generation, size), mnemonic)
        row.traits = rules.effects(row.name)
        # Some scalar operands can only be null or m0.
        lines = [f"{mnemonic} {text}".replace("s0", register) for register in ("s0", "null", "m0")]
        if mnemonic.startswith("v_"):
            place_alu_operands(row, split_operands(text))
            lines = [alu_line(row, suffix, names_halves(processor, row), {}) for suffix in ("_e32", "_e64")]
        spellings.append((row, text, lines))
    accepted = assemble(processor, {line for *_, lines in spellings for line in lines})
    rows = []
    for row, text, lines in spellings:
        for line in lines:
            printed, first, second = accepted.get(line, ("", 0, 0))
            if stem(printed) != row.mnemonic:
                continue
            row.suffix = line.split()[0].removeprefix(row.mnemonic)
            format, number = identify(generation, by_format, first, second)
            if format == isa.VOP3:
                row.long_number = number
            if row.format == isa.PSEUDO:
                row.format, row.number = format, number
            elif format != row.format:
                row.traits.append("has_long")
            if printed != row.mnemonic:
                row.traits.append(f"shows{printed[-4:]}")
        if row.format == isa.PSEUDO:
            if generation > 7:
                print(f"{processor}: left out, as llvm-mc refuses it: {lines[-1]}", file=sys.stderr)
            continue
        if row.format < isa.SMEM:
            place_scalar_operands(row, text)
        elif row.format not in VECTOR_ALU:
            place_memory_operands(row, text, generation)
        rows.append(row)
    return rows


def probe_rows(processor: str, rows: list[Row]) -> None:
    alu = [row for row in rows if row.format < isa.SMEM or row.format in VECTOR_ALU]
    asked = [
        (
            row,
            [] if any("immediate" in each for each in row.traits) else list(probes(row, names_halves(processor, row))),
        )
        for row in alu
    ]
    accepted = assemble(processor, {line for _, questions in asked for _, line in questions})
    for row, questions in asked:
        halves = sum(8 if slot == DST else 1 << slot - SRC0 for slot, operand in row.operands.items() if operand.half)
        masks = {"neg": 0, "op_sel": halves if names_halves(processor, row) else 0, "halves": halves}
        row.kinds = dict.fromkeys(row.operands, "")
        for (question, subject), line in questions:
            if line not in accepted:
                continue
            _, first, second = accepted[line]
            if question == "trait":
                row.traits += [subject] * (subject not in row.traits)
            elif question == "op_sel":
                if row.format == isa.VOP3P or (row.long_number >= 0 and DST2 not in row.operands):
                    masks["op_sel"] |= first >> 11 & (7 if row.format == isa.VOP3P else 15)
            elif question == "neg":
                masks["neg"] |= second >> 29 & 1 << subject
            elif question == "l" and row.long_number >= 0 and generation_of(processor) < 10:
                continue  # llvm-mc takes one in places, but these long forms have no room for it
            elif question not in row.kinds[subject]:
                row.kinds[subject] += question
        row.kinds = {slot: kinds or row.operands[slot].bank for slot, kinds in row.kinds.items()}
        if row.format in VECTOR_ALU and row.kinds.get(DST) == "s":
            row.traits.append("scalar_dst")
        row.traits += [f"{name}={mask}" for name, mask in masks.items() if mask]


def derive(processor: str, samples: dict[str, str]) -> list[tuple[str, str, str]]:
    """Each opcode's name, numbers and shape, as they are written."""
    generation = generation_of(processor)
    rows = find_rows(processor, samples)
    probe_rows(processor, rows)
    duals = dual_numbers(processor)
    in_wave32 = discover(processor) if generation >= 11 else samples
    written = []
    for row in rows:
        words = []
        for slot in range(max(row.operands, default=-1) + 1):
            operand = row.operands.get(slot)
            size = str(operand.size) if operand else ""
            if operand and ("wmma" in row.name or ("_load_tr_" in row.name and slot == DST)):
                size += f"/{Operand.parse(split_operands(in_wave32[row.mnemonic])[max(slot - 1, 0)]).size}"
            elif operand and operand.type == "mask":
                size = "2/1"
            elif operand and operand.bank == "v" and processor in DATA_IN_AGPRS and row.format >= isa.DS:
                row.kinds[slot] += "a" * (slot != SRC0 or "gws" in row.name)
            words.append(f"{operand.type}:{size}:{row.kinds[slot]}" if operand else "-")
        numbers = f"{FORMAT_NAMES[row.format]} {row.number}"
        numbers += f",{row.long_number}" if "has_long" in row.traits else ""
        numbers += f"+{duals[row.mnemonic]}" if row.mnemonic in duals else ""
        spelling = f" {row.mnemonic}" if row.mnemonic != row.name else ""
        written.append((row.name, numbers + spelling, f"{' '.join(words)} | {' '.join(sorted(row.traits))}".strip()))
    return written


def table_text(processors: list[str]) -> str:
    """Processors that disassemble alike share a letter, and the first of them is probed."""
    groups: list[tuple[object, list[str]]] = []
    letters_by_row: dict[tuple[str, str, str], str] = defaultdict(str)
    for processor in processors:
        samples = discover(processor, WAVE64)
        early = generation_of(processor) <= 7
        key = (samples, processor in DATA_IN_AGPRS, early and find_rows(processor, samples))
        members = next((members for known, members in groups if known == key), None)
        if members is not None:
            members.append(processor)
            continue
        for row in derive(processor, samples):
            letters_by_row[row] += chr(ord("a") + len(groups))
        groups.append((key, [processor]))
    rows = sorted(letters_by_row)
    shapes = list(dict.fromkeys(shape for *_, shape in rows))
    sections = [
        ["Written by scripts/derive_opcodes.py; see table.py for the syntax."],
        [f"{chr(ord('a') + at)} {' '.join(members)}" for at, (_, members) in enumerate(groups)],
        shapes,
        [f"{row[0]} {letters_by_row[row]} {shapes.index(row[2])} {row[1]}" for row in rows],
    ]
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the tables instead of writing them")
    families = list(dict.fromkeys(FAMILIES.values()))
    parser.add_argument("families", nargs="*", default=families, help=f"of {', '.join(families)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(families):
        parser.error(f"there is no table {', '.join(unknown)}")
    stale = False
    for family in arguments.families:
        text = table_text([name for name in all_processors() if FAMILIES[generation_of(name)] == family])
        path = TABLES / f"{family}.txt"
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            print(f"{path} differs from what llvm-mc gives; run this script without --check", file=sys.stderr)
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
