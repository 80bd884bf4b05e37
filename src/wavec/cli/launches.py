"""What the commands that launch a kernel share: the flags, and the choice of kernel."""

from __future__ import annotations

import argparse

import wavec
from wavec.cli.files import input_name, read_input
from wavec.cli.kernel_arguments import ARGUMENT_HELP, parse_extent
from wavec.emu.launch import DEFAULT_MAX_STEPS, Extent
from wavec.errors import Error
from wavec.objfile.loader import Kernel, is_elf, load_code_object


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    # With "*", argparse would refuse arguments that come after an option.
    parser.add_argument("arguments", nargs="+", default=[], metavar="ARGUMENT", help=ARGUMENT_HELP).required = False
    parser.add_argument("-k", "--kernel", help="the kernel to run, if there are several")
    parser.add_argument("-t", "--target", help="the processor to compile IR for, such as gfx942")
    parser.add_argument("--grid", type=parse_extent, default=(1,), metavar="X[,Y[,Z]]", help="work-groups (default: 1)")
    parser.add_argument(
        "--block",
        type=parse_extent,
        metavar="X[,Y[,Z]]",
        help="work-items in each (default: as required, or a wave)",
    )
    parser.add_argument("--lds", type=int, default=0, metavar="BYTES", help="dynamic LDS for each work-group")
    parser.add_argument(
        "--max-steps",
        type=int,
        default=DEFAULT_MAX_STEPS,
        metavar="N",
        help="the most instructions that a wave may run",
    )


def default_block(kernel: Kernel) -> Extent:
    metadata = kernel.metadata
    block: Extent = metadata.get(".reqd_workgroup_size") or min(
        kernel.target.wave, metadata[".max_flat_workgroup_size"]
    )
    return block


def code_object(path: str, target: str | None) -> bytes:
    data = read_input(path)
    if not is_elf(data) and not path.endswith(".hsaco"):
        return bytes(wavec.compile(data, target=target, filename=input_name(path)).hsaco)
    if target and (built_for := load_code_object(data).target.name) != target.partition(":")[0]:
        raise Error(f"{path} is already compiled, for {built_for}; leave out --target")
    return data


def choose_kernel(hsaco: bytes, name: str | None) -> Kernel:
    code = load_code_object(hsaco)
    if name is None and len(code.kernels) != 1:
        raise Error(
            f"choose a kernel with --kernel: {', '.join(code.kernels)}" if code.kernels else "there is no kernel"
        )
    return code.kernel(next(iter(code.kernels)) if name is None else name)
