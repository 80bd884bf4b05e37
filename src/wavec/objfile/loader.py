"""Reads a linked HSA code object, from any compiler, as the runtime's loader does."""

from __future__ import annotations

import io
import mmap
import struct
from dataclasses import dataclass
from typing import Any

import msgpack
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, Section, SymbolTableSection

from wavec.errors import Error
from wavec.objfile.descriptor import DESCRIPTOR_SIZE, Descriptor
from wavec.objfile.elf import HSA_ABI
from wavec.objfile.relocations import R_ABS32, R_ABS32_HI, R_ABS32_LO, R_ABS64, R_RELATIVE64
from wavec.target.machine import Target
from wavec.target.processors import target_for_elf_flags

MAX_IMAGE_SIZE = 1 << 31
MAX_GAPS = 1 << 24  # bytes between the segments that the file holds
_DYNAMIC_RELOCATIONS = {R_ABS32_LO: (4, 0), R_ABS32_HI: (4, 32), R_ABS32: (4, 0), R_ABS64: (8, 0), R_RELATIVE64: (8, 0)}
_REQUIRED_METADATA = {".name": str, ".symbol": str, ".kernarg_segment_size": int, ".max_flat_workgroup_size": int}
_REQUIRED_ARGUMENT_METADATA = {".offset": int, ".size": int, ".value_kind": str}


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int
    size: int
    is_function: bool


@dataclass(frozen=True)
class Segment:
    address: int
    size: int
    writable: bool
    executable: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    target: Target  # with this kernel's wave size, and its `cumode` or `tgsplit`
    entry: int  # the address of its first instruction
    size: int  # of its code in bytes, without callees
    descriptor: Descriptor
    descriptor_address: int
    metadata: dict[str, Any]  # its entry of `amdhsa.kernels`


@dataclass(frozen=True)
class DynamicRelocation:
    address: int
    kind: int
    value: int  # relative to the image
    undefined: str  # the symbol's name, if the code object does not define it


@dataclass(frozen=True)
class CodeObject:
    """All addresses are offsets in `image`."""

    target: Target  # the first kernel's; with the default wave size if there is no kernel
    version: int
    image: bytes  # the loaded segments, before relocation, without the zeros that follow the file's last byte
    segments: list[Segment]
    symbols: dict[str, Symbol]  # the defined functions and variables
    kernels: dict[str, Kernel]
    metadata: dict[str, Any]
    relocations: list[DynamicRelocation]

    def kernel(self, name: str) -> Kernel:
        if name not in self.kernels:
            raise Error(f"the code object has no kernel '{name}'; its kernels are: {', '.join(self.kernels) or 'none'}")
        return self.kernels[name]

    def functions(self) -> list[Symbol]:
        """Kernels and other functions, in address order."""
        return sorted((symbol for symbol in self.symbols.values() if symbol.is_function), key=lambda s: s.address)

    def relocated(self, base: int) -> mmap.mmap:
        """The image as it lies in memory at address `base`. Its zeros take up room only once they are touched."""
        try:
            image = mmap.mmap(-1, _extent(self.segments) or 1)
        except OSError:
            raise _too_large() from None
        image.write(self.image)
        for relocation in self.relocations:
            if relocation.undefined:
                raise Error(f"the code object needs '{relocation.undefined}'; link it with a definition")
            size, shift = _DYNAMIC_RELOCATIONS[relocation.kind]
            value = (base + relocation.value >> shift) % (1 << 8 * size)
            image[relocation.address : relocation.address + size] = value.to_bytes(size, "little")
        return image


def is_elf(data: bytes) -> bool:
    return bytes(data[:4]) == b"\x7fELF"


def load_code_object(data: bytes) -> CodeObject:
    if not is_elf(data):
        raise Error("this is not a code object (no ELF header); make one with `wavec compile`")
    try:
        return _load(ELFFile(io.BytesIO(data)))
    except (ELFError, ConstructError, msgpack.UnpackException, struct.error, ValueError, OverflowError) as error:
        raise damaged(str(error)) from error
    except MemoryError:
        raise _too_large() from None


def _too_large() -> Error:
    return Error("the code object's segments do not fit in memory; free some, or make its variables smaller")


def _extent(segments: list[Segment]) -> int:
    return max((segment.address + segment.size for segment in segments), default=0)


def damaged(reason: str) -> Error:
    return Error(f"the code object is damaged ({reason}); compile it again")


def _load(elf: ELFFile) -> CodeObject:
    if elf["e_machine"] != "EM_AMDGPU" or elf.elfclass != 64:
        raise Error(f"this ELF file is for {elf.get_machine_arch()}, not for an AMD GPU")
    if elf["e_type"] != "ET_DYN":
        raise Error("the object file is not linked; link it with `ld.lld -shared`")
    abi, abi_version = elf.e_ident_raw[7:9]
    version = abi_version + 2
    if abi != HSA_ABI or not 4 <= version <= 6:
        raise Error("only HSA code objects of versions 4 to 6 are supported; compile for amdgcn-amd-amdhsa")
    image, segments = _read_image(elf)
    sections = list(elf.iter_sections())
    symbols = _read_symbols(sections, len(image), _extent(segments))
    metadata = _read_metadata(sections)
    kernels = [_read_kernel(entry, elf["e_flags"], image, symbols) for entry in metadata["amdhsa.kernels"]]
    target = kernels[0].target if kernels else target_for_elf_flags(elf["e_flags"])
    by_name = {kernel.name: kernel for kernel in kernels}
    relocations = _read_relocations(sections, _extent(segments))
    return CodeObject(target, version, image, segments, symbols, by_name, metadata, relocations)


