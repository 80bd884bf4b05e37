# ruff: noqa: F821
"""Runs the RUN lines of each .ll file here with this Python's wavec-opt, wavec-llc and filecheck."""

import os
import shlex
import sys
import tempfile

import lit.formats

config.name = "wavec"
config.suffixes = [".ll"]
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params.get("output") or tempfile.mkdtemp(prefix="wavec-lit-")
config.environment.update((name, value) for name, value in os.environ.items() if name.startswith("PYTHON"))

python = shlex.quote(sys.executable)
for tool in ("opt", "llc"):
    command = f"{python} -c 'import sys; from wavec.cli.{tool} import main; sys.exit(main())'"
    config.substitutions.append((rf"(?<![\w-])wavec-{tool}(?![\w:-])", command))
config.substitutions.append((r"(?<![\w-])FileCheck(?![\w-])", f"{python} -m filecheck"))
