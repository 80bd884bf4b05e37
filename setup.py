"""Builds the compile path with mypyc. Where there is no C compiler, or WAVEC_INTERPRETED=1, it stays interpreted.

With GCC the C is compiled twice: first with counters, which a run of scripts/train_build.py fills, then by them.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

SOURCE = Path("src/wavec")
STAGE = Path("build/src/wavec")
COMPILE_PATH = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["wavec"]["compiled"]

# The modules of those packages that are too seldom used to be worth their build time. None may subclass a compiled
# class or make a `vec`, and `wavec.compile` should load none until it needs it.
INTERPRETED = [
    "codegen/module/listing.py",
    "codegen/printer.py",
    "codegen/regalloc/checker.py",
    "codegen/verify.py",
    "isa/assembler.py",
    "isa/syntax.py",
    "objfile/loader.py",
    "passes/registry.py",
    "passes/sinking/blocks.py",
    "passes/sinking/modes.py",
    "passes/sinking/operands.py",
]

# Compiled code has no use for the names that only annotations need, and `typing` takes longer to load than most
# kernels take to compile. The copies given to mypyc guard such imports, on one line so that line numbers hold.
ANNOTATION_IMPORT = re.compile(
    r"(?m)^from (typing|mypy_extensions) import ((ClassVar|Final|NoReturn|[iu]\d+)(, )?)+$"
    r"|^from collections.abc import Callable$(?![\s\S]*= Callable)"  # a type alias is evaluated
)
GUARDED_IMPORT = r"if not __name__: \g<0>"
FUTURE_IMPORT = "from __future__ import annotations"  # means nothing to mypyc, yet is run

# Module bodies and the wrappers that interpreted code calls are a third of the C, and none runs often.
COLD_FUNCTION = re.compile(
    rb"(?m)^(?=(char CPyDef_\w+___top_level__|PyObject \*CPy(Py|Init)_\w+|static int CPyExec_\w+)\(.*\)( \{)?$)"
)
COLD_MACRO = b"""
#if defined(__clang__)
#define COLD __attribute__((optnone))
#elif defined(__GNUC__)
#define COLD __attribute__((optimize("O0")))
#else
#define COLD
#endif
"""

COUNTING = ["-O2", "-fprofile-generate"]
GUIDED = ["-O2", "-fprofile-use", "-flto=auto"]
ONLY_GCC = "#if !defined(__GNUC__) || defined(__clang__)\n#error\n#endif\n"

JOBS = os.cpu_count() or 1
BYTES_PER_UNIT = 3_000_000


def can_build(source, flags=()):
    from distutils import ccompiler, sysconfig  # the copy inside setuptools

    compiler = ccompiler.new_compiler()
    sysconfig.customize_compiler(compiler)
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text(source)
        try:
            headers = [sysconfig.get_python_inc()]
            objects = compiler.compile([str(probe)], folder, include_dirs=headers, extra_postargs=list(flags))
            if flags:
                compiler.link_shared_object(objects, "probe.so", folder, extra_postargs=list(flags))
        except (CCompilerError, ExecError, PlatformError, OSError):
            return False
    return True


@cache
def can_compile():
    if os.environ.get("WAVEC_INTERPRETED") == "1" or sys.implementation.name != "cpython":
        return False
    if not can_build("#include <Python.h>\n"):
        print("wavec: no C compiler or no Python.h; installing the slower, interpreted form", file=sys.stderr)
        return False
    return True


def can_guide():
    return "MYPYC_OPT_LEVEL" not in os.environ and can_build(ONLY_GCC, [*COUNTING, *GUIDED])


def stage_sources():
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(SOURCE, STAGE)
    modules = sorted(path for package in COMPILE_PATH for path in (STAGE / package).rglob("*.py"))
    for path in modules:
        text = path.read_text("utf-8").replace(FUTURE_IMPORT, "")
        path.write_text(ANNOTATION_IMPORT.sub(GUARDED_IMPORT, text), "utf-8")
    return modules


def generate_extensions():
    from mypyc.build import mypycify

    modules = stage_sources()
    cold = {STAGE / name for name in INTERPRETED}
    compiled = [str(path) for path in modules if path not in cold and path.name != "__init__.py"]
    flags = ["--config-file=", "--follow-imports=skip", "--ignore-missing-imports"]
    extensions = mypycify(
        [*flags, str(STAGE / "errors.py"), *map(str, modules)],
        only_compile_paths=compiled,
        opt_level=os.environ.get("MYPYC_OPT_LEVEL", "3"),
        debug_level="0",
        multi_file=True,
        group_name="wavec",
    )
    library, *shims = extensions
    library.sources = merge_sources(library.sources)
    if os.name == "posix":  # calls between modules skip the dynamic linker; no new warning may stop an install
        library.extra_compile_args = [*library.extra_compile_args, "-fvisibility=hidden", "-fno-plt", "-w"]
    return [library, *shims]


def merge_sources(sources):
    """Join the modules' C files into a few units, since each unit must read the large header that they all share."""
    generated = [Path(source) for source in sources if Path(source).name.startswith("__native_")]
    units = [[]]
    for path in generated:
        if sum(member.stat().st_size for member in units[-1]) > BYTES_PER_UNIT:
            units.append([])
        units[-1].append(path)
    merged = []
    for number, members in enumerate(units):
        unit = members[0].with_name(f"unit{number}.c")
        unit.write_bytes(COLD_MACRO + b"".join(COLD_FUNCTION.sub(b"COLD ", member.read_bytes()) for member in members))
        merged.append(str(unit))
    return merged + [source for source in sources if Path(source) not in generated]


class CompiledDistribution(Distribution):
    def has_ext_modules(self):
        return can_compile()


class Build(build):
    """Runs mypyc only when a build is asked for; installers also run this file just to read its metadata."""

    def run(self):
        if can_compile():
            self.distribution.ext_modules = generate_extensions()
            self.reinitialize_command("build_ext")
        super().run()


class BuildExtensions(build_ext):
    """setuptools builds extensions in parallel, but not the files of one."""

    def build_extensions(self):
        compile_files = self.compiler.compile

        def compile_in_parallel(sources, **options):
            with ThreadPoolExecutor(JOBS) as pool:
                return [made for (made,) in pool.map(lambda source: compile_files([source], **options), sources)]

        self.compiler.compile = compile_in_parallel
        self.parallel = JOBS
        if self.inplace or self.editable_mode or not can_guide():
            super().build_extensions()
            return
        library = self.extensions[0]
        plain = library.extra_compile_args
        self.force = True
        library.extra_compile_args, library.extra_link_args = plain + COUNTING, COUNTING
        super().build_extensions()
        self.train()
        library.extra_compile_args, library.extra_link_args = plain + GUIDED, ["-w", *GUIDED]
        self.build_extension(library)

    def train(self):
        for stale in Path(self.build_temp).rglob("*.gcda"):
            stale.unlink()
        path = os.pathsep.join(filter(None, [self.build_lib, os.environ.get("PYTHONPATH")]))
        subprocess.check_call([sys.executable, "-B", "scripts/train_build.py"], env=os.environ | {"PYTHONPATH": path})


setup(distclass=CompiledDistribution, cmdclass={"build": Build, "build_ext": BuildExtensions})
