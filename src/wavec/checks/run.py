"""`wavec.check`."""

from __future__ import annotations

from collections.abc import Mapping

from wavec.checks.binary import read_code_object, read_object_file
from wavec.checks.calls import join
from wavec.checks.errata import check_errata
from wavec.checks.findings import Finding
from wavec.checks.lds_loads import check_lds_loads
from wavec.checks.matrix import matrix_rules
from wavec.checks.ordering import Ordering
from wavec.checks.program import Function
from wavec.checks.rdna import check_rdna, check_sgpr_writes
from wavec.checks.resources import check_defined, check_descriptors
from wavec.checks.spacing import check_spacing, gcn_rules
from wavec.checks.waits import check_waits
from wavec.errors import Error, SourceError
from wavec.objfile.descriptor import Descriptor
from wavec.objfile.loader import is_elf
from wavec.objfile.objects import ObjectFile
from wavec.target.machine import Target


def check(
    code: bytes | str,
    target: str | None = None,
    *,
    wave: int | None = None,
    fences: bool = False,
    undefined: bool = False,
    filename: str = "<input>",
) -> list[Finding]:
    """The missing waits, hazards and descriptor faults in a linked code object or in assembly text, over all paths.

    `target` and `wave` are for text that does not state them. Two rules flag code that is often legal, and run only on
    request: `fences` takes each barrier and cache operation for a part of a full fence, and finds the accesses that it
    does not wait for; `undefined` finds reads of registers that no path writes.
    """
    if not isinstance(code, (str, bytes, bytearray, memoryview)):
        raise Error(f"the code must be bytes or str, not {type(code).__name__}; pass `code.hsaco` or `code.asm`")
    if not isinstance(target, str | None) or wave not in (None, 32, 64):
        raise Error('target must be a string and wave 32 or 64, as in target="gfx1100", wave=64')
    data = code.encode(errors="replace") if isinstance(code, str) else bytes(code)
    ordering = Ordering.FENCES if fences else Ordering.SHOWN
    if is_elf(data):
        return _check_functions(read_code_object(data), ordering, undefined)

    from wavec.checks.listing import read_listing  # only text pays for loading the assembler and YAML

    text = data.decode("utf-8-sig", "replace")
    try:
        functions = read_listing(text, target, wave)
    except SourceError as error:
        raise error.locate(text.encode(), filename) from None
    return _check_functions(functions, ordering, undefined)


def check_object_file(file: ObjectFile, descriptors: Mapping[str, Descriptor], metadata: object) -> list[Finding]:
    """For the compiler's own output. `descriptors` has an entry for each kernel.

    Valid IR may leave its accesses unordered, so that is no fault of the compiler's.
    """
    return _check_functions(read_object_file(file, descriptors, metadata), Ordering.NONE)


def _check_functions(functions: list[Function], ordering: Ordering, undefined: bool = False) -> list[Finding]:
    by_target: dict[Target, list[Function]] = {}
    for function in functions:
        by_target.setdefault(function.target, []).append(function)
        check_waits(function, ordering)
        if ordering is not Ordering.NONE:
            check_lds_loads(function)
        check_sgpr_writes(function)
        check_errata(function)
        if undefined:
            check_defined(function)
    check_descriptors(functions)
    findings = [finding for function in functions for finding in function.findings]
    for target, members in by_target.items():
        whole = join(members)
        if target.generation < 10:
            check_spacing(whole, [*gcn_rules(target), *matrix_rules(target)])
        else:
            check_rdna(whole)
        findings += whole.findings
    order = {function.name: index for index, function in enumerate(functions)}
    return sorted(findings, key=lambda finding: (order[finding.function], _position(finding)))


def _position(finding: Finding) -> int:
    return finding.second.address or finding.second.line or 0 if finding.second else -1
