"""Assembly text to instructions, for inline assembly and tests. It reads LLVM's syntax, without directives."""

from __future__ import annotations

import re
import struct
from functools import cache

from librt.strings import BytesWriter

from wavec.errors import Error, InternalError
from wavec.isa import symbols, syntax
from wavec.isa.constants import FLOAT_NAMES, constant_width, inline_code
from wavec.isa.encoder import encode, encoded_size, fits_short, has_literal
from wavec.isa.instruction import (
    B16,
    BF16,
    BRANCH,
    DPP,
    DPP8,
    DPP8_FETCH_INACTIVE,
    DPP_FETCH_INACTIVE,
    DS,
    DWORD,
    F16,
    F64,
    GDS,
    HAS_LONG,
    INLINE_HALF,
    LANE_MASK,
    LITERAL,
    LONG,
    MATRIX,
    MTBUF,
    NONE,
    NULL,
    PACKED_BF16,
    PACKED_F16,
    SDWA,
    SMEM,
    TAKES_INLINE,
    VCC,
    VOP3,
    VOP3P,
    VOPC,
    Instruction,
    Opcode,
    dpp_control,
    matrix_control,
    sdwa_control,
)
from wavec.isa.operands import (
    DST,
    DST2,
    immediate_value,
    is_prefetch,
    needs_gds,
    repeats_dst_half,
    returns_data,
    set_operand,
    slot_size,
)
from wavec.isa.table import FAMILIES, InstructionSet, read_table
from wavec.isa.text import ADDRESSING_NAMES, OUTPUT_MODIFIERS, has_packed_modifiers, memory_slots, op_sel_sources

MAX_LINE = 500  # characters in one instruction
_BARE_MODIFIERS = {"clamp", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "row_mirror", "row_half_mirror"}
_BARE_MODIFIERS |= set(ADDRESSING_NAMES.values())
_FLOAT = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
_SUFFIX_FORMS = {"": 0, "_e32": 0, "_e64": LONG, "_sdwa": SDWA, "_dpp": 0, "_e64_dpp": LONG}


def assemble_lines(isa: InstructionSet, text: str) -> list[Instruction]:
    """Branches may name the text's own labels; `1b` and `1f` are the nearest `1:` before and after."""
    insts: list[Instruction] = []
    labels: dict[str, list[int]] = {}
    branches: list[tuple[Instruction, str, int]] = []
    address = 0
    for line in _without_comments(text).splitlines():
        while label := re.match(r"\s*([\w.$]+):", line):
            if label[1] in labels and not label[1].isdigit():
                raise Error(f"the label {label[1]} is defined twice; rename one")
            labels.setdefault(label[1], []).append(address)
            line = line[label.end() :]
        if not line.strip():
            continue
        target = re.fullmatch(
            r"(\s*s_(?:c?branch|call|subvector)\w*\s+(?:.*,\s*)?)([A-Za-z_.$][\w.$]*|\d+[bf])\s*", line
        )
        inst = parse_instruction(isa, f"{target[1]}0" if target else line)
        insts.append(inst)
        address += encoded_size(isa, inst)
        if target:
            branches.append((inst, target[2], address))
    for inst, name, end in branches:
        if name[0].isdigit():
            places = labels.get(name[:-1], [])
            places = [at for at in places if at >= end][:1] if name[-1] == "f" else [at for at in places if at < end]
        else:
            places = labels.get(name, [])
        if not places or not inst.op.flags & BRANCH:
            raise Error(f"the label {name} is not defined in this assembly text")
        inst.offset = (places[-1] - end) // 4
        if not -0x8000 <= inst.offset < 0x8000:
            raise Error(f"the label {name} is too far for {inst.op.mnemonic}")
    return insts


def parse_instruction(isa: InstructionSet, line: str) -> Instruction:
    """The short form is chosen where the mnemonic has no suffix and the operands allow it."""
    line = _without_comments(line).strip()
    if len(line) > MAX_LINE:
        raise Error(f"an instruction is longer than {MAX_LINE} characters: '{line[:40]}...'")
    try:
        first, dual, second = line.partition("::")
        if bool(dual) != line.startswith("v_dual_"):
            raise Error("a dual-issue instruction is written v_dual_... :: v_dual_...")
        inst = _Parser(isa, first.replace("v_dual_", "v_")).parse()
        if dual:
            inst.pair = _Parser(isa, second.replace("v_dual_", "v_")).parse()
        encode(isa, inst, BytesWriter())
    except (Error, InternalError) as error:
        raise Error(f"{error}, in '{line}'") from None
    return inst


