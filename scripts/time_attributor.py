"""Times the attributor in wavec-opt and in opt-22, as whole processes, on a seeded call graph.

Usage: python scripts/time_attributor.py [FUNCTIONS]
"""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = 100
RUNS = 7
READERS = ["i32 @llvm.amdgcn.workitem.id.y()", "i32 @llvm.amdgcn.workgroup.id.z()", "i64 @llvm.amdgcn.dispatch.id()"]
FLAGS = ["-S", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-passes=amdgpu-attributor"]


def module_text(count: int) -> str:
    """Every function is reached from a kernel, and some calls form cycles."""
    rng = random.Random(0)
    lines = []
    for index in range(count):
        head = f"void @f{index}(ptr addrspace(1) %p, i32 %x)"
        ranges = f'"amdgpu-waves-per-eu"="{rng.randint(1, 4)},8" "amdgpu-flat-work-group-size"="1,256"'
        lines.append(f"define amdgpu_kernel {head} {ranges} {{" if index < KERNELS else f"define internal {head} {{")
        if rng.random() < 0.05:
            lines.append(f"  call {rng.choice(READERS)}")
        lines += [f"  %y = add i32 %x, {index}", "  store i32 %y, ptr addrspace(1) %p"]
        callees = [index + KERNELS, *(rng.randrange(max(KERNELS, index - 3), count) for _ in range(2))]
        lines += [f"  call void @f{callee}(ptr addrspace(1) %p, i32 %y)" for callee in callees if callee < count]
        lines.append("  ret void\n}")
    return "\n".join(lines)


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.ll")
        source.write_text(module_text(int(sys.argv[1]) if sys.argv[1:] else 5000))
        for tool in (Path(sys.executable).with_name("wavec-opt"), Path("opt-22")):
            command = [str(tool), *FLAGS, str(source), "-o", str(Path(folder, "out.ll"))]
            print(f"{tool.name}: {min(cpu_seconds(command) for _ in range(RUNS)):.3f} s of CPU time, best of {RUNS}")


if __name__ == "__main__":
    main()
