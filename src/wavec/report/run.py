"""`wavec.explain` and the report that it returns."""

from __future__ import annotations

import html
import io
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rich.console import Console

from wavec.compiler import Source
from wavec.errors import Error
from wavec.ir.printer import print_module
from wavec.ir.reader import is_bitcode
from wavec.objfile.loader import is_elf
from wavec.report import advice, terminal
from wavec.report.changes import Change, apply_changes
from wavec.report.facts import Kernel, as_json
from wavec.report.from_ir import Explainer
from wavec.report.listing import Explained
from wavec.report.places import printable
from wavec.report.sources import Sources
from wavec.report.subject import Subject
from wavec.report.sweep import sweep_waves
from wavec.target.processors import find_target

_NOTEBOOK_FRAME = '<iframe sandbox="allow-scripts" style="width:100%;height:900px;border:0" srcdoc="{}"></iframe>'


class Report:
    """`kernels` has the facts of each kernel on each target. `print` it, or let a notebook show it."""

    def __init__(self, filename: str, ir: bytes, explained: list[Explained], sources: Sources) -> None:
        self.filename = filename
        self.kernels = [each.kernel for each in explained]
        self._ir = ir
        self._explained = explained
        self._sources = sources

    def kernel(self, name: str, target: str | None = None) -> Kernel:
        for kernel in self.kernels:
            if kernel.name == name and target in (None, kernel.target):
                return kernel
        known = ", ".join(f"{kernel.name} on {kernel.target}" for kernel in self.kernels)
        raise Error(f"the report has no kernel '{name}'{f' on {target}' if target else ''}; it has {known}")

    def follow(self, number: int) -> str:
        """The IR after the change that the advice with this number names. The report must have just one kernel."""
        if len(self.kernels) > 1:
            raise Error("advice is for one kernel on one target; choose them with --kernel and --target")
        (explained,) = self._explained
        if number not in range(1, len(explained.followers) + 1):
            raise Error(f"there is no advice {number}; the report has {len(explained.followers) or 'none'}")
        return explained.followers[number - 1]()

    def json(self) -> str:
        return json.dumps({"file": self.filename, "kernels": self.kernels}, default=as_json)

    def html(self) -> str:
        from wavec.report.page import render_page  # only a page pays for Jinja

        return render_page(self.filename, self._ir, self._explained, self._sources)

    def show(self, console: Console, everything: bool = False) -> None:
        terminal.print_report(console, self.kernels, self._sources, everything)

    def text(self, everything: bool = False) -> str:
        """With `everything`, no table is cut short and each spilled value has a row."""
        out = io.StringIO()
        self.show(Console(file=out, width=terminal.PLAIN_WIDTH, color_system=None, force_jupyter=False), everything)
        return "\n".join(line.rstrip() for line in out.getvalue().rstrip().split("\n"))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return _NOTEBOOK_FRAME.format(html.escape(self.html()))


