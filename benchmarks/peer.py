"""LLVM 22 as the peer: its tools, its compile time in process, and its estimate of cycles."""

from __future__ import annotations

import ctypes
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

TRIPLE = "amdgcn-amd-amdhsa"
TOOLS = ("clang-22", "llc-22", "ld.lld-22", "llvm-mca-22", "llvm-objdump-22")
Command = list[str | Path]


def run(*command: str | Path, stdin: bytes = b"", seconds: float | None = None) -> bytes:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, timeout=seconds, check=True).stdout


def version() -> str:
    return str(re.findall(r"LLVM version (\S+)", run("llc-22", "--version").decode())[0])


def build_commands(source: Path, target: str, output: Path) -> list[Command]:
    """From an IR file to a linked code object."""
    unlinked = output.with_suffix(".o")
    return [
        ["llc-22", "-O3", f"-mtriple={TRIPLE}", f"-mcpu={target}", "-filetype=obj", source, "-o", unlinked],
        ["ld.lld-22", "-shared", unlinked, "-o", output],
    ]


def static_cycles(code: Path, target: str, kernel: str) -> int | None:
    """llvm-mca's estimate for one straight pass over the kernel; None for the few on which it hangs."""
    lines = re.findall(rb"(?m)^\t([a-z].*?)\s*//", run("llvm-objdump-22", f"--disassemble-symbols={kernel}", code))
    while lines[-1].startswith((b"s_code_end", b"s_nop")):
        lines.pop()
    flags = [f"-mtriple={TRIPLE}", f"-mcpu={target}", "-iterations=1", "-skip-unsupported-instructions=any"]
    try:
        done = subprocess.run(
            ["llvm-mca-22", *flags, "-all-views=0", "-summary-view"],
            input=b"\n".join([*lines, b""]),
            capture_output=True,
            timeout=3,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return None
    return int(re.findall(rb"Total Cycles:\s+(\d+)", done.stdout)[0])


@cache
def _library() -> Any:
    llvm = ctypes.CDLL("libLLVM.so.22.1")
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        getattr(llvm, f"LLVMInitializeAMDGPU{part}")()
    for name in ("CreateTargetMachine", "ContextCreate", "CreateMemoryBufferWithMemoryRangeCopy"):
        getattr(llvm, f"LLVM{name}").restype = ctypes.c_void_p
    return llvm


@cache
def _target_machine(target: str) -> ctypes.c_void_p:
    llvm, found = _library(), ctypes.c_void_p()
    llvm.LLVMGetTargetFromTriple(TRIPLE.encode(), ctypes.byref(found), ctypes.byref(ctypes.c_char_p()))
    level, pic = 3, 2
    return ctypes.c_void_p(llvm.LLVMCreateTargetMachine(found, TRIPLE.encode(), target.encode(), b"", level, pic, 0))


def compile_in_process(ir: bytes, target: str) -> None:
    """What libLLVM does at -O3 from IR text to an unlinked object, with its target machine kept between calls."""
    llvm, machine, pointer = _library(), _target_machine(target), ctypes.c_void_p
    module, output, error = pointer(), pointer(), ctypes.c_char_p()
    context = pointer(llvm.LLVMContextCreate())
    text = pointer(llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(ir, ctypes.c_size_t(len(ir)), b"ir"))
    if llvm.LLVMParseIRInContext(context, text, ctypes.byref(module), ctypes.byref(error)) or (
        llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, module, 1, ctypes.byref(error), ctypes.byref(output))
    ):
        raise RuntimeError(f"libLLVM: {error.value!r}")
    llvm.LLVMDisposeMemoryBuffer(output)
    llvm.LLVMDisposeModule(module)
    llvm.LLVMContextDispose(context)
