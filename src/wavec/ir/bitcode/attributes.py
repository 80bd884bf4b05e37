"""Attribute groups, turned into the words of the text format."""

from __future__ import annotations

from typing import Final

from wavec.ir import limits
from wavec.ir.bitcode.stream import Record, Section, damaged, decode, entry, signed, unsupported
from wavec.ir.keywords import TYPE_ATTRIBUTES, VALUE_ATTRIBUTES, names_of_bits, words
from wavec.ir.types import Type
from wavec.ir.upgrade_attributes import upgrade_function_attributes, upgrade_parameter_attributes
from wavec.ir.values import Attributes, as_signed

FUNCTION_SLOT: Final = 0xFFFFFFFF  # the result is slot 0, and the parameters follow

# By their number, from 1.
_NAMES: Final = words(
    "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture noduplicate "
    "noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned "
    "returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory "
    "uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null "
    "convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly "
    "inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check "
    "optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag "
    "preallocated nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range "
    "swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign "
    "allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable "
    "coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable "
    "sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures "
    "dead_on_return sanitize_alloc_token nocreateundeforpoison"
)
_ACCESSES: Final = words("none read write readwrite")
_CAPTURES: Final = {"address": 3, "address_is_null": 1, "provenance": 12, "read_provenance": 4}
_ALLOCATION_KINDS: Final = {"alloc": 1, "realloc": 2, "free": 4, "uninitialized": 8, "zeroed": 16, "aligned": 32}
_FLOAT_CLASSES: Final = dict(
    zip(
        words("all nan snan qnan inf ninf pinf zero nzero pzero sub nsub psub norm nnorm pnorm"),
        [1023, 3, 1, 2, 516, 4, 512, 96, 32, 64, 144, 16, 128, 264, 8, 256],
    )
)


def read_attribute_lists(groups: list[Section], lists: list[Section], types: list[Type]) -> list[dict[int, Attributes]]:
    """The sets of each list by their slot. List 0 is the empty one."""
    by_number: dict[int, tuple[int, Attributes]] = {}
    for section in groups:
        for record in section.records():
            number = record.take()
            slot = record.take() & FUNCTION_SLOT
            by_number[number] = (slot, _group(record, slot, types))
    made: list[dict[int, Attributes]] = [{}]
    for section in lists:
        for record in section.records():
            if not all(number in by_number for number in record.fields):
                raise damaged("it names an attribute group that does not exist")
            made.append(dict([by_number[number] for number in record.fields]))
    return made


def _group(record: Record, slot: int, types: list[Type]) -> Attributes:
    made = Attributes()
    while record.left():
        form = record.take()
        if form == 3 or form == 4:
            key = _string(record)
            made.strings[key] = _string(record) if form == 4 else ""
            continue
        number = record.take()
        if not 1 <= number <= len(_NAMES):
            raise unsupported(f"attribute {number}")
        name = _NAMES[number - 1]
        expected = 6 if name in TYPE_ATTRIBUTES else {"range": 7, "initializes": 8}.get(name, name in VALUE_ATTRIBUTES)
        if form != expected:
            raise damaged(f"the attribute '{name}' has the wrong form")
        made.keywords[name] = _integer_text(name, record.take()) if form == 1 else ""
        if form == 6:
            made.pointee = entry(types, record.take(), "a type")
        elif form == 7:
            width = record.take()
            made.keywords[name] = f"i{width} {take_range(record, width)}"
        elif form == 8:
            count = min(record.take(), record.left())
            width = record.take()
            made.keywords[name] = ", ".join([f"({take_range(record, width)})" for _ in range(count)])
    if slot == FUNCTION_SLOT:
        upgrade_function_attributes(made)
    else:
        upgrade_parameter_attributes(made)
    return made


def _string(record: Record) -> str:
    data = bytearray()
    while byte := record.take():
        data.append(byte & 255)
    return decode(bytes(data))


def take_range(record: Record, width: int) -> str:
    limits.checked_integer(width, -1)
    if width <= 64:
        return f"{signed(record.take())}, {signed(record.take())}"
    counts = record.take()
    bounds = [record.take_wide(counts & 0xFFFFFFFF), record.take_wide(counts >> 32)]
    return ", ".join([str(as_signed(bound, width)) for bound in bounds])


def _integer_text(name: str, number: int) -> str:
    high = number >> 32
    low = number & 0xFFFFFFFF
    if name == "memory":
        return _memory_text(number)
    if name == "captures":
        others = ", ".join(names_of_bits(number >> 4, _CAPTURES)) or "none"
        returned = "ret: " + (", ".join(names_of_bits(number, _CAPTURES)) or "none")
        return others if number >> 4 == number & 15 else f"{others}, {returned}" if number >> 4 else returned
    if name == "nofpclass":
        return " ".join(names_of_bits(number, _FLOAT_CLASSES))
    if name == "allockind":
        return '"' + ",".join(names_of_bits(number, _ALLOCATION_KINDS)) + '"'
    if name == "uwtable":
        return "sync" if number == 1 else ""
    if name == "allocsize" or name == "vscale_range":
        return str(high) if low == 0xFFFFFFFF else f"{high},{low}"
    return str(limits.check_alignment(number, -1) if name.startswith("align") else number)


def _memory_text(number: int) -> str:
    """Two bits for each location. The top byte is a version: LLVM 21 added errno."""
    places = "errnomem other target_mem0 target_mem1" if number >> 56 else "other"
    accesses = {
        place: _ACCESSES[(number >> (2 * index)) & 3]
        for index, place in enumerate(words("argmem inaccessiblemem " + places))
    }
    default = accesses["other"]
    exceptions = [f"{place}: {access}" for place, access in accesses.items() if access != default]
    return ", ".join(exceptions if default == "none" and exceptions else [default, *exceptions])