def _read_image(elf: ELFFile) -> tuple[bytes, list[Segment]]:
    loads = list(elf.iter_segments("PT_LOAD"))
    segments = [Segment(s["p_vaddr"], s["p_memsz"], bool(s["p_flags"] & 2), bool(s["p_flags"] & 1)) for s in loads]
    if (size := _extent(segments)) > MAX_IMAGE_SIZE:
        raise Error(f"the code object needs {size} bytes of memory; the limit is {MAX_IMAGE_SIZE}")
    filled = max((load["p_vaddr"] + load["p_filesz"] for load in loads if load["p_filesz"]), default=0)
    if filled > elf.stream_len + MAX_GAPS:
        raise Error(f"the code object's segments lie more than {MAX_GAPS} bytes apart; link them closer together")
    image = bytearray(filled)
    for load in loads:
        if load["p_offset"] + load["p_filesz"] > elf.stream_len or load["p_filesz"] > load["p_memsz"]:
            raise damaged("a segment is cut short")
        image[load["p_vaddr"] : load["p_vaddr"] + load["p_filesz"]] = load.data()
    return bytes(image), segments


def _read_symbols(sections: list[Section], image_size: int, extent: int) -> dict[str, Symbol]:
    symbols = {}
    for table in sections:
        for symbol in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
            kind = symbol["st_info"]["type"]
            if kind in ("STT_FUNC", "STT_OBJECT") and isinstance(symbol["st_shndx"], int):
                made = Symbol(symbol.name, symbol["st_value"], symbol["st_size"], kind == "STT_FUNC")
                if made.address + made.size > (image_size if made.is_function else extent):
                    raise damaged(f"'{made.name}' lies outside its segments")
                symbols[made.name] = made
    return symbols


def _has_fields(entry: object, fields: dict[str, type]) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), kind) for key, kind in fields.items())


def _read_metadata(sections: list[Section]) -> dict[str, Any]:
    """Linking several objects leaves a note for each; their kernels are merged."""
    merged: dict[str, Any] = {"amdhsa.kernels": []}
    for section in sections:
        for note in section.iter_notes() if isinstance(section, NoteSection) else ():
            if note["n_name"] == "AMDGPU":
                metadata = msgpack.unpackb(note["n_descdata"], unicode_errors="replace")
                if not _has_fields(metadata, {"amdhsa.kernels": list}):
                    raise damaged("its metadata lists no kernels")
                merged = {**metadata, "amdhsa.kernels": merged["amdhsa.kernels"] + metadata["amdhsa.kernels"]}
    return merged


def _read_kernel(metadata: dict[str, Any], flags: int, image: bytes, symbols: dict[str, Symbol]) -> Kernel:
    if not _has_fields(metadata, _REQUIRED_METADATA):
        raise damaged("a kernel's metadata is incomplete")
    name, arguments = metadata[".name"], metadata.get(".args", [])
    if not isinstance(arguments, list) or not all(_has_fields(a, _REQUIRED_ARGUMENT_METADATA) for a in arguments):
        raise damaged(f"the metadata of the arguments of '{name}' is incomplete")
    symbol = symbols.get(metadata[".symbol"])
    if symbol is None or symbol.size != DESCRIPTOR_SIZE or symbol.address + DESCRIPTOR_SIZE > len(image):
        raise damaged(f"'{name}' has no descriptor")
    packed = image[symbol.address : symbol.address + DESCRIPTOR_SIZE]
    wave = 32 if Descriptor.is_wave32(packed) else 64
    target = target_for_elf_flags(flags, wave)
    descriptor = Descriptor.unpack(packed, target)
    if descriptor.tg_split:
        target = target_for_elf_flags(flags, wave, "+tgsplit")
    elif target.generation >= 10 and not descriptor.wgp_mode:
        target = target_for_elf_flags(flags, wave, "+cumode")
    entry = symbol.address + descriptor.entry_offset
    if not 0 <= entry < len(image):
        raise damaged(f"the code of '{name}' lies outside its segments")
    code = symbols.get(symbol.name.removesuffix(".kd"))
    return Kernel(name, target, entry, code.size if code else 0, descriptor, symbol.address, metadata)


def _read_relocations(sections: list[Section], extent: int) -> list[DynamicRelocation]:
    found = []
    for section in sections:
        if not (
            isinstance(section, RelocationSection) and section.is_RELA() and section["sh_flags"] & SH_FLAGS.SHF_ALLOC
        ):
            continue
        if section["sh_link"] >= len(sections):
            raise damaged("its relocations have no symbol table")
        table = sections[section["sh_link"]]
        for entry in section.iter_relocations():
            kind, value, undefined = entry["r_info_type"], entry["r_addend"], ""
            if kind not in _DYNAMIC_RELOCATIONS or entry["r_offset"] + _DYNAMIC_RELOCATIONS[kind][0] > extent:
                raise damaged(f"a relocation of type {kind} cannot be applied")
            if entry["r_info_sym"] and isinstance(table, SymbolTableSection):
                symbol = table.get_symbol(entry["r_info_sym"])
                if symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_WEAK":
                    continue
                value += symbol["st_value"]
                undefined = symbol.name if symbol["st_shndx"] == "SHN_UNDEF" else ""
            found.append(DynamicRelocation(entry["r_offset"], kind, value, undefined))
    return found
