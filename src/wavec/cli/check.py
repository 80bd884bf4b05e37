"""`wavec check`: the static checker, for any compiler's code."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from wavec.checks.run import check
from wavec.cli.command import error_text, report
from wavec.cli.files import input_name, read_input
from wavec.errors import Error, SourceError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a linked code object, or assembly text")
    parser.add_argument("-t", "--target", help="the processor, for text with no .amdgcn_target")
    parser.add_argument("--wave", type=int, choices=(32, 64), help="the wave size, for text with no descriptor")
    parser.add_argument("--fences", action="store_true", help="take every barrier and cache operation for a fence")
    parser.add_argument("--undefined", action="store_true", help="also report reads of registers that no path writes")
    parser.add_argument("--json", action="store_true", help="print each finding as a line of JSON")


def run(options: argparse.Namespace) -> int:
    return max([_check_file(path, options) for path in options.files])


def _check_file(path: str, options: argparse.Namespace) -> int:
    name = input_name(path)
    try:
        findings = check(
            read_input(path),
            options.target,
            wave=options.wave,
            fences=options.fences,
            undefined=options.undefined,
            filename=name,
        )
    except Error as error:
        report(error_text("wavec" if isinstance(error, SourceError) else name, error))
        return 1
    for finding in findings:
        place = f"{name}:{finding.second.line}" if finding.second and finding.second.line else name
        print(json.dumps({"file": name, **asdict(finding)}) if options.json else f"{place}: {finding}")
    if not options.json:
        print(f"{name}: {len(findings) or 'no'} finding{'s' * (len(findings) != 1)}")
    return 1 if findings else 0