def explain(
    ir: str | bytes,
    target: str | Sequence[str] | None = None,
    *,
    kernel: str | None = None,
    lds: int = 0,
    advise: bool = True,
    sweep: bool = False,
    sources: Sequence[str | os.PathLike[str]] = (),
    wave: int | None = None,
    features: str = "",
    opt_level: int = 3,
    fp_contract: bool = False,
    atomic_strategy: str = "auto",
    filename: str = "<input>",
) -> Report:
    """Say why each kernel has its occupancy and its spills, and what to change.

    `ir` is LLVM IR, as text or bitcode, or any compiler's code object. Several targets are compared. `kernel` picks
    one kernel, and `lds` is the dynamic LDS of a launch in bytes. `advise` compiles the changes that might help, and
    `sweep` every value of "amdgpu-waves-per-eu". `sources` are files that debug information names under another path.
    The other keywords are those of `wavec.compile`.
    """
    if not isinstance(ir, str | bytes | bytearray | memoryview):
        raise Error(
            f"explain takes IR or a code object as str or bytes, not {type(ir).__name__}; "
            "for a Triton kernel call wavec.triton.explain"
        )
    if not isinstance(lds, int) or lds < 0:
        raise Error(f"lds must be a number of bytes, not {lds!r}")
    data = ir.encode(errors="surrogatepass") if isinstance(ir, str) else bytes(ir)
    targets = [target] if isinstance(target, str) or not isinstance(target, Sequence) else list(dict.fromkeys(target))
    files = Sources(filename, [sources] if isinstance(sources, str | os.PathLike) else sources)
    if is_elf(data):
        return Report(filename, b"", _from_code_object(data, targets, kernel, lds, sweep), files)
    if is_bitcode(data):  # it has no lines to point at
        with Source(data, filename) as source:
            data = print_module(source.read()).encode(errors="surrogateescape")
    subject = Subject(data, filename, None, wave, features, opt_level, fp_contract, atomic_strategy, lds)
    subjects = [replace(subject, target=name) for name in targets or [None]]
    if len(subjects) > 1 and wave is None:
        subjects = list(map(_comparable, subjects))
    return explain_subjects(subjects, files, kernel, advise, sweep)


def _comparable(subject: Subject) -> Subject:
    """clang states wave32 in IR for RDNA, which would bar any comparison with a processor that has only wave64."""
    if not isinstance(subject.target, str) or find_target(subject.target).generation >= 10:
        return subject
    ir = subject.ir.replace(b"+wavefrontsize32", b"+wavefrontsize64").replace(b"-wavefrontsize64", b"-wavefrontsize32")
    note = "The IR states wave32; it was compiled as wave64 only to compare. For exact figures, make IR for this GPU."
    return subject if ir == subject.ir else replace(subject, ir=ir, notes=(note,))


def _follow(subject: Subject, kernel: Kernel, change: Change) -> str:
    if change.subject:
        raise Error(f"that advice changes an option, not the IR: {change.text}")
    module = subject.read()
    apply_changes(module, {kernel.name: change})
    return print_module(module)


def explain_subjects(subjects: list[Subject], sources: Sources, name: str | None, advise: bool, sweep: bool) -> Report:
    explained: list[Explained] = []
    for subject in subjects:
        with Source(subject.ir, subject.filename):
            explainer = Explainer(subject)
            found = [explainer.explain(each) for each in _choose(list(explainer.reached), name)]
        kernels = [each.kernel for each in found]
        for each, changes in zip(found, advice.advise(explainer, kernels).values() if advise else ()):
            each.followers.extend(partial(_follow, subject, each.kernel, change) for change in changes)
        if sweep:
            sweep_waves(explainer, kernels)
        explained += found
    return Report(subjects[0].filename, subjects[0].ir, explained, sources)


def _from_code_object(
    data: bytes, targets: Sequence[object], name: str | None, lds: int, sweep: bool
) -> list[Explained]:
    from wavec.report.from_binary import explain_code_object  # only this input pays for the checker's reader

    if sweep:
        raise Error("a code object cannot be compiled again; give its IR for a sweep")
    found = {each.kernel.name: each for each in explain_code_object(data, lds)}
    chosen = [found[each] for each in _choose(list(found), name)]
    own = chosen[0].footprint.target
    for target in targets:
        if target not in (None, own.name, own.id):
            raise Error(f"the code object is for {own.id}, not {target}; give its IR to see another target")
    return chosen


def _choose(names: list[str], wanted: str | None) -> list[str]:
    if not names:
        raise Error("the input defines no kernel; only amdgpu_kernel functions have an occupancy to explain")
    if wanted is None or wanted in names:
        return names if wanted is None else [wanted]
    mangled = f"{len(str(wanted))}{wanted}"  # as C++ spells each part of a name
    if overloads := [name for name in names if name.startswith("_Z") and mangled in name]:
        return overloads
    raise Error(f"there is no kernel '{wanted}'; the kernels are: {printable(', '.join(names))}")