def _without_comments(text: str) -> str:
    return re.sub(r"(?s:/\*.*?(?:\*/|\Z))|(?:;|//).*|(?m:^[ \t]*#.*)", " ", text)


@cache
def _names_by_mnemonic(family: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for fields in map(str.split, read_table(family).rpartition("\n\n")[2].splitlines()):
        if len(fields) > 5:
            names.setdefault(fields[5], []).append(fields[0])
    return names


def _find_opcode(isa: InstructionSet, mnemonic: str) -> Opcode:
    """By this generation's spelling, else by the common name, else by another generation's spelling."""
    for name in _names_by_mnemonic(FAMILIES[isa.generation]).get(mnemonic, []):
        if isa.has(name) and isa.get(name).mnemonic == mnemonic:
            return isa.get(name)
    if isa.has(mnemonic):
        return isa.get(mnemonic)
    aliases = [name for family in FAMILIES.values() for name in _names_by_mnemonic(family).get(mnemonic, [])]
    for name in aliases + [f"{mnemonic}_b32"] * mnemonic.startswith("v_accvgpr"):
        if isa.has(name):
            return isa.get(name)
    if mnemonic.startswith("."):
        raise Error(f"the directive {mnemonic} is not supported; write instructions only")
    raise Error(f"{isa.target.name} has no instruction {mnemonic}")


def _split(text: str) -> list[str]:
    """At the commas and blanks that are outside brackets and do not border on an operator."""
    text = re.sub(r"(?<=[\w)])\s*([+*/&^:]|<<|>>|-(?=\s)|(?<=\s)\|(?=\s))\s*", r"\1", text)
    items, depth = [""], 0
    for char in text:
        depth += (char in "([") - (char in ")]")
        if depth == 0 and (char == "," or char.isspace()):
            items.append("")
        elif not char.isspace():
            items[-1] += char
    return [item for item in items if item]


def _float_bits(text: str, operand_type: int, width: int) -> int:
    half = operand_type in (F16, PACKED_F16, B16)
    try:
        bits = int.from_bytes(struct.pack("<d" if width == 64 else "<e" if half else "<f", float(text)), "little")
    except OverflowError:
        raise Error(f"{text} is too large for its operand") from None
    return bits + 0x7FFF + (bits >> 16 & 1) >> 16 if operand_type in (BF16, PACKED_BF16) else bits


class _Parser:
    """Reads one instruction. Each modifier is taken from `modifiers` by the code that understands it."""

    def __init__(self, isa: InstructionSet, line: str) -> None:
        self.isa = isa
        word, self.rest = (*line.split(None, 1), "", "")[:2]
        mnemonic = re.sub(r"(_e32|_e64)?(_dpp|_sdwa)?$", "", word.lower())
        self.suffix = word.lower()[len(mnemonic) :]
        self.scaled = mnemonic.startswith("v_mfma_scale_")
        self.op = _find_opcode(isa, mnemonic.replace("v_mfma_scale_", "v_mfma_"))
        self.inst = Instruction(self.op)
        self.operands: list[str] = []
        self.modifiers: dict[str, str] = {}
        self.sign_extend = 0

    def parse(self) -> Instruction:
        op = self.op
        for item in _split(self.rest):
            name, colon, value = item.partition(":")
            if (colon and name.isidentifier()) or (item in _BARE_MODIFIERS and (item != "scc" or op.format >= DS)):
                self.modifiers[name] = value
            else:
                self.operands.append(item)
        if op.format < SMEM:
            self._scalar()
        elif op.format == SMEM or op.format >= DS:
            self._memory()
        else:
            self._vector()
        if self.modifiers:
            raise Error(f"{op.mnemonic} does not take {next(iter(self.modifiers))} on {self.isa.target.name}")
        return self.inst

    def _number(self, name: str, greatest: int, default: int = 0) -> int:
        return syntax.integer(self.modifiers.pop(name), 0, greatest) if name in self.modifiers else default

    def _flag(self, name: str) -> bool:
        return self.modifiers.pop(name, None) is not None

    def _bits(self, name: str, default: int = 0) -> int:
        return syntax.integer_list(self.modifiers.pop(name), 1, 4) if name in self.modifiers else default

    def _alu_slots(self) -> list[int]:
        op = self.op
        return [DST] * bool(op.dst_size) + [DST2] * bool(op.dst2_size) + list(range(len(op.src_sizes)))

    def _fill(self, inst: Instruction, slots: list[int], texts: list[str]) -> None:
        if len(texts) != len(slots):
            raise Error(f"expected {len(slots)} operands, not {len(texts)}")
        sizes = [self._operand(inst, slot, text) for slot, text in zip(slots, texts)]
        for slot, size, text in zip(slots, sizes, texts):
            if size and size != slot_size(inst, slot):
                raise Error(f"expected {slot_size(inst, slot)} registers in the place of {text}")

    def _operand(self, inst: Instruction, slot: int, text: str) -> int:
        """Gives the dwords that the text names, or 0."""
        if inst.op.format > SMEM and slot < DST:
            text = self._source_modifiers(inst, slot, text)
        name, half = (text[:-2], text[-1]) if text.endswith((".l", ".h")) else (text, "")
        bit = 8 if slot == DST else 1 << slot
        if half and not inst.op.halves & bit:
            raise Error(f"{text} must be a whole register")
        if half == "h":
            inst.op_sel |= bit
        found = syntax.register(self.isa, name)
        if found is None and slot >= DST:
            raise Error(f"expected a register, not '{text}'")
        code, size = found or (self._constant(inst, slot, text), 0)
        set_operand(inst, slot, code)
        return size

    def _source_modifiers(self, inst: Instruction, slot: int, text: str) -> str:
        if match := re.fullmatch(r"sext\((.*)\)", text):
            self.sign_extend |= 1 << slot
            return match[1]
        if match := re.fullmatch(r"neg\((.*)\)|-([a-z|].*)", text):
            inst.neg |= 1 << slot
            text = match[1] or match[2] or ""
        if match := re.fullmatch(r"abs\((.*)\)|\|(.*)\|", text):
            inst.abs |= 1 << slot
            text = match[1] or match[2] or ""
        return text

    def _constant(self, inst: Instruction, slot: int, text: str) -> int:
        isa, op = self.isa, inst.op
        operand_type = op.src_types[slot]
        width = constant_width(isa, operand_type)
        forced = re.fullmatch(r"lit\((.*)\)", text)
        may_inline = not forced and (op.src_kinds[slot] & TAKES_INLINE or op.format >= DS)
        text = forced[1] if forced else text
        if may_inline and width < 64 and text in FLOAT_NAMES[: 9 if isa.generation >= 8 else 8]:
            return INLINE_HALF + FLOAT_NAMES.index(text)
        if _FLOAT.fullmatch(text):
            bits = _float_bits(text, operand_type, width)
        else:
            bits = syntax.integer(text, -(1 << width - 1), (1 << width) - 1)
            if operand_type == F64 and 64 < bits < 1 << 32:
                bits <<= 32
        if may_inline and (code := inline_code(isa, bits, operand_type)) >= 0:
            return code
        if operand_type == F64 and bits & 0xFFFFFFFF == 0:
            bits >>= 32
        if not -(1 << 31) <= bits < 1 << 32:
            raise Error(f"{text} does not fit a 32-bit literal")
        bits &= (1 << min(width, 32)) - 1
        if has_literal(inst) and inst.literal != bits:
            raise Error("an instruction has room for only one literal")
        inst.literal = bits
        return LITERAL

    def _scalar(self) -> None:
        op, operands = self.op, self.operands
        slots = self._alu_slots()
        if op.immediate in ("vmcnt", "depctr", "delay"):
            self.inst.offset = syntax.immediate(self.isa, op.immediate, self.rest.strip())
            return
        if op.immediate and len(operands) != len(slots) + 1:
            raise Error(f"expected {len(slots) + 1} operands, not {len(operands)}")
        if op.immediate or (op.name == "s_endpgm" and operands):
            text = operands.pop(0 if op.immediate == "hwreg" and not op.dst_size else -1)
            self.inst.offset = immediate_value(op, syntax.immediate(self.isa, op.immediate, text))
        self._fill(self.inst, slots, operands)

    def _vector(self) -> None:
        op, inst, operands = self.op, self.inst, self.operands
        slots = self._alu_slots()
        if op.flags & MATRIX and self.isa.generation == 9:
            self._mfma_fields()
        # The short forms may leave VCC unsaid.
        masks = [DST] if op.format == VOPC else [DST2] + [2] * (op.src_types[2:] == [LANE_MASK])
        masks = [slot for slot in masks if slot in slots]
        if op.format < VOP3 and len(operands) == len(slots) - len(masks):
            slots = [slot for slot in slots if slot not in masks]
            for slot in masks:
                set_operand(inst, slot, VCC)
        self._fill(inst, slots, operands)
        inst.clamp = self._flag("clamp")
        for name in ("mul", "div"):
            if name in self.modifiers:
                factor = self._number(name, 4)
                inst.omod = 0 if factor == 1 else syntax.choice(f" {name}:{factor}", OUTPUT_MODIFIERS)
        if op.format == VOP3P:
            self._packed_fields(inst)
        else:
            self._op_sel()
        if op.name.startswith("v_bitop3"):
            inst.control = self._number("bitop3", 255)
        self._form()

    def _mfma_fields(self) -> None:
        blgp = self._number("blgp", 7) | (self._bits("neg") & 7 if self.op.dst_type == F64 else 0)
        self.inst.control = matrix_control(self._number("cbsz", 7), self._number("abid", 15), blgp)
        if self.scaled:
            scales = self.inst.pair = Instruction(self.isa.get("v_mfma_ld_scale_b32"))
            self._fill(scales, [0, 1], self.operands[4:])
            del self.operands[4:]
            scales.op_sel, scales.op_sel_hi = self._bits("op_sel"), self._bits("op_sel_hi")

    def _packed_fields(self, inst: Instruction) -> None:
        op = inst.op
        packed = has_packed_modifiers(op)
        if packed and inst.neg | inst.abs:
            raise Error("a packed instruction is negated with neg_lo and neg_hi")
        inst.op_sel = self._bits("op_sel") | self._number("index_key", 3)
        absent = 7 & -(1 << len(op.src_sizes))
        inst.op_sel_hi = self._bits("op_sel_hi", 7 if packed else 0) | absent
        if packed:
            inst.neg, inst.abs = self._bits("neg_lo"), self._bits("neg_hi")

    def _op_sel(self) -> None:
        op, inst = self.op, self.inst
        count = op_sel_sources(op)
        bits = self._bits("op_sel")
        inst.op_sel |= bits & (1 << count) - 1 | (bits >> count) << 3
        if repeats_dst_half(op):
            inst.op_sel &= ~4
        byte = self._number("byte_sel", 3)
        inst.op_sel |= byte << 2 if op.name.startswith("v_cvt_sr") else byte >> 1 | (byte & 1) << 1
        if op.name.endswith("_swap_b32"):
            inst.op_sel |= self._number("fi", 1) | self._number("bound_ctrl", 1) << 1

    def _form(self) -> None:
        inst, modifiers = self.inst, self.modifiers
        if self.suffix not in _SUFFIX_FORMS:
            raise Error(f"there is no {self.suffix} form")
        inst.form = _SUFFIX_FORMS[self.suffix]
        patterns = [name for name in modifiers if re.match("quad_perm|wave_|row_(?!mask)", name)]
        if "dpp8" in modifiers:
            inst.form |= DPP8
            lanes = syntax.integer_list(modifiers.pop("dpp8"), 3, 8)
            inst.control = lanes | self._number("fi", 1) * DPP8_FETCH_INACTIVE
        elif patterns:
            inst.form |= DPP
            masks = self._number("row_mask", 15, 15), self._number("bank_mask", 15, 15)
            # bound_ctrl:0 is the older spelling of bound_ctrl:1.
            inst.control = dpp_control(self._dpp_pattern(patterns[0]), *masks, self._flag("bound_ctrl"))
            inst.control |= self._number("fi", 1) * DPP_FETCH_INACTIVE
        elif self.suffix.endswith("_dpp"):
            raise Error("expected a DPP pattern such as row_shr:1")
        elif inst.form == SDWA or self.sign_extend or any(name.startswith(("dst_", "src")) for name in modifiers):
            inst.form |= SDWA
            dst, first, second = (
                syntax.choice(modifiers.pop(f"{name}_sel", symbols.SDWA_SELECTORS[DWORD]), symbols.SDWA_SELECTORS)
                for name in ("dst", "src0", "src1")
            )
            unused = syntax.choice(modifiers.pop("dst_unused", "UNUSED_PRESERVE"), symbols.SDWA_UNUSED)
            inst.control = sdwa_control(dst, unused, first, second, self.sign_extend)
            return
        if self.op.format >= VOP3:
            inst.form &= ~LONG
        elif self.suffix != "_e32" and self.op.flags & HAS_LONG and not fits_short(self.isa, inst):
            inst.form |= LONG

    def _dpp_pattern(self, name: str) -> int:
        value = self.modifiers.pop(name)
        if name == "quad_perm":
            return syntax.integer_list(value, 2, 4)
        text = f"{name}:{syntax.integer(value)}" if value else name
        return syntax.inverse(lambda pattern: symbols.dpp_pattern_text(self.isa, pattern), 512, text)

    def _memory(self) -> None:
        isa, op, inst, operands = self.isa, self.op, self.inst, self.operands
        self._cache_policy()
        inst.addressing = sum(bit for bit, name in ADDRESSING_NAMES.items() if self._flag(name))
        if needs_gds(op) and isa.unified_registers:
            inst.addressing &= ~GDS
        offset = self.modifiers.pop("offset", "0")
        inst.offset = syntax.swizzle(offset) if offset.startswith("swizzle(") else syntax.integer(offset)
        if op.format == DS:
            inst.offset, inst.offset1 = inst.offset | self._number("offset0", 255), self._number("offset1", 255)
        elif op.format == MTBUF:
            inst.control = self._buffer_format()
        slots = memory_slots(op)
        if is_prefetch(op) and len(operands) == len(slots) + 2:
            inst.control = syntax.integer(operands.pop(), 0, 127)
            inst.offset = syntax.integer(operands.pop(-2))
        elif op.format == SMEM and op.src_sizes[1] and operands and not syntax.register(isa, operands[-1]):
            inst.offset = syntax.integer(operands.pop()) * (4 if isa.generation <= 7 else 1)
            slots.pop()
        returns = op.format == SMEM or op.format == DS or returns_data(inst)
        self._fill(inst, [slot for slot in slots if slot != DST or returns], operands)
        if op.format == SMEM and inst.src1 == NULL and isa.generation >= 10:
            inst.src1 = NONE
        elif op.dst_size and returns and DST not in slots:
            inst.dst = inst.src1

    def _buffer_format(self) -> int:
        text = self.modifiers.pop("format", str(symbols.DEFAULT_BUFFER_FORMAT))
        if not text.startswith("["):
            return syntax.integer(text, 0, 127)
        return syntax.inverse(lambda value: symbols.buffer_format_text(self.isa, value), 128, text)

    def _cache_policy(self) -> None:
        op, inst = self.op, self.inst
        if self.isa.generation < 12:
            inst.cache = sum(bit for bit, name in symbols.cache_bit_names(self.isa, op) if self._flag(name))
            return
        scope = syntax.choice(self.modifiers.pop("scope", "SCOPE_CU"), symbols.SCOPES) << 3
        hint = self.modifiers.pop("th", "TH_DEFAULT").replace("RT_RETURN", "RETURN")
        inst.cache = scope
        if hint != "TH_DEFAULT":
            inst.cache |= syntax.inverse(lambda value: symbols.temporal_hint_text(op, scope | value), 8, hint)
